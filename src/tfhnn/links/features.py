"""A fixed number of features for any hyperedge, at a cost linear in its size."""

from collections.abc import Sequence

import numpy as np

from tfhnn._runtime.threads import over_ranges
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.hypergraph import Hypergraph
from tfhnn.links import kernels
from tfhnn.links.index import Index

N_SHARED = 7  # features that come from shared hyperedges


def hyperedge_features(indexes: Sequence[Index], hyperedges: Hypergraph) -> Dense:
    """A row for each of `hyperedges`, which must have two or more members.

    Each member gets some features of how well it fits the others. A negative has members that do
    not fit, so the row holds the size, then the least, the mean and the greatest of each, kind
    by kind.
    """
    first, *others = (_of_kind(index, hyperedges) for index in indexes)
    return np.hstack([first, *(rows[:, 1:] for rows in others)]) if others else first


def _of_kind(index: Index, hyperedges: Hypergraph) -> Dense:
    words = index.embeddings.words if index.embeddings else None
    spaces: list[tuple] = [(space, None) for space in index.spaces]
    spaces += [] if words is None else [(None, (words.indptr, words.indices, words.data))]
    rows = np.empty((hyperedges.n_hyperedges, 1 + 3 * (N_SHARED + 2 * len(spaces))), np.float32)
    rows[:, 0] = hyperedges.sizes

    def work(start: int, stop: int) -> None:
        bounds = hyperedges.offsets[start : stop + 1]
        offsets, members = bounds - bounds[0], hyperedges.members[bounds[0] : bounds[-1]]
        ties = np.zeros((5, len(members)))
        kernels.shared_hyperedges(offsets, members, index.graph, ties)
        cosines = np.zeros((len(spaces), 2, len(members)), np.float32)
        cosines[:, 1] = -1
        for (dense, sparse), out in zip(spaces, cosines, strict=True):
            kernels.similarities(offsets, members, dense, sparse, out)
        features = _scaled(np.diff(offsets), index.graph.degrees[members], ties, cosines)
        totals = np.add.reduceat(features, offsets[:-1], 1, float)
        rows[start:stop, 1::3] = np.minimum.reduceat(features, offsets[:-1], 1).T
        rows[start:stop, 2::3] = (totals / rows[start:stop, 0]).T
        rows[start:stop, 3::3] = np.maximum.reduceat(features, offsets[:-1], 1).T

    over_ranges(work, len(rows), 500 * hyperedges.n_memberships)
    return rows


def _scaled(sizes: Indices, degrees: Dense, ties: Doubles, cosines: Dense) -> Dense:
    """What was measured, on scales that do not grow with the hyperedge. A column is a member.

    Each is rounded only once. The thresholds of saved trees may lie exactly on these values.
    """
    others, degree = np.repeat(sizes - 1.0, sizes), degrees.astype(float)
    met, tie, clique, closest, most = ties
    cosines[:, 0] /= np.minimum(others, 2 * kernels.WINDOW)
    shared = (
        np.log1p(degree),
        np.maximum(met - 1, 0) / np.minimum(others, 63),
        np.log1p(tie / others),
        tie / (degree + 1) / others,
        clique / (degree + 1) / others,
        closest,
        most / others,
    )
    return np.vstack([*shared, *cosines], dtype=np.float32)
