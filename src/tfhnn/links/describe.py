"""A fixed number of statistics for any candidate group, at a cost linear in its size."""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.index import Index

WINDOW = 6  # each member is compared with this many after it, which is all pairs up to size 13
N_SHARED = 7


def describe(index: Index, candidates: Hypergraph) -> NDArray[np.float32]:
    """A row for each candidate, which must have two or more members.

    Each member gets some figures on how well it fits the others. A fake group has members that do
    not fit, so the row holds the least, the mean and the greatest of each figure.
    """
    offsets, members, sizes = candidates.offsets, candidates.members, candidates.sizes
    words = index.traits.words if index.traits else None
    n_figures = N_SHARED + 2 * (len(index.spaces) + (words is not None))
    rows = np.empty((len(sizes), 1 + 3 * n_figures), np.float32)
    rows[:, 0] = sizes
    structure = index.starts, index.joined, index.sizes, index.weights, index.degrees

    def work(start: int, stop: int) -> None:
        first, last = offsets[start], offsets[stop]
        groups = offsets[start : stop + 1] - first, members[first:last]
        figures = np.empty((last - first, n_figures), np.float32)
        _shared_groups(*groups, *structure, figures)
        for number, space in enumerate(index.spaces):
            _similarities(*groups, space, None, figures, N_SHARED + 2 * number)
        if words is not None:
            _similarities(*groups, None, (words.indptr, words.indices, words.data), figures, -2)
        _pool(groups[0], figures, rows[start:stop])

    jit.over_ranges(work, len(sizes), 500 * len(members))
    return rows


@jit.kernel
def count_bits(word: Any) -> int:
    count = 0
    while word:
        word &= word - unsigned(1)
        count += 1
    return count


@jit.kernel
def _shared_groups(
    offsets: Any,
    members: Any,
    starts: Any,
    joined: Any,
    sizes: Any,
    weights: Any,
    degrees: Any,
    out: Any,
) -> None:
    """How each member is tied to the others by the hyperedges that they already share."""
    inside = np.zeros(len(sizes), np.int32)  # how many of the candidate each hyperedge holds
    who = np.zeros(len(sizes), np.uint64)  # and which, as bits; past 64, members share one
    for group in range(len(offsets) - 1):
        first, last = offsets[group], offsets[group + 1]
        size = last - first
        for i in range(first, last):
            bit = unsigned(1) << unsigned((i - first) & 63)
            for j in range(starts[members[i]], starts[members[i] + 1]):
                edge = unsigned(joined[unsigned(j)])
                inside[edge] += 1
                who[edge] |= bit
        for i in range(first, last):
            met, tie, clique, closest, most = unsigned(0), 0.0, 0.0, 0.0, 0
            for j in range(starts[members[i]], starts[members[i] + 1]):
                edge = unsigned(joined[unsigned(j)])
                others = inside[edge] - 1
                if others:
                    share = others / (sizes[edge] - 1)
                    met |= who[edge]
                    tie += weights[edge] * share
                    clique += weights[edge] * share * share * (others - 1)
                    closest = max(closest, others / (size + sizes[edge] - others - 2))
                    most = max(most, others)
            degree = degrees[members[i]]
            out[i, 0] = np.log1p(degree)
            out[i, 1] = max(count_bits(met) - 1, 0) / (min(size, 64) - 1)
            out[i, 2] = np.log1p(tie / (size - 1))
            out[i, 3] = tie / (degree + 1) / (size - 1)
            out[i, 4] = clique / (degree + 1) / (size - 1)
            out[i, 5] = closest
            out[i, 6] = most / (size - 1)
        for i in range(first, last):
            for j in range(starts[members[i]], starts[members[i] + 1]):
                edge = unsigned(joined[unsigned(j)])
                inside[edge], who[edge] = 0, 0


@jit.kernel
def _similarities(
    offsets: Any, members: Any, space: Any, words: Any, out: Any, column: int
) -> None:
    """Each member's mean and greatest cosine with the others, in a dense or a sparse space."""
    for group in range(len(offsets) - 1):
        first, size = offsets[group], offsets[group + 1] - offsets[group]
        for i in range(first, first + size):
            out[i, column], out[i, column + 1] = 0, -1
        for gap in range(1, min(WINDOW, size // 2) + 1):
            for step in range(size if 2 * gap < size else gap):  # opposite members meet only once
                i, j = first + step, first + (step + gap) % size
                a, b, cosine = members[i], members[j], np.float32(0)
                if space is not None:
                    for k in range(space.shape[1]):
                        cosine += space[a, unsigned(k)] * space[b, unsigned(k)]
                if words is not None:
                    starts, columns, values = words
                    p, q = starts[a], starts[b]
                    while p < starts[a + 1] and q < starts[b + 1]:
                        if columns[p] == columns[q]:
                            cosine += values[p] * values[q]
                        p, q = p + (columns[p] <= columns[q]), q + (columns[q] <= columns[p])
                for member in (i, j):
                    out[member, column] += cosine / min(size - 1, 2 * WINDOW)
                    out[member, column + 1] = max(out[member, column + 1], cosine)


@jit.kernel
def _pool(offsets: Any, figures: Any, out: Any) -> None:
    for group in range(len(offsets) - 1):
        first, last = offsets[group], offsets[group + 1]
        for k in range(figures.shape[1]):
            least, total, greatest = np.inf, 0.0, -np.inf
            for i in range(first, last):
                least, greatest = min(least, figures[i, k]), max(greatest, figures[i, k])
                total += figures[i, k]
            out[group, 1 + 3 * k], out[group, 3 + 3 * k] = least, greatest
            out[group, 2 + 3 * k] = total / (last - first)
