"""A training-free estimate of how much each member belongs in each of its hyperedges."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.embedding import Embedding, random_signs, unit_rows
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.inputs import encode_features
from tfhnn.matrices import map_rows

SHARPNESS = 2.0  # a weight grows like exp(SHARPNESS * cosine)
SIGNATURE_WIDTH = 128


def estimate_member_weights(
    hg: Hypergraph, X: Any = None, *, random_state: int | None = 0
) -> Hypergraph:
    """Weigh each member by how well it agrees with the rest of its group. No labels are used.

    A member's profile is its features plus the mean features of its *other* hyperedges. Its
    agreement is the cosine between that and the summed profiles of its fellows.

    Parameters
    ----------
    hg : Hypergraph
    X : table, mapping, array or sparse matrix of shape (n_nodes, n_features), optional
        Without features, random signatures measure how far the neighbourhoods overlap.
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
        features = random_signs(int(rng.integers(2**31)), hg.n_nodes, SIGNATURE_WIDTH)
    else:
        encoder, X = encode_features(hg, X)
        embedding = Embedding.fit(X, encoder, rng)
        features = map_rows(embedding, X, embedding.width)
    with jit.sparing(hg):
        return by_agreement(hg, features)


def by_agreement(hg: Hypergraph, features: NDArray[np.float32]) -> Hypergraph:
    """`estimate_member_weights`, for features that are already centred and scaled."""
    if not hg.n_memberships:
        return hg
    own = unit_rows(np.asarray(features, np.float32))
    pull = (hg.weights / np.maximum(hg.sizes, 1)).astype(np.float32)
    plain = jit.spared(10 * hg.n_memberships * own.shape[1])
    cosines = (_cosines_plain if plain else _cosines_compiled)(hg, pull, own)
    weights = np.exp(SHARPNESS * cosines.astype(np.float64))
    given = 1.0 if hg.member_weights is None else hg.member_weights
    return hg.reweighted(member_weights=given * weights / weights.mean())


def _cosines_plain(hg: Hypergraph, pull: Any, own: Any) -> NDArray[np.float32]:
    H, edge = hg.incidence(bool), np.repeat(np.arange(hg.n_hyperedges), hg.sizes)
    means = pull[:, None] * (H.T @ own)
    profiles = unit_rows((own + H @ means)[hg.members] - means[edge])
    by_edge = sp.csr_array((H.data, np.arange(hg.n_memberships), hg.offsets))
    fellows = (by_edge @ profiles)[edge] - profiles
    return np.vecdot(profiles, fellows) / np.sqrt(np.vecdot(fellows, fellows) + 1e-6)


def _cosines_compiled(hg: Hypergraph, pull: Any, own: Any) -> NDArray[np.float32]:
    profiles, cosines = own.copy(), np.empty(hg.n_memberships, np.float32)
    _add_group_means(hg.offsets, hg.members, pull, own, profiles)

    def work(start: int, stop: int) -> None:
        _agree(hg.offsets[start : stop + 1], hg.members, pull[start:stop], own, profiles, cosines)

    jit.over_ranges(work, hg.n_hyperedges, hg.n_memberships * own.shape[1])
    return cosines


@jit.kernel
def _group_mean(members: Any, pull: float, own: Any, mean: Any) -> None:
    for k in range(len(mean)):
        mean[k] = 0
    for node in members:
        for k in range(len(mean)):
            mean[k] += pull * own[node, k]


@jit.kernel
def _add_group_means(offsets: Any, members: Any, pull: Any, own: Any, profiles: Any) -> None:
    mean = np.empty(own.shape[1], np.float32)
    for edge in range(len(pull)):
        group = members[offsets[edge] : offsets[edge + 1]]
        _group_mean(group, pull[edge], own, mean)
        for node in group:
            for k in range(len(mean)):
                profiles[node, k] += mean[k]


@jit.kernel
def _agree(offsets: Any, members: Any, pull: Any, own: Any, profiles: Any, out: Any) -> None:
    mean, total = np.empty(own.shape[1], np.float32), np.empty(own.shape[1], np.float32)
    for edge in range(len(pull)):
        first, last = offsets[edge], offsets[edge + 1]
        _group_mean(members[first:last], pull[edge], own, mean)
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
