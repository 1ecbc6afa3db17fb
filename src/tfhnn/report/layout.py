"""Placing a sample of the nodes in the plane, before and after propagation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from tfhnn import jit
from tfhnn.hypergraph import Hypergraph
from tfhnn.memory import row_blocks
from tfhnn.propagation import propagate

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
    with jit.threads(2) as spread:
        return tuple(spread(_flattened, (before[rows], after[rows])))


def _main_directions(X: Any, scaled: Sequence[int], rows: Any) -> Any:
    """Every node's principal components, as found in the sample."""
    sample = X[rows]
    sample = np.array(sample.toarray() if sp.issparse(sample) else sample, np.float64)
    mean, scale = sample.mean(axis=0), np.ones(sample.shape[1])
    spread = sample[:, list(scaled)].std(axis=0)
    scale[list(scaled)] = 1 / np.where(spread > 0, spread, 1)
    count = min(WIDTH, *sample.shape)
    directions = (randomized_svd((sample - mean) * scale, count, random_state=0)[2] * scale).T
    projected = np.empty((X.shape[0], count), np.float32)
    for block in row_blocks(X.shape[0], count if sp.issparse(X) else X.shape[1]):
        values = X[block] if sp.issparse(X) else np.asarray(X[block])
        projected[block] = values @ directions - mean @ directions
    return projected


def _flattened(points: Any) -> Any:
    # Propagation makes a row's length depend on the node's degree, which would hide all else.
    points = normalize(points) if points.shape[1] > 2 else points
    if points.shape[1] <= 2 or len(points) < 10 or not np.ptp(points, axis=0).any():
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    perplexity = min(25, (len(points) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=0)
    with threadpool_limits(1, "openmp"):  # on so few points, threads mostly wait for each other
        return tsne.fit_transform(points)
