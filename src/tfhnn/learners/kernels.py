"""The compiled loops that grow and follow trees. Nothing here checks bounds."""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned

from tfhnn.jit import kernel
from tfhnn.vectors import add, load, store, zero

BLOCK = 256  # rows that go through all trees while they are in cache


@kernel
def split_worth(
    codes: Any,
    node: Any,
    sums: Any,
    shift: int,
    stride_bits: int,
    leaf: int,
    penalty: float,
    bins: Any,
    out: Any,
    lanes: tuple[int, ...],
) -> None:
    """See `splits.worth_plain`. Here `sums` has a row for each row, and `bins` is scratch."""
    width, n_bins = len(lanes), out.shape[2]
    for column in range(len(codes)):
        for cell in range(len(bins)):
            store(bins, width * cell, zero(bins, lanes))
        for row in range(len(node)):
            at = width * (node[row] * n_bins + ((codes[column, row] + shift) >> stride_bits))
            store(bins, at, add(load(bins, at, lanes), load(sums, width * row, lanes)))
        for parent in range(len(out)):
            first, total = parent * n_bins, zero(bins, lanes)
            for cell in range(first, first + n_bins):
                total = add(total, load(bins, width * cell, lanes))
                store(bins, width * cell, total)
            end = unsigned(first + n_bins - 1)
            for place in range(n_bins):
                cut, left, right = unsigned(first + place), 0.0, 0.0
                if min(bins[cut, 0], bins[end, 0] - bins[cut, 0]) >= leaf:
                    for k in range(2, width):
                        left += np.float64(bins[cut, k]) ** 2
                        right += np.float64(bins[end, k] - bins[cut, k]) ** 2
                    left /= bins[cut, 1] + penalty
                    right /= bins[end, 1] - bins[cut, 1] + penalty
                out[parent, column, place] = left + right


@kernel
def descend(
    roots: Any,
    depths: Any,
    outputs: Any,
    feature: Any,
    threshold: Any,
    children: Any,
    value: Any,
    X: Any,
    out: Any,
) -> None:
    at = np.empty(BLOCK, np.uint32)
    for start in range(0, len(X), BLOCK):
        count = min(BLOCK, len(X) - start)
        for tree in range(len(roots)):
            for i in range(count):
                at[i] = roots[tree]
            for _ in range(depths[tree]):
                for i in range(count):
                    node = at[i]
                    right = X[unsigned(start + i), unsigned(feature[node])] > threshold[node]
                    at[i] = children[unsigned(2 * node + right)]
            for i in range(count):
                for k in range(value.shape[1]):
                    out[start + i, outputs[tree] + k] += value[at[i], k]
