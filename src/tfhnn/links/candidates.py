"""Completing a partial hyperedge: candidates, their features, and the ranker."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from tfhnn._runtime.threads import over_ranges
from tfhnn._typing import Dense, Indices, Mask
from tfhnn.hypergraph import Hypergraph
from tfhnn.links import kernels
from tfhnn.links.index import Index
from tfhnn.stacking.logit import ConditionalLogit

N_CANDIDATES = 100
N_TIES = 6


def find_candidates(
    indexes: Sequence[Index], queries: Hypergraph, length: int
) -> tuple[Indices, Dense]:
    """For each query, `length` other nodes (-1 where they run out) and the features of each.

    The kinds take turns to name them. A node's features are 0 for a kind that does not list it.
    """
    if len(indexes) == 1:
        return _of_kind(indexes[0], queries, length)
    lists, parts = zip(*(_of_kind(index, queries, length) for index in indexes), strict=True)
    named = np.stack(lists, 2).reshape(queries.n_hyperedges, length * len(lists))
    query, turn = np.indices(named.shape)
    keys = (query * (queries.n_nodes + 1) + named).ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    is_new = (first[which] == np.arange(named.size)).reshape(named.shape)
    place = (is_new.cumsum(1) - 1).ravel()[first[which]].reshape(named.shape)
    kept = place < length
    nodes = np.full(lists[0].shape, -1, np.int32)
    nodes[query[kept], place[kept]] = named[kept]
    features = np.zeros((*nodes.shape, len(lists), parts[0].shape[2]), np.float32)
    rank, kind = np.divmod(turn[kept], len(lists))
    features[query[kept], place[kept], kind] = np.stack(parts)[kind, query[kept], rank]
    return nodes, features.reshape(*nodes.shape, len(lists) * parts[0].shape[2])


def _of_kind(index: Index, queries: Hypergraph, length: int) -> tuple[Indices, Dense]:
    """The nodes most tied to a query, then its members' nearest neighbours, then popular ones."""
    nodes = np.full((queries.n_hyperedges, length), -1, np.int32)
    found = np.zeros((N_TIES + len(index.spaces), *nodes.shape), np.float32)
    near = index.embeddings.neighbours if index.embeddings else nodes[:0, :0]

    def work(start: int, stop: int) -> None:
        asked, listed = (queries.offsets[start : stop + 1], queries.members), nodes[start:stop]
        kernels.retrieve(*asked, index.graph, near, index.popular, listed, found[:, start:stop])
        for space, out in zip(index.spaces, found[N_TIES:, start:stop], strict=True):
            kernels.closeness(*asked, space, listed, out)

    over_ranges(work, len(nodes), (len(nodes) - 1) * 10_000)
    tie, chance, joint, whole, together, met, *cosines = found
    size, degree = queries.sizes[:, None].astype(np.float32), index.graph.degrees[nodes]
    popularity, together = np.log1p(degree), np.log1p(together)
    features = (
        np.log1p(1000 * tie / size),
        np.log1p(100 * chance / size),
        np.log1p(10 * joint),
        np.log1p(whole),
        popularity,
        degree == 0,
        met / np.minimum(size, 64),
        popularity**2 / 10,
        together,
        together * popularity / 5,
        *(3 * total / size for total in cosines),
    )
    return nodes, (np.array(features) * (nodes >= 0)).transpose(1, 2, 0).copy()


def design(features: Dense, sizes: Indices) -> Dense:
    """The ranker's inputs. Their weights may differ between small and large hyperedges."""
    return np.concatenate([features, features / sizes[:, None, None].astype(np.float32)], 2)


def leave_one_out(hg: Hypergraph, rng: Generator) -> tuple[Hypergraph, Indices]:
    """Each hyperedge less a random member, and the positions of those members."""
    gone = hg.offsets[:-1] + rng.integers(hg.sizes)
    offsets = hg.offsets - np.arange(len(hg.offsets))
    return hg.with_positions(offsets, np.delete(hg.members, gone)), hg.members[gone]


def training_queries(
    indexes: Sequence[Index], hidden: Hypergraph, most: int, rng: Generator
) -> tuple[Dense, Indices, Mask]:
    """The arguments of `fit_ranker`, where a member left out of `hidden` is a candidate."""
    queries, answers = leave_one_out(hidden, rng)
    nodes, features = find_candidates(indexes, queries, N_CANDIDATES)
    query, place = (part[:most] for part in np.nonzero(nodes == answers[:, None]))
    return design(features[query], queries.sizes[query]), place, nodes[query] >= 0


def fit_ranker(
    inputs: Dense, places: Indices, offered: Mask, n_hyperedges: int, n_kinds: int
) -> Dense:
    """Weights under which the right node is the likeliest of its candidates."""
    centre = np.zeros(inputs.shape[2])
    # With little to learn from, rank by the strength of the ties.
    centre.reshape(2, n_kinds, -1)[0, :, 0] = 1
    penalty = np.full(len(centre), 0.5 + 300 / min(len(inputs) + 1, n_hyperedges))
    logit = ConditionalLogit.of_choices(inputs, places, offered)
    return logit.maximise(centre, centre, penalty).astype(np.float32)
