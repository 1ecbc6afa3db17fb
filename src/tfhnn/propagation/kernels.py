"""The compiled loops that take one tile of columns through a schedule.

A tile is a flat buffer with ``len(lanes)`` numbers for each node that is in a hyperedge. It holds
``u = right * b``, so that a hop needs no factor per membership:

    next u = gain * (pending + H diag(hop * edge) H^T u),        gain = left * right

`pending` starts as every other term of the step, divided by the gain, and `exchange` adds the
messages to it. Several threads may share a hop, each with its own copy of `pending`.

Nothing here checks bounds. Unsigned indices spare Numba's test for negative ones.
"""

import numpy as np
from numpy import uint64 as unsigned

from tfhnn._runtime.jit import kernel
from tfhnn._runtime.simd import add, is_zero, load, prefetch, scale, store, zero
from tfhnn.propagation.layout import AHEAD, Layout

Lanes = tuple[int, ...]
# Python passes plain tuples, since Numba is slow to find the type of a named one.
# A tile is: its first column, the count of columns, source, previous, current, pending and lanes.
Tile = tuple[int, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray, Lanes]

TURN = 512  # hyperedges between two turns of the pass over the nodes
RUN = 256  # a long sum is made of runs, or float32 would lose digits on huge hyperedges


@kernel
def sweep(
    share: np.ndarray, fields: tuple, X: np.ndarray, is_first: bool, step: np.ndarray, tile: Tile
) -> bool:
    """Start `step` on a range of nodes, and exchange over a range of hyperedges.

    `share` holds both ranges, and the copy of `pending` to add to. The two passes take turns, so
    that a row is still in cache for its first hyperedge. Says if what it read of X was finite.
    """
    done, last_node, start, last_edge, copy = share[0], share[1], share[2], share[3], share[4]
    _, _, _, _, current, pending, lanes = tile
    layout, finite = Layout(*fields), True
    while done < last_node or start < last_edge:
        stop = min(start + TURN, last_edge)
        due = last_node if stop == last_edge else min(layout.met[stop], last_node)
        if is_first:
            finite &= read(done, due, layout, X, step, tile)
        else:
            advance(done, due, layout.scalings, step, tile)
        by_edge = layout.offsets[start : stop + 1], layout.members, layout.member_weights
        exchange(*by_edge, layout.edge[start:stop], step[0], current, pending[copy], lanes)
        done, start = due, stop
    return finite


@kernel
def exchange(
    offsets: np.ndarray,
    members: np.ndarray,
    member_weights: np.ndarray | None,
    edge: np.ndarray,
    hop: float,
    current: np.ndarray,
    pending: np.ndarray,
    lanes: Lanes,
) -> None:
    """Sum each hyperedge's members, and add the sum back to each while its row is in cache."""
    width = len(lanes)
    for e in range(len(edge)):
        start, stop = np.int64(offsets[e]), np.int64(offsets[e + 1])
        total = run = zero(current, lanes)
        for j in range(start, stop):
            if width > 4:
                soon = members[unsigned(j + AHEAD)] * width
                prefetch(current, soon, lanes)
                prefetch(pending, soon, lanes)
            row = load(current, members[unsigned(j)] * width, lanes)
            if member_weights is not None:
                row = scale(member_weights[j], row)
            run = add(run, row)
            if (j - start) & (RUN - 1) == RUN - 1:
                total, run = add(total, run), zero(current, lanes)
        total = scale(hop * edge[e], add(total, run))
        for j in range(start, stop):
            at = members[unsigned(j)] * width
            row = total
            if member_weights is not None:
                row = scale(member_weights[j], row)
            store(pending, at, add(load(pending, at, lanes), row))


@kernel
def advance(first: int, last: int, scalings: np.ndarray, step: np.ndarray, tile: Tile) -> None:
    """Finish one step into `current`, which may be `previous` or `source`, and start `step`."""
    _, _, source, previous, current, pending, lanes = tile
    hop, same, back, fresh = step[0], step[1], step[2], step[3]
    width, stride = len(lanes), pending.shape[1]
    for i in range(first, last):
        at = i * width
        gain, own = scalings[0, i] * scalings[1, i], scalings[2, i]
        loss = 1 / gain
        row = load(pending, at, lanes)
        for copy in range(1, len(pending)):
            row = add(row, load(pending, copy * stride + at, lanes))
            store(pending, copy * stride + at, zero(current, lanes))
        row = scale(gain, row)
        rest = scale((hop * own + same) * loss, row)
        rest = add(rest, scale(back * loss, load(previous, at, lanes)))
        rest = add(rest, scale(fresh * loss, load(source, at, lanes)))
        store(current, at, row)
        store(pending, at, rest)


@kernel
def read(start: int, end: int, layout: Layout, X: np.ndarray, step: np.ndarray, tile: Tile) -> bool:
    """Fill a tile from X, start the first hop, and say if all were finite."""
    column, count, source, _, _, pending, lanes = tile
    nodes, scalings, hop, same = layout.nodes, layout.scalings, step[0], step[1]
    width, stride = len(lanes), pending.shape[1]
    probe = zero(source, lanes)
    for i in range(start, end):
        at, node = i * width, np.int64(nodes[i])
        prefetch(X, nodes[i + AHEAD] * X.shape[1] + column, lanes)
        # Spare lanes may run on into the next row: they are carried along and never written out.
        if node * X.shape[1] + column + width <= X.size:
            row = load(X, node * X.shape[1] + column, lanes)
        else:
            store(source, at, zero(source, lanes))
            for k in range(count):
                source[unsigned(at + k)] = X[unsigned(node), unsigned(column + k)]
            row = load(source, at, lanes)
        probe = add(probe, scale(0.0, row))  # stays 0 unless it meets NaN or infinity
        left, right, own = scalings[0, i], scalings[1, i], scalings[2, i]
        store(source, at, scale(right, row))
        store(pending, at, scale((hop * own + same) / left, row))
        for copy in range(1, len(pending)):
            store(pending, copy * stride + at, zero(source, lanes))
    return is_zero(probe)


@kernel
def keep(nodes: np.ndarray, X: np.ndarray, out: np.ndarray) -> bool:
    """Copy the rows of isolated nodes, and say if all were finite."""
    finite = True
    for node in nodes:
        for k in range(X.shape[1]):
            out[unsigned(node), unsigned(k)] = value = X[unsigned(node), unsigned(k)]
            finite &= abs(value) < np.inf
    return finite


@kernel
def write(share: np.ndarray, fields: tuple, out: np.ndarray, tile: Tile) -> None:
    """Finish the last step, for a `share` of the nodes, into the tile's columns of `out`."""
    column, count, _, _, _, pending, lanes = tile
    layout = Layout(*fields)
    nodes, width, stride = layout.nodes, len(lanes), pending.shape[1]
    for i in range(share[0], share[1]):
        at, node = i * width, np.int64(nodes[i])
        prefetch(out, nodes[i + AHEAD] * out.shape[1] + column, lanes)
        row = load(pending, at, lanes)
        for copy in range(1, len(pending)):
            row = add(row, load(pending, copy * stride + at, lanes))
        row = scale(layout.scalings[0, i], row)
        if count == width:
            store(out, node * out.shape[1] + column, row)
        else:
            store(pending, at, row)
            for k in range(count):
                out[unsigned(node), unsigned(column + k)] = pending[0, unsigned(at + k)]
