"""Finding the nodes that might join a partial group, and figures on how each would fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.hypergraph import Hypergraph
from tfhnn.links import kernels
from tfhnn.links.index import Index
from tfhnn.propagation.operators import inverse

Array = NDArray[np.float32]

SHORTLIST = 100
N_TIES = 6


def shortlists(index: Index, partials: Hypergraph, length: int) -> tuple[NDArray[np.int32], Array]:
    """For each partial group, `length` other nodes (-1 where they run out) and figures on each.

    They are the nodes most tied to it, then its members' lookalikes, then the most popular nodes.
    """
    count, hg = partials.n_hyperedges, index.hg
    nodes = np.full((count, length), -1, np.int32)
    found = np.zeros((N_TIES + len(index.spaces), count, length), np.float32)
    alike = index.traits.lookalikes if index.traits else np.empty((hg.n_nodes, 0), np.int32)
    plain = jit.spared(15 * count * (hg.n_nodes + hg.n_memberships))
    (_retrieve_plain if plain else _retrieve_compiled)(index, alike, partials, nodes, found)
    tie, chance, joint, whole, together, met, *cosines = found
    size, degree = partials.sizes[:, None].astype(np.float32), index.degrees[nodes]
    popularity, together = np.log1p(degree), np.log1p(together)
    figures = (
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
    return nodes, (np.array(figures) * (nodes >= 0)).transpose(1, 2, 0).copy()


def _retrieve_plain(index: Index, alike: Any, partials: Hypergraph, nodes: Any, found: Any) -> None:
    """Fill in `nodes`, and for each its `N_TIES` ties and its summed cosines with the group."""
    (count, length), n_nodes = nodes.shape, partials.n_nodes
    H, Q, size = index.by_node, partials.incidence(bool).T.astype(np.float32), partials.sizes
    inside, weights = (Q @ H).toarray(), index.weights
    chance = weights * (Q * inverse(index.degrees).astype(np.float32) @ H).toarray()
    per_other = 1 / (index.sizes - 1).astype(np.float32)
    by_edge = (
        chance * inside * per_other,
        chance,
        weights * np.maximum(inside - 1, 0) ** 2 * per_other,
        weights * (inside == size[:, None]),
        weights * inside,
    )
    sums = [part @ H.T for part in by_edge] + [np.minimum((Q @ index.met).toarray(), 64)]
    sums += [Q @ space @ space.T for space in index.spaces]

    # The list is the nodes in order of `turn`: the most tied get the turns below `length`,
    # lookalikes those below twice that, the rest go by popularity, and the members come last.
    owner, member = np.repeat(np.arange(count), size), partials.members
    promise = sums[0] * np.sqrt(index.degrees)
    promise[owner, member] = 0
    best = np.argsort(-promise, 1, kind="stable")[:, : length - length // 4]
    tied = np.take_along_axis(promise, best, 1) > 0
    turn = np.tile(2 * length + np.argsort(index.popular), (count, 1))
    place = np.arange(len(member)) - partials.offsets[owner]
    order = place[:, None] + size[owner, None] * np.arange(alike.shape[1])
    wanted = order < np.maximum(length // 8, length // 2 - tied.sum(1))[owner, None]
    np.minimum.at(turn, (owner[wanted.nonzero()[0]], alike[member][wanted]), length + order[wanted])
    turn[tied.nonzero()[0], best[tied]] = tied.nonzero()[1]
    turn[owner, member] = 2 * length + n_nodes
    listed = np.argsort(turn, 1)[:, :length]
    filled = slice(listed.shape[1])
    nodes[:, filled] = np.where(np.arange(length)[filled] < n_nodes - size[:, None], listed, -1)
    cells = listed + n_nodes * np.arange(count)[:, None]
    found[..., filled] = [part.take(cells) for part in sums]


def _retrieve_compiled(
    index: Index, alike: Any, partials: Hypergraph, nodes: Any, found: Any
) -> None:
    hg, offsets, members = index.hg, partials.offsets, partials.members
    structure = hg.offsets, hg.members, index.starts, index.joined, index.weights, index.degrees

    def work(start: int, stop: int) -> None:
        fillers = alike, index.popular
        kernels.retrieve(offsets, members, *structure, *fillers, start, stop, nodes, found)
        for space, out in zip(index.spaces, found[N_TIES:], strict=True):
            groups = offsets[start : stop + 1], members
            kernels.closeness(*groups, space, nodes[start:stop], out[start:stop])

    jit.over_ranges(work, len(nodes), (len(nodes) - 1) * 10_000)
