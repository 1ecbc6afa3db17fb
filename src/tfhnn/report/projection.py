"""Placing a sample of the nodes in the plane, before and after propagation."""

import numpy as np
from sklearn.manifold import TSNE

from tfhnn._runtime.threads import with_openmp
from tfhnn._typing import Dense, Indices, Matrix
from tfhnn.features.embedding import Embedding, principal_axes, unit_rows
from tfhnn.features.matrices import map_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.propagation import propagate

WIDTH = 32  # directions that are propagated, so that the cost does not grow with the features


def before_and_after(
    hg: Hypergraph, X: Matrix, encoder: FeatureEncoder, rows: Indices, n_hops: float, alpha: float
) -> tuple[Dense, Dense]:
    """Two sets of points for the nodes at `rows`."""
    rng = np.random.default_rng(0)
    if X is None:
        before = rng.standard_normal((hg.n_nodes, WIDTH), np.float32)
    else:
        embedding = Embedding.fit(X, encoder, rng, WIDTH, emphasis=0)
        axes, _ = principal_axes(embedding(X[rows]), WIDTH, rng)
        before = map_rows(lambda block: embedding(block) @ axes, X, axes.shape[1], embedding.width)
    return _flattened(before[rows]), _flattened(propagate(hg, before, n_hops, alpha)[rows])


def _flattened(points: Dense) -> Dense:
    # Propagation makes a row's length depend on the node's degree, which would hide all else.
    points = unit_rows(points) if points.shape[1] > 2 else points
    if points.shape[1] <= 2 or len(points) < 10 or not np.ptp(points, axis=0).any():
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    tsne = TSNE(perplexity=min(25, len(points) / 3), max_iter=400, angle=0.8, random_state=0)
    return with_openmp(lambda: tsne.fit_transform(points))
