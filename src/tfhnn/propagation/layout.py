"""An operator's structure, with less in it and in the order that the kernels read fastest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.propagation import kernels
from tfhnn.propagation.operators import Operator

Array = NDArray[Any]

SAMPLE = 2048  # hyperedges that show whether a search for copies would repay its cost


@dataclass(frozen=True)
class Layout:
    """The hyperedges sorted by size, over the nodes that share one with another node.

    Equal sizes in a row let the processor predict the loop over members, which halves the time
    of narrow tiles. `nodes` lists the nodes as these hyperedges first meet them, so that each
    row's first use is sequential. `scalings` has the rows left, right and own, in that order.

    The other nodes are `isolated`. Under every operator their row of ``W`` is the identity's.
    """

    offsets: Array
    members: Array
    member_weights: Array | None
    edge: Array
    nodes: Array
    scalings: Array
    isolated: Array


def arrange(operator: Operator) -> Layout:
    sizes = np.diff(operator.offsets)
    edge, own = _simplified(operator, sizes)
    kept = np.flatnonzero(edge > 0)
    order = kept[np.argsort(np.minimum(sizes[kept], 255).astype(np.uint8), kind="stable")]
    offsets = np.zeros(len(order) + 1, np.int32)
    np.cumsum(sizes[order], out=offsets[1:])
    slots = np.full(len(operator.own), -1, np.int32)
    nodes = np.zeros(len(slots) + kernels.AHEAD, np.int32)
    members = np.zeros(offsets[-1] + kernels.AHEAD, np.int32)
    count = kernels.renumber(operator.offsets, operator.members, order, slots, nodes, members)
    weights = operator.member_weights
    if weights is not None:
        shift = np.repeat(operator.offsets[order] - offsets[:-1], sizes[order])
        weights = weights[np.arange(offsets[-1]) + shift]
    scalings, joined = np.empty((3, count)), nodes[:count].astype(np.intp)
    for row, values in zip(scalings, (operator.left, operator.right, own), strict=True):
        np.take(values, joined, out=row, mode="clip")
    isolated = np.flatnonzero(slots < 0)
    return Layout(offsets, members, weights, edge[order], nodes, scalings, isolated)


def _simplified(operator: Operator, sizes: Array) -> tuple[Array, Array]:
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

    def merged(part: Array) -> Array:
        part, table = part.copy(), np.full(2 << len(part).bit_length(), -1, np.int32)
        kernels.merge_copies(operator.offsets, operator.members, part, table)
        return part

    if weights is None and len(edge) > 2 * SAMPLE:
        before, after = (np.count_nonzero(e) for e in (edge[:SAMPLE], merged(edge[:SAMPLE])))
        edge = merged(edge) if after < 0.85 * before else edge
    return edge, own
