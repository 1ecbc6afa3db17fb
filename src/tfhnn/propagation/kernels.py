"""The compiled loops that take one tile of columns through a schedule.

A tile is a flat buffer with ``len(lanes)`` numbers for each node that is in a hyperedge. It holds
``u = right * b``, so that a hop needs no factor per membership:

    next u = gain * (pending + H diag(hop * edge) H^T u),        gain = left * right

`pending` starts as every other term of the step, divided by the gain, and `exchange` adds the
messages to it. Several threads may share a hop, each with its own copy of `pending`.

Nothing here checks bounds. Unsigned indices spare Numba's test for negative ones.
"""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from tfhnn.jit import kernel
from tfhnn.vectors import add, is_zero, load, prefetch, scale, store, zero

Array = NDArray[Any]
Lanes = tuple[int, ...]

AHEAD = 32  # rows to prefetch ahead; the index arrays are padded by as many
RUN = 256  # a long sum is made of runs, or float32 would lose digits on huge hyperedges


@kernel
def merge_copies(offsets: Array, members: Array, edge: Array, table: Array) -> None:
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
def renumber(
    offsets: Array, members: Array, order: Array, slots: Array, nodes: Array, out: Array
) -> int:
    """Copy the hyperedges in `order`, numbering their nodes as they are met, and count those.

    `slots` starts at -1 and receives each node's number. `nodes` receives the reverse mapping.
    """
    filled = count = 0
    for edge in order:
        for j in range(offsets[edge], offsets[edge + 1]):
            node = unsigned(members[unsigned(j)])
            new = slots[node] < 0
            nodes[unsigned(count)] = node  # kept only if new: a branch here is unpredictable
            slots[node] = out[unsigned(filled)] = count if new else slots[node]
            count += new
            filled += 1
    return count


@kernel
def exchange(
    offsets: Array,
    members: Array,
    member_weights: Array | None,
    edge: Array,
    hop: float,
    current: Array,
    pending: Array,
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
def advance(
    first: int,
    last: int,
    scalings: Array,
    step: Array,
    source: Array,
    previous: Array,
    current: Array,
    pending: Array,
    lanes: Lanes,
) -> None:
    """Finish one step into `current`, which may be `previous` or `source`, and start `step`."""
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
def read(
    first: int,
    last: int,
    scalings: Array,
    nodes: Array,
    X: Array,
    column: int,
    count: int,
    schedule: Array,
    source: Array,
    pending: Array,
    lanes: Lanes,
) -> bool:
    """Fill a tile from `count` columns of X, start the first hop, and say if all were finite."""
    start, hop, same, fresh = schedule[0, 3], schedule[1, 0], schedule[1, 1], schedule[1, 3]
    width, stride = len(lanes), pending.shape[1]
    probe = zero(source, lanes)
    for i in range(first, last):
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
        store(pending, at, scale(((hop * own + same) * start + fresh) / left, row))
        for copy in range(1, len(pending)):
            store(pending, copy * stride + at, zero(source, lanes))
    return is_zero(probe)


@kernel
def keep(nodes: Array, X: Array, out: Array) -> bool:
    """Copy the rows of isolated nodes, and say if all were finite."""
    finite = True
    for node in nodes:
        for k in range(X.shape[1]):
            out[unsigned(node), unsigned(k)] = value = X[unsigned(node), unsigned(k)]
            finite &= abs(value) < np.inf
    return finite


@kernel
def write(
    first: int,
    last: int,
    scalings: Array,
    nodes: Array,
    out: Array,
    column: int,
    count: int,
    pending: Array,
    lanes: Lanes,
) -> None:
    """Finish the last step, into `count` columns of `out`."""
    width, stride = len(lanes), pending.shape[1]
    for i in range(first, last):
        at, node = i * width, np.int64(nodes[i])
        prefetch(out, nodes[i + AHEAD] * out.shape[1] + column, lanes)
        row = load(pending, at, lanes)
        for copy in range(1, len(pending)):
            row = add(row, load(pending, copy * stride + at, lanes))
        row = scale(scalings[0, i], row)
        if count == width:
            store(out, node * out.shape[1] + column, row)
        else:
            store(pending, at, row)
            for k in range(count):
                out[unsigned(node), unsigned(column + k)] = pending[0, unsigned(at + k)]
