"""A training-free estimate of how much each member belongs in each of its hyperedges."""

import numpy as np

from tfhnn._runtime.jit import kernel
from tfhnn._runtime.threads import over_ranges
from tfhnn._typing import Dense, Indices, Matrix, PerNode
from tfhnn.features.embedding import Embedding, random_signs, unit_rows
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.preprocessing.encoder import encode_features

SHARPNESS = 2.0  # a weight grows like exp(SHARPNESS * cosine)
PROJECTION_WIDTH = 128


def estimate_member_weights(
    hg: Hypergraph, X: PerNode | None = None, *, random_state: int | None = 0
) -> Hypergraph:
    """Weigh each member by how well it agrees with the rest of its hyperedge. No labels are used.

    A member's profile is its features plus the mean features of its *other* hyperedges. Its
    agreement is the cosine between that and the summed profiles of its co-members.

    Parameters
    ----------
    hg : Hypergraph
    X : table, mapping, array or sparse matrix of shape (n_nodes, n_features), optional
        Without features, random projections measure how far the neighbourhoods overlap.
    random_state : int, optional

    Returns
    -------
    Hypergraph
        `hg`, with its member weights multiplied by the estimates, which average 1.

    Examples
    --------
    >>> hg = Hypergraph([["a", "b", "x"], ["x", "y"]])
    >>> weights = estimate_member_weights(hg, [[1, 0], [1, 0], [0, 1], [0, 1]]).member_weights
    >>> hg.nodes[hg.members[weights.argmin()]]
    'x'
    """
    check_hypergraph(hg)
    rng = np.random.default_rng(random_state)
    if X is None:
        features = random_signs(int(rng.integers(2**31)), hg.n_nodes, PROJECTION_WIDTH)
    else:
        encoder, X = encode_features(hg, X)
        features = Embedding.fit(X, encoder, rng).transform(X)
    return weigh_members(hg, features)


def weigh_members(hg: Hypergraph, features: Matrix) -> Hypergraph:
    """`estimate_member_weights`, for features that are already centred and scaled."""
    if not hg.n_memberships:
        return hg
    own = unit_rows(np.asarray(features, np.float32))
    share = (hg.weights / np.maximum(hg.sizes, 1)).astype(np.float32)
    profiles, cosines = own.copy(), np.empty(hg.n_memberships, np.float32)
    _add_means(hg.offsets, hg.members, share, own, profiles)

    def work(start: int, stop: int) -> None:
        _agree(hg.offsets[start : stop + 1], hg.members, share[start:stop], own, profiles, cosines)

    over_ranges(work, hg.n_hyperedges, hg.n_memberships * own.shape[1])
    weights = np.exp(SHARPNESS * cosines.astype(np.float64))
    given = 1.0 if hg.member_weights is None else hg.member_weights
    return hg.reweighted(member_weights=given * weights / weights.mean())


@kernel
def _hyperedge_mean(members: Indices, share: float, own: Dense, mean: Dense) -> None:
    for k in range(len(mean)):
        mean[k] = 0
    for node in members:
        for k in range(len(mean)):
            mean[k] += share * own[node, k]


@kernel
def _add_means(
    offsets: Indices, members: Indices, share: Dense, own: Dense, profiles: Dense
) -> None:
    mean = np.empty(own.shape[1], np.float32)
    for edge in range(len(share)):
        nodes = members[offsets[edge] : offsets[edge + 1]]
        _hyperedge_mean(nodes, share[edge], own, mean)
        for node in nodes:
            for k in range(len(mean)):
                profiles[node, k] += mean[k]


@kernel
def _agree(
    offsets: Indices, members: Indices, share: Dense, own: Dense, profiles: Dense, out: Dense
) -> None:
    mean, total = np.empty(own.shape[1], np.float32), np.empty(own.shape[1], np.float32)
    for edge in range(len(share)):
        first, last = offsets[edge], offsets[edge + 1]
        _hyperedge_mean(members[first:last], share[edge], own, mean)
        for k in range(len(total)):
            total[k] = 0
        for i in range(first, last):
            node, square = members[i], np.float32(1e-12)
            for k in range(len(total)):
                square += (profiles[node, k] - mean[k]) ** 2
            out[i] = scale = np.float32(1) / np.sqrt(square)  # kept here for the second pass
            for k in range(len(total)):
                total[k] += scale * (profiles[node, k] - mean[k])
        for i in range(first, last):
            node, scale, dot, square = members[i], out[i], np.float32(0), np.float32(1e-6)
            for k in range(len(total)):
                mine = scale * (profiles[node, k] - mean[k])
                dot += mine * (total[k] - mine)
                square += (total[k] - mine) ** 2
            out[i] = dot / np.sqrt(square)
