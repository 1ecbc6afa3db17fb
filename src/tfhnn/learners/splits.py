"""The worth of every split on one level of a tree, from histograms of the rows' gradients."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

STRIDE = 4  # a level tries every fourth cut, from a random start, so all get their turn
N_BINS = 256 // STRIDE + 1
DIRECTIONS = 6  # of the gradient. With the count and the hessian, they fill one SIMD register


def worth_plain(
    codes: Any, node: Any, sums: Any, n_nodes: int, shift: int, leaf: int, penalty: float
) -> NDArray[np.float64]:
    """Of shape (n_nodes, n_columns, N_BINS), with 0 where a side has fewer than `leaf` rows.

    `sums` holds each row's count, then its hessian, then its gradient in each direction.
    """
    n_columns, n_rows = codes.shape
    cells = (codes.astype(np.int32) + shift) // STRIDE * (n_nodes * n_columns)
    cells += node.astype(np.int32) * n_columns
    cells += np.arange(n_columns, dtype=np.int32)[:, None]
    starts = np.arange(n_rows + 1, dtype=np.int32) * n_columns
    shape = N_BINS * n_nodes * n_columns, n_rows
    marks = sp.csc_array((np.ones(cells.size, np.float32), cells.T.ravel(), starts), shape)
    left = (marks @ sums.T).T.reshape(-1, N_BINS, n_nodes, n_columns).cumsum(1, float)
    right = left[:, -1:] - left
    worth = sum(np.square(side[2:]).sum(0) / (side[1] + penalty) for side in (left, right))
    return np.where(np.minimum(left[0], right[0]) >= leaf, worth, 0).transpose(1, 2, 0)


def worth_compiled(
    codes: Any, node: Any, sums: Any, n_nodes: int, shift: int, leaf: int, penalty: float
) -> NDArray[np.float64]:
    """`worth_plain`, by the kernel."""
    from tfhnn.learners.kernels import split_worth

    by_row = np.zeros((len(node), 2 + DIRECTIONS), np.float32)
    by_row[:, : len(sums)] = sums.T
    bins = np.empty((n_nodes * N_BINS, 2 + DIRECTIONS), np.float32)
    out, lanes = np.empty((n_nodes, len(codes), N_BINS)), (0,) * (2 + DIRECTIONS)
    limits = shift, STRIDE.bit_length() - 1, leaf, penalty
    split_worth(np.ascontiguousarray(codes), node, by_row, *limits, bins, out, lanes)
    return out
