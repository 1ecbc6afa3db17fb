"""The named features that a row gets from the history."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from tfhnn._runtime.threads import threaded_map, threads_for
from tfhnn._typing import Doubles, Indices
from tfhnn.tables.history import History
from tfhnn.tables.keys import Kind, title
from tfhnn.tables.rows import Rows
from tfhnn.tables.source import Query, arrived

SMOOTHING = 3.0  # rows' worth of the prior in a mean of labels
RARE = 0.1  # of a class with a smaller share, so few rows tell next to nothing


class Block(NamedTuple):
    """Named columns: mean labels, means or sums of columns, or any others.

    `source` names the columns of ids, or the related table, that they come by.
    """

    names: list[str]
    values: np.ndarray
    role: Literal["labels", "means", "sums", "other"] = "other"
    source: Kind = ()


def describe(history: History, rows: Rows, as_of: Doubles, among: bool = False) -> Iterator[Block]:
    """`rows` hear the main table as it was at `as_of`. They are `among` its rows, or new."""
    own, seen = history.own, history.own.before(as_of)
    labelled = np.minimum(seen, arrived(own.rows.times, rows.times, history.delay))
    with threaded_map(threads_for(200 * len(rows) * len(own.kinds))) as spread:
        asked = spread(partial(own.asked, asking=rows), own.kinds)
        queries = dict(zip(own.kinds, asked, strict=True))
        # Each job is a generator, whose work is done by the thread that lists it.
        jobs = []
        for kind in own.kinds if history.title else ():
            jobs.append(_by(kind, _labels(history, kind, queries[kind], labelled)))
        for kind in history.named:
            jobs.append(_by(kind, _own_columns(history, kind, queries[kind], seen, rows)))
        jobs += [] if own.time else [_sizes(history, queries, rows, among)]
        for table, source in history.related.sources.items():
            names, visible = history.related.names(table), source.visible(rows)
            for kind in source.kinds:
                blocks = _columns(source.asked(kind, rows), visible, title(kind), table, names)
                jobs.append(_by((f"the table {table}",), blocks))
        yield from chain.from_iterable(spread(list, jobs))


def _by(source: Kind, blocks: Iterator[Block]) -> Iterator[Block]:
    return (block._replace(source=source) for block in blocks)


def _labels(history: History, kind: Kind, query: Query, labelled: Indices) -> Iterator[Block]:
    prior = history.prior
    for life, sums, left in query.decays(query.hear(labelled)):
        weights, totals = np.hsplit(sums[:, history.schema.n_followed : -1] * left, [1])
        over = title(kind) + _ending(query, life)
        names = [f"mean of {name} over {over}" for name in history.outputs]
        yield Block(names, query.mean(totals, weights, prior, SMOOTHING), "labels")
    rate = min(prior[0], 1 - prior[0])
    if kind in history.named and len(prior) == 1 and 0 < rate < RARE:
        yield Block(
            [f"cautious {names[0]}"], query.mean(totals, weights, prior, 1 / rate), "labels"
        )


def _own_columns(
    history: History, kind: Kind, query: Query, seen: Indices, rows: Rows
) -> Iterator[Block]:
    if len(kind) == 1:
        yield Block([f"number of ids in {title(kind)}"], query.counts)
    if (names := history.schema.followed.names or ()) or history.own.time:
        blocks = list(_columns(query, seen, title(kind), "rows", names, bool(history.own.time)))
        yield from blocks
        # About the log of the ratio, which trees cannot form. It is defined for any sign.
        means, width = next(b.values for b in reversed(blocks) if b.role == "means"), len(names)
        unit = 0.01 * np.abs(history.own.means[:width]) + 1e-9
        ratios = np.arcsinh(rows.values[:, :width].toarray() / unit) - np.arcsinh(means / unit)
        yield Block([f"{name} against its mean over {title(kind)}" for name in names], ratios)


def _sizes(
    history: History, queries: dict[Kind, Query], rows: Rows, among: bool
) -> Iterator[Block]:
    """With no time. The size of a group gives no label away, so all its other rows count."""
    inside = (
        history.schema.has_label(rows) if among and history.title else np.full(len(rows), among)
    )
    logs = {}
    for kind, query in queries.items():
        others = query.timeline.groups.sizes(query.groups) - inside[query.rows]
        logs[kind] = query.average(np.log1p(others, dtype=np.float32)[:, None])
        yield Block([f"number of rows over {title(kind)}"], logs[kind], source=kind)
        if parts := [(name,) for name in kind if len(kind) > 1 and (name,) in logs]:
            finest = max(parts, key=lambda part: len(queries[part].timeline.groups.keys))
            name = f"share of {title(kind)} in the rows over {title(finest)}"
            yield Block([name], logs[kind] - logs[finest], source=kind)


def _columns(
    query: Query, seen: Indices, kind: str, table: str, names: Sequence[str], counted: bool = True
) -> Iterator[Block]:
    """How long ago the last row was heard, how many were, and their columns' means and sums."""
    heard, source, width = query.hear(seen), query.source, len(names)
    if source.time:
        ages = np.log(np.minimum(heard.ages / (2 * source.span or 1), 1))[:, None]
        yield Block([f"time since the last of {table} over {kind}"], query.average(ages))
    for life, sums, left in query.decays(heard):
        over, columns, weights = kind + _ending(query, life), sums[:, :width], sums[:, -1:]
        means = query.mean(columns, weights, source.means[:width], 1e-6)
        yield Block([f"mean of {name} over {over}" for name in names], means, "means")
        if counted:
            yield Block([f"number of {table} over {over}"], np.log1p(query.total(weights * left)))
            totals = query.total(columns * left)
            yield Block([f"sum of {name} over {over}" for name in names], totals, "sums")


def _ending(query: Query, half_life: float) -> str:
    time = query.source.time
    return f", {time.spell(half_life)}" if time and half_life < np.inf else ""
