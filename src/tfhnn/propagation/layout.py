"""An operator's structure, with less in it and in the order that the kernels read fastest."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as unsigned

from tfhnn._runtime.jit import kernel
from tfhnn.propagation.operators import Operator

AHEAD = 32  # rows that the kernels prefetch ahead; the index arrays are padded by as many
SAMPLE = 2048  # hyperedges that show whether a search for copies would repay its cost


class Layout(NamedTuple):
    """The hyperedges sorted by size, over the nodes that share one with another node.

    Equal sizes in a row let the processor predict the loop over members, which halves the time
    of narrow tiles. `nodes` lists the nodes as these hyperedges first meet them, so that each
    row's first use is sequential, and the first ``i`` hyperedges meet ``met[i]`` of them.
    `scalings` has the rows left, right and own, in that order.

    The other nodes are `isolated`. Under every operator their row of ``W`` is the identity's.
    """

    offsets: np.ndarray
    members: np.ndarray
    member_weights: np.ndarray | None
    edge: np.ndarray
    met: np.ndarray
    nodes: np.ndarray
    scalings: np.ndarray
    isolated: np.ndarray


def arrange(operator: Operator) -> Layout:
    sizes = np.diff(operator.offsets)
    edge, own = _simplified(operator, sizes)
    kept = np.flatnonzero(edge > 0)
    order = kept[np.argsort(np.minimum(sizes[kept], 255).astype(np.uint8), kind="stable")]
    offsets = np.zeros(len(order) + 1, np.int32)
    np.cumsum(sizes[order], out=offsets[1:])
    slots = np.full(len(operator.own), -1, np.int32)
    nodes = np.zeros(len(slots) + AHEAD, np.int32)
    members = np.zeros(offsets[-1] + AHEAD, np.int32)
    met = np.zeros(len(order) + 1, np.int32)
    _renumber(operator.offsets, operator.members, order, slots, nodes, members, met)
    weights = operator.member_weights
    if weights is not None:
        shift = np.repeat(operator.offsets[order] - offsets[:-1], sizes[order])
        weights = weights[np.arange(offsets[-1]) + shift]
    scalings, joined = np.empty((3, met[-1])), nodes[: met[-1]].astype(np.intp)
    for row, values in zip(scalings, (operator.left, operator.right, own), strict=True):
        np.take(values, joined, out=row, mode="clip")
    isolated = np.flatnonzero(slots < 0)
    return Layout(offsets, members, weights, edge[order], met, nodes, scalings, isolated)


def _simplified(operator: Operator, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`edge` and `own` for the same operator, with 0 for the hyperedges that need no pass.

    A hyperedge of one member only hands that member its own value, and copies can share a pass.
    """
    edge, own, weights = operator.edge, operator.own, operator.member_weights
    if len(single := np.flatnonzero(sizes == 1)):
        at = operator.offsets[single]
        loops = edge[single] if weights is None else edge[single] * weights[at] ** 2
        by_node = np.bincount(operator.members[at], loops, len(own))
        own = own + operator.left * by_node * operator.right
        edge = np.where(sizes == 1, 0, edge)

    def merged(part: np.ndarray) -> np.ndarray:
        part, table = part.copy(), np.full(2 << len(part).bit_length(), -1, np.int32)
        _merge_copies(operator.offsets, operator.members, part, table)
        return part

    if weights is None and len(edge) > 2 * SAMPLE:
        before, after = (np.count_nonzero(e) for e in (edge[:SAMPLE], merged(edge[:SAMPLE])))
        edge = merged(edge) if after < 0.85 * before else edge
    return edge, own


@kernel
def _merge_copies(
    offsets: np.ndarray, members: np.ndarray, edge: np.ndarray, table: np.ndarray
) -> None:
    """Move each hyperedge's `edge` to its first copy. `table` is a hash table, all -1 so far."""
    mask = unsigned(len(table) - 1)
    for e in range(len(edge)):
        if edge[e] == 0:
            continue
        start, size, key = offsets[e], offsets[e + 1] - offsets[e], unsigned(0)
        for j in range(start, start + size):
            key = (key + unsigned(members[j] + 1)) * unsigned(0x9E3779B97F4A7C15)
        slot = (key >> unsigned(32)) & mask
        while table[slot] >= 0:
            other = table[slot]
            same, j = offsets[other + 1] - offsets[other] == size, 0
            while same and j < size:
                same, j = members[start + j] == members[offsets[other] + j], j + 1
            if same:
                edge[other], edge[e] = edge[other] + edge[e], 0
                break
            slot = (slot + unsigned(1)) & mask
        else:
            table[slot] = e


@kernel
def _renumber(
    offsets: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
    slots: np.ndarray,
    nodes: np.ndarray,
    out: np.ndarray,
    met: np.ndarray,
) -> None:
    """Copy the hyperedges in `order` to `out`, numbering their nodes as they are met.

    `slots` starts at -1 and receives each node's number, and `nodes` receives the reverse mapping.
    ``met[i]`` receives the number of nodes in the first ``i`` hyperedges.
    """
    filled = count = 0
    for place, edge in enumerate(order):
        for j in range(offsets[edge], offsets[edge + 1]):
            node = unsigned(members[unsigned(j)])
            new = slots[node] < 0
            nodes[unsigned(count)] = node  # kept only if new: a branch here is unpredictable
            slots[node] = out[unsigned(filled)] = count if new else slots[node]
            count += new
            filled += 1
        met[place + 1] = count
