"""All that a table model remembers, and the named features that a row gets from it.

With no time, the rows are put in a random order and each hears the labels before it, as in
CatBoost. No label can then reach its own row, even through the total of its group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._runtime.memory import row_blocks
from tfhnn._runtime.threads import threaded_map, threads_for
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.model_selection.folds import Labels
from tfhnn.persistence.state import stored
from tfhnn.tables.keys import Kind, title
from tfhnn.tables.related import Related
from tfhnn.tables.rows import Rows, Schema
from tfhnn.tables.source import Query, Source, arrived
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial

SMOOTHING = 3.0  # rows' worth of the prior in a mean of labels
RARE = 0.1


class Block(NamedTuple):
    """Named columns. `labels` says whether they are mean labels."""

    names: list[str]
    values: np.ndarray
    labels: bool = False


@stored("history", "schema", "own", "related", "n_named", "delay", "title", "outputs", "prior")
@dataclass(frozen=True)
class History:
    """The values of `own` are the followed columns, a 1 where there is a label, and the label.

    Its kinds after the first `n_named` were found. `title` names the labels, if there are any, and
    `outputs` their columns.
    """

    schema: Schema
    own: Source
    related: Related
    n_named: int
    delay: float
    title: str | None
    outputs: tuple[str, ...]
    prior: Dense

    def read(self, frame: pl.DataFrame) -> Rows:
        """New rows. With no time, they come after all others."""
        rows = self.schema.read(frame)
        rows = rows if self.schema.time else replace(rows, times=np.full(len(rows), np.inf))
        return self.related.routed(rows)

    def updated(self, frame: pl.DataFrame, labels: Labels) -> "History":
        """With these rows. A dated one that is here already counts once, with its latest label."""
        old, new = self.own.rows, self.read(frame).beside(label_values(labels, frame.height))
        labelled, unlabelled = new[labels.rows], new.without(labels.rows)
        if self.schema.time is None:
            rows = old + (labelled if self.title else new)
            return replace(
                self, own=self.own.holding(replace(rows, times=np.arange(len(rows) + 0.0)))
            )
        first = int(self.own.before(new.times.min(initial=np.inf, keepdims=True))[0])
        recent, width = old[first:], self.schema.followed.width or 0
        unmatched = labelled.without(self._found(labelled, recent, width))
        recent = recent.without(self._found(recent, labelled, width))
        # A row that awaits its label may have had its numbers corrected meanwhile.
        awaiting = np.flatnonzero(recent.values[:, [width]].toarray() == 0)
        recent = recent.without(awaiting[self._found(recent[awaiting], unmatched, 0)])
        unlabelled = unlabelled.without(self._found(unlabelled, recent, width))
        return replace(self, own=self.own.holding(old[:first] + recent + labelled + unlabelled))

    def _found(self, rows: Rows, among: Rows, width: int) -> Indices:
        """By time, the main table's own ids, and the first `width` values."""
        ids = self.schema.key_names
        ours, theirs = (Rows(r.times, r.keys[ids], r.values[:, :width]) for r in (rows, among))
        return ours.found_in(theirs)

    def describe(self, rows: Rows, as_of: Doubles, among: bool = False) -> Iterator[Block]:
        """`rows` hear the main table as it was at the times `as_of`.

        They are `among` its own rows, or new.
        """
        own, seen = self.own, self.own.before(as_of)
        labelled = np.minimum(seen, arrived(own.rows.times, rows.times, self.delay))
        with threaded_map(threads_for(200 * len(rows) * len(own.kinds))) as spread:
            asked = spread(partial(own.asked, asking=rows), own.kinds)
            queries, named = dict(zip(own.kinds, asked, strict=True)), own.kinds[: self.n_named]
            jobs = [self._labels(kind, queries[kind], labelled) for kind in queries if self.title]
            jobs += [self._own_columns(kind, queries[kind], seen) for kind in named]
            jobs += [] if own.time else [self._sizes(queries, rows, among)]
            for name, source in self.related.sources.items():
                jobs += [self._from_related(name, kind, rows) for kind in source.kinds]
            yield from chain.from_iterable(spread(list, jobs))

    def _labels(self, kind: Kind, query: Query, labelled: Indices) -> Iterator[Block]:
        first, named = self.schema.followed.width or 0, kind in self.own.kinds[: self.n_named]
        for life, sums, left in query.decays(query.hear(labelled)):
            weights, totals = np.hsplit(sums[:, first:-1] * left, [1])
            over = title(kind) + _ending(query, life)
            names = [f"mean of {name} over {over}" for name in self.outputs]
            yield Block(names, query.mean(totals, weights, self.prior, SMOOTHING), True)
        # Of a rare class, a few rows tell next to nothing.
        if (
            named
            and len(self.prior) == 1
            and 0 < (rate := min(self.prior[0], 1 - self.prior[0])) < RARE
        ):
            yield Block(
                [f"cautious {names[0]}"], query.mean(totals, weights, self.prior, 1 / rate), True
            )

    def _own_columns(self, kind: Kind, query: Query, seen: Indices) -> Iterator[Block]:
        if len(kind) == 1:
            yield Block([f"number of ids in {title(kind)}"], query.counts)
        if (names := self.schema.followed.names or ()) or self.own.time:
            yield from _columns(query, seen, title(kind), "rows", names, bool(self.own.time))

    def _sizes(self, queries: dict[Kind, Query], rows: Rows, among: bool) -> Iterator[Block]:
        """With no time. The size of a group gives no label away, so all its other rows count."""
        inside, logs = np.full(len(rows), among, np.float32), {}
        if among and self.title:
            inside = rows.values[:, [self.schema.followed.width]].toarray()[:, 0]
        for kind, query in queries.items():
            others = query.timeline.groups.sizes(query.groups) - inside[query.rows]
            logs[kind] = query.average(np.log1p(others, dtype=np.float32)[:, None])
            yield Block([f"number of rows over {title(kind)}"], logs[kind])
            if parts := [(name,) for name in kind if len(kind) > 1 and (name,) in logs]:
                finest = max(parts, key=lambda part: len(queries[part].timeline.groups.keys))
                name = f"share of {title(kind)} in the rows over {title(finest)}"
                yield Block([name], logs[kind] - logs[finest])

    def _from_related(self, name: str, kind: Kind, rows: Rows) -> Iterator[Block]:
        source = self.related.sources[name]
        query, seen = source.asked(kind, rows), source.visible(rows)
        yield from _columns(query, seen, title(kind), name, self.related.names(name), True)


def label_values(labels: Labels, n_rows: int) -> sp.csr_array:
    """For each row, a 1 if it has a label, and the encoded label."""
    target, outputs = labels.target, outputs_of(labels.target)
    parts = [labels[part] for part in row_blocks(len(labels), target.width)] or [labels]
    ones = (np.c_[np.ones(len(part), np.float32), part.encoded[:, outputs]] for part in parts)
    values = sp.vstack([sp.csr_array(part) for part in ones], format="csr")
    starts = np.zeros(n_rows + 1, values.indptr.dtype)
    starts[labels.rows + 1] = np.diff(values.indptr)
    return sp.csr_array(
        (values.data, values.indices, starts.cumsum(out=starts)), (n_rows, values.shape[1])
    )


def outputs_of(target: Target) -> slice:
    """Of two classes, the second says it all."""
    return slice(isinstance(target.family, Multinomial) and target.width == 2, None)


def _columns(
    query: Query, seen: Indices, kind: str, table: str, names: Sequence[str], counted: bool
) -> Iterator[Block]:
    """How many rows were heard, how long ago, and the means of their columns."""
    heard, source, width = query.hear(seen), query.source, len(names)
    if source.time:
        span = source.span + (source.span == 0)
        ages = np.log(np.minimum(heard.ages / span, 2))[:, None] - np.log(2)
        yield Block([f"time since the last of {table} over {kind}"], query.average(ages))
    for life, sums, left in query.decays(heard):
        over = kind + _ending(query, life)
        if counted:
            yield Block(
                [f"number of {table} over {over}"], np.log1p(query.total(sums[:, -1:] * left))
            )
        means = query.mean(sums[:, :width], sums[:, -1:], source.means[:width], 1e-6)
        yield Block([f"mean of {name} over {over}" for name in names], means)


def _ending(query: Query, half_life: float) -> str:
    time = query.source.time
    return f", {time.spell(half_life)}" if time and half_life < np.inf else ""
