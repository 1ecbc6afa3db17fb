"""Placing a sample of the nodes in the plane, before and after propagation."""

from typing import Any

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale

from tfhnn._runtime.threads import with_openmp
from tfhnn._typing import Dense, Indices, Matrix
from tfhnn.features.embedding import Embedding, principal_axes, unit_rows
from tfhnn.features.matrices import map_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.nodes.base import NodeEstimator
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.propagation import propagate
from tfhnn.targets.classes import Classes

MOST_POINTS = 1000
N_COLOURS = 10
WIDTH = 32  # directions that are propagated, so that the cost does not grow with the features


def picture(model: NodeEstimator, hg: Hypergraph, X: Matrix) -> dict[str, Any] | None:
    """For one class a node: the points with their classes, and their places in both plots."""
    if not isinstance(model.target_, Classes):
        return None
    y, known, settings = model.predictions_.argmax(1), np.zeros(hg.n_nodes, bool), {}
    if summary := model.summary_:
        known[summary.rows], y[summary.rows], settings = True, summary.truth, summary.settings
    # True labels first: colouring by the model's own answers would flatter it.
    order = np.random.default_rng(0).permutation(hg.n_nodes)
    rows = np.sort(order[np.argsort(~known[order], kind="stable")][:MOST_POINTS])
    n_hops, alpha = settings.get("n_hops"), settings.get("alpha", 0.3)
    if not n_hops:  # the model propagated no features
        n_hops, alpha = (8, 0.0) if X is None else (2, 0.3)
    places = before_and_after(hg, X, model.encoder_, rows, n_hops, alpha)
    titles = (
        "Random vectors" if X is None else "Features",
        "After passing through the groups",
    )
    counts = np.bincount(y[rows], minlength=model.target_.width)
    return {
        "nodes": list(zip(rows.tolist(), y[rows].tolist(), known[rows].tolist(), strict=True)),
        "plots": dict(zip(titles, map(minmax_scale, places), strict=True)),
        "coloured": np.argsort(-counts, kind="stable")[:N_COLOURS].tolist(),
    }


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
