"""Placing a sample of the nodes in the plane, before and after propagation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from tfhnn import jit
from tfhnn.embedding import principal_axes, unit_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.pools import one_blas_thread
from tfhnn.memory import row_blocks
from tfhnn.propagation import propagate
from tfhnn.report.tsne import tsne

WIDTH = 32  # directions that are propagated, so that the cost does not grow with the features


def before_and_after(
    hg: Hypergraph, X: Any, scaled: Sequence[int], rows: Any, n_hops: float, alpha: float
) -> tuple[Any, Any]:
    """Two sets of points for the nodes at `rows`. The columns `scaled` have arbitrary units."""
    if X is None:
        before = np.random.default_rng(0).standard_normal((hg.n_nodes, WIDTH), np.float32)
    else:
        before = _main_directions(X, scaled, rows)
    with jit.sparing(hg):
        after = propagate(hg, before, n_hops=n_hops, alpha=alpha)
    with one_blas_thread(), jit.threads(2) as spread:
        return tuple(spread(_flattened, (before[rows], after[rows])))


def _main_directions(X: Any, scaled: Sequence[int], rows: Any) -> Any:
    """Every node's principal components, as found in the sample."""
    sample = X[rows]
    sample = np.array(sample.toarray() if sp.issparse(sample) else sample, np.float64)
    mean, scale = sample.mean(axis=0), np.ones(sample.shape[1])
    spread = sample[:, list(scaled)].std(axis=0)
    scale[list(scaled)] = 1 / np.where(spread > 0, spread, 1)
    sample = (sample - mean) * scale
    largest = np.abs(sample).max() or 1
    scale /= largest  # so that float32 holds the squares
    sample /= largest
    axes, _ = principal_axes(sample.astype(np.float32), WIDTH, np.random.default_rng(0))
    directions, count = scale[:, None] * axes, axes.shape[1]
    projected = np.empty((X.shape[0], count), np.float32)
    for block in row_blocks(X.shape[0], count if sp.issparse(X) else X.shape[1]):
        values = X[block] if sp.issparse(X) else np.asarray(X[block])
        projected[block] = values @ directions - mean @ directions
    return projected


def _flattened(points: Any) -> Any:
    # Propagation makes a row's length depend on the node's degree, which would hide all else.
    points = unit_rows(points) if points.shape[1] > 2 else points
    if points.shape[1] <= 2 or len(points) < 10 or not np.ptp(points, axis=0).any():
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    return tsne(points)
