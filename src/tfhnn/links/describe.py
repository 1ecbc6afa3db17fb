"""A fixed number of statistics for any candidate group, at a cost linear in its size."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.hypergraph import Hypergraph
from tfhnn.links import kernels
from tfhnn.links.index import Index
from tfhnn.memory import row_blocks

Array = NDArray[np.float32]

WINDOW = 6  # each member is compared with this many after it, which is all pairs up to size 13
N_SHARED = 7  # figures that come from shared hyperedges


def describe(index: Index, candidates: Hypergraph) -> Array:
    """A row for each candidate, which must have two or more members.

    Each member gets some figures on how well it fits the others. A fake group has members that do
    not fit, so the row holds the least, the mean and the greatest of each figure.
    """
    offsets, members = candidates.offsets, candidates.members
    words = index.traits.words if index.traits else None
    spaces = [*index.spaces, *([] if words is None else [words])]
    rows = np.empty((candidates.n_hyperedges, 1 + 3 * (N_SHARED + 2 * len(spaces))), np.float32)
    rows[:, 0] = candidates.sizes
    reach = (index.starts[members + 1] - index.starts[members]).sum()
    measure = _measure_plain if jit.spared(2000 * len(members) + 150 * reach) else _measure_compiled

    def work(start: int, stop: int) -> None:
        own = offsets[start : stop + 1] - offsets[start], members[offsets[start] : offsets[stop]]
        ties = np.zeros((5, len(own[1])))
        cosines = np.zeros((len(spaces), 2, len(own[1])), np.float32)
        cosines[:, 1] = -1
        measure(index, spaces, *own, ties, cosines)
        figures, firsts = _figures(index, *own, ties, cosines), own[0][:-1]
        totals = np.add.reduceat(figures, firsts, 1, float)
        rows[start:stop, 1::3] = np.minimum.reduceat(figures, firsts, 1).T
        rows[start:stop, 2::3] = (totals / rows[start:stop, 0]).T
        rows[start:stop, 3::3] = np.maximum.reduceat(figures, firsts, 1).T

    jit.over_ranges(work, len(rows), 500 * len(members))
    return rows


def _figures(index: Index, offsets: Any, members: Any, ties: Any, cosines: Array) -> Array:
    """What was measured, on scales that do not grow with the group. A column is a member.

    Each is rounded only once. The thresholds of saved trees may lie exactly on these values.
    """
    sizes = np.diff(offsets)
    fellows, degree = np.repeat(sizes - 1.0, sizes), index.degrees[members].astype(float)
    met, tie, clique, closest, most = ties
    cosines[:, 0] /= np.minimum(fellows, 2 * WINDOW)
    shared = (
        np.log1p(degree),
        np.maximum(met - 1, 0) / np.minimum(fellows, 63),
        np.log1p(tie / fellows),
        tie / (degree + 1) / fellows,
        clique / (degree + 1) / fellows,
        closest,
        most / fellows,
    )
    return np.vstack([*shared, *cosines], dtype=np.float32)


def _measure_plain(
    index: Index, spaces: list[Any], offsets: Any, members: Any, ties: Any, cosines: Array
) -> None:
    """Fill in each member's `ties`, and the sum and the greatest of its `cosines` in each space."""
    owner = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    place, size = np.arange(len(members)) - offsets[owner], np.diff(offsets)[owner]

    # Each hyperedge of each member, with how many others of the candidate it holds, and which.
    member, edge = index.by_node[members].tocoo().coords
    _, meeting = np.unique(owner[member] * len(index.sizes) + edge, return_inverse=True)
    others = np.bincount(meeting)[meeting] - 1
    who, met = np.zeros(len(meeting), np.uint64), np.zeros(len(members), np.uint64)
    np.bitwise_or.at(who, meeting, np.uint64(1) << (place[member] & 63).astype(np.uint64))
    member, edge, meeting, others = (part[others > 0] for part in (member, edge, meeting, others))
    np.bitwise_or.at(met, member, who[meeting])
    share = others / (index.sizes[edge] - 1)
    ties[0] = np.bitwise_count(met)
    ties[1] = np.bincount(member, index.weights[edge] * share, len(members))
    ties[2] = np.bincount(member, index.weights[edge] * share**2 * (others - 1), len(members))
    np.maximum.at(ties[3], member, others / (size[member] + index.sizes[edge] - others - 2))
    np.maximum.at(ties[4], member, others)

    gaps = np.arange(1, WINDOW + 1)[:, None]
    gap, i = np.nonzero((2 * gaps < size) | ((2 * gaps == size) & (place < gaps)))
    j = i - place[i] + (place[i] + gap + 1) % size[i]
    for pairs in row_blocks(len(i), 1, 2048):
        for space, (total, greatest) in zip(spaces, cosines, strict=True):
            a, b = space[members[i[pairs]]], space[members[j[pairs]]]
            cosine = (a * b).sum(1) if sp.issparse(space) else np.einsum("ij,ij->i", a, b)
            for end in (i[pairs], j[pairs]):
                np.add.at(total, end, cosine)
                np.maximum.at(greatest, end, cosine)


def _measure_compiled(
    index: Index, spaces: list[Any], offsets: Any, members: Any, ties: Any, cosines: Array
) -> None:
    structure = index.starts, index.joined, index.sizes, index.weights
    kernels.shared_groups(offsets, members, *structure, ties)
    for space, out in zip(spaces, cosines, strict=True):
        words = (space.indptr, space.indices, space.data) if sp.issparse(space) else None
        kernels.similarities(offsets, members, None if words else space, words, WINDOW, out)
