"""One table as a source of messages: what its earlier rows say to a row that shares an id."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from tfhnn._runtime.threads import threaded_map, threads_for
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.persistence.state import stored
from tfhnn.propagation.timeline import Groups, Timeline
from tfhnn.tables.keys import Kind, memberships
from tfhnn.tables.rows import Rows
from tfhnn.tables.times import DAY, LOCAL, TimeColumn

NO_DECAY = np.array([np.inf])


@stored("source", "time", "rows", "means", "span", "by_day", "kinds", "timelines")
@dataclass(frozen=True)
class Source:
    """`rows` are in order of time. Their `means` and `span` stay as the fit found them."""

    time: TimeColumn | None
    rows: Rows
    means: Dense
    span: float
    by_day: bool  # whether its dates have no clock
    kinds: tuple[Kind, ...]
    timelines: tuple[Timeline, ...]

    def __post_init__(self) -> None:
        for timeline in self.timelines:
            timeline.check(self.rows.times, self.rows.values)

    @classmethod
    def fit(
        cls,
        time: TimeColumn | None,
        rows: Rows,
        kinds: Sequence[Kind],
        until: float,
        delay: float = 0.0,
    ) -> Self:
        """The rows up to the time `until` choose the half-lives."""
        count = max(int(np.searchsorted(rows.times, until, "right")), 1)
        means = rows.values.T @ (np.arange(len(rows)) < count).astype(float) / count
        span = float(rows.times[count - 1] - rows.times[0]) if time else 0.0
        by_day = bool(time and time.sort == LOCAL and not (rows.times[:count] % DAY).any())

        def timeline(kind: Kind) -> Timeline:
            groups, half_lives = Groups.of(memberships(rows.keys, kind)), NO_DECAY
            if time and (gap := _usual_gap(groups, rows.times, count)):
                half_lives = time.half_lives(max(gap, delay / 4, span / 2000), span)
            return Timeline.of(groups, half_lives, rows.times, rows.values)

        with threaded_map(threads_for(100 * len(rows) * len(kinds))) as spread:
            timelines = tuple(spread(timeline, kinds))
        return cls(time, rows, means.astype(np.float32), span, by_day, tuple(kinds), timelines)

    def holding(self, rows: Rows) -> "Source":
        """With the same settings, and other rows."""
        rows = rows.in_order()
        groups = (Groups.of(memberships(rows.keys, kind)) for kind in self.kinds)
        pairs = zip(groups, (old.half_lives for old in self.timelines), strict=True)
        timelines = tuple(Timeline.of(*pair, rows.times, rows.values) for pair in pairs)
        return Source(self.time, rows, self.means, self.span, self.by_day, self.kinds, timelines)

    @property
    def by_kind(self) -> Mapping[Kind, Timeline]:
        return dict(zip(self.kinds, self.timelines, strict=True))

    def before(self, times: Doubles) -> Indices:
        """How many rows are dated strictly before each time."""
        return np.searchsorted(self.rows.times, times)

    def visible(self, asking: Rows) -> Indices:
        """`before`. Undated rows were always known, and a day with no clock lasts to its end."""
        if not self.time:
            return np.full(len(asking), len(self.rows))
        return self.before(asking.times // DAY * DAY if self.by_day else asking.times)

    def asked(self, kind: Kind, asking: Rows) -> "Query":
        timeline, (rows, keys) = self.by_kind[kind], memberships(asking.keys, kind)
        return Query(self, timeline, asking.times, rows, timeline.groups.find(keys))


class Heard(NamedTuple):
    """For each membership: `Timeline.sums`, and how long before the asking row they end."""

    sums: Dense
    ages: Doubles


@dataclass(frozen=True)
class Query:
    """Rows at `times`, and their memberships: the row ``rows[i]`` is in the group ``groups[i]``."""

    source: Source
    timeline: Timeline
    times: Doubles
    rows: Indices
    groups: Indices

    def hear(self, visible: Indices) -> Heard:
        """From the first `visible` rows of the source, which is a number for each asking row."""
        past, index = self.source.rows, self.timeline.groups
        starts, stops = index.spans(self.groups, visible[self.rows])
        ages, some = np.full(len(stops), np.inf), stops > starts
        if self.source.time:
            ages[some] = self.times[self.rows[some]] - past.times[index.rows[stops[some] - 1]]
        return Heard(self.timeline.sums(starts, stops, past.times, past.values), ages)

    def latest(self, visible: Indices, most: int) -> tuple[Indices, Indices]:
        """Pairs of an asking row and one of the `most` last rows of a group of it."""
        starts, stops = self.timeline.groups.spans(self.groups, visible[self.rows])
        counts = np.minimum(stops - starts, most)
        places = np.arange(counts.sum()) + np.repeat(stops - np.cumsum(counts), counts)
        return np.repeat(self.rows, counts), self.timeline.groups.rows[places]

    def decays(self, heard: Heard) -> Iterator[tuple[float, Dense, Dense]]:
        """Each half-life, its sums, and what is left of those at the time of the asking row."""
        for life, sums in zip(self.timeline.half_lives, heard.sums.swapaxes(0, 1), strict=True):
            left = np.exp2(-heard.ages / life) if life < np.inf else np.ones(len(sums))
            yield life, sums, left.astype(np.float32)[:, None]

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each asking row's memberships."""
        return self._owners @ values

    def average(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / np.maximum(self.counts, 1)

    def mean(self, sums: Dense, weights: Dense, prior: Dense, smoothing: float) -> Dense:
        """Shrunk towards `prior`. Of a row's several groups, no huge one drowns the others."""
        trust = 1 / (weights + np.float32(smoothing))
        evidence, weight = self.total((sums - weights * prior) * trust), self.total(weights * trust)
        doubt = self.average(smoothing * trust) + (self.counts == 0)
        return prior + evidence / (weight + doubt)

    @cached_property
    def counts(self) -> Dense:
        """The number of each asking row's groups."""
        return np.diff(self._owners.indptr).astype(np.float32)[:, None]

    @cached_property
    def _owners(self) -> sp.csr_array:
        count = len(self.rows)
        starts = np.r_[0, np.cumsum(np.bincount(self.rows, minlength=len(self.times)))]
        entries = np.ones(count, np.float32), np.arange(count), starts
        return sp.csr_array(entries, (len(self.times), count))


def arrived(past: Doubles, times: Doubles, delay: float) -> Indices:
    """How many of the `past` times, which ascend, have their labels in by each of `times`."""
    return np.searchsorted(past, times - delay, "right" if delay else "left")


def _usual_gap(groups: Groups, times: Doubles, count: int) -> float:
    """The median time between a group's successive moments, among the first `count` rows."""
    rows = groups.rows[: 2**20]
    gaps = np.diff(times[rows], prepend=np.inf)
    gaps[groups.offsets[groups.offsets < len(rows)]] = 0
    gaps = gaps[(gaps > 0) & (rows < count)]
    return float(np.median(gaps)) if len(gaps) else 0.0
