"""From a table and its labels to a history, and to the features of the rows to learn from."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Indices
from tfhnn.exceptions import InputError
from tfhnn.features.neighbourhood import telling_columns
from tfhnn.io.options import Names
from tfhnn.model_selection.folds import Labels
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.preprocessing.labels import Known
from tfhnn.tables import joins
from tfhnn.tables.guessing import date_columns, likely_groups
from tfhnn.tables.history import History, label_values, outputs_of
from tfhnn.tables.inputs import column_named, kinds_of
from tfhnn.tables.intersections import useful_intersections
from tfhnn.tables.joins import Frames
from tfhnn.tables.keys import Kind
from tfhnn.tables.linking import Main, link
from tfhnn.tables.order import canonical_order
from tfhnn.tables.rows import Rows, Schema, followed
from tfhnn.tables.source import Source
from tfhnn.targets.base import Target


class Roles(NamedTuple):
    """What the user said of the columns. See `TableClassifier`."""

    groups: object
    time: object
    label_delay: object
    list_separator: Names

    @property
    def names(self) -> list[object]:
        """The columns that they mention."""
        given = [self.groups, self.time]
        for _ in range(2):
            given = [
                x
                for one in given
                for x in (one if np.iterable(one) and not isinstance(one, str) else [one])
            ]
        return [name for name in given if name is not None]


@dataclass(frozen=True)
class Prepared:
    """A history, and the main table's rows with its `free` columns and its `labels`.

    The rows are in canonical order, and `order` has each one's position in the user's table.
    `dates` are the columns that could have been the time, where none was named.
    """

    history: History
    rows: Rows
    free: pl.DataFrame
    dates: list[str]
    labels: Labels
    order: Indices


def prepare(
    frame: pl.DataFrame,
    related: Frames,
    labels: Labels,
    known: Known,
    roles: Roles,
    rng: Generator,
) -> Prepared:
    """`known` is a sample of the labels as they were given."""
    title = str(known.title or "label") if len(labels) else None
    related = joins.spelled_alike(frame, dict(sorted(related.items())))
    kinds, times = _columns(frame, related, roles)
    related = {name: table.select(sorted(table.columns)) for name, table in related.items()}
    keys = [name for name in dict.fromkeys(sum(kinds, ())) if name in frame]
    schema = Schema.fit(frame, next(iter(times), None), keys, roles.list_separator)
    delay = _delay(schema, roles.label_delay)
    free = frame.drop(*times[:1], *(kind[0] for kind in kinds if len(kind) == 1), strict=False)
    free, rows = free[sorted(free.columns)] if free.width else free, schema.read(frame)
    order = canonical_order(rows, free, labels)
    if (np.diff(order) < 0).any():
        free, rows, places = free[order] if free.width else free, rows[order], order.argsort()
        labels, known = labels.moved(places), known._replace(rows=places[known.rows])
    if kinds and free.width:
        schema = replace(schema, followed=_telling(free, labels))
        rows = replace(rows, values=schema.values(free))
    if empty := [ids.name for ids in rows.keys if not ids.count()]:
        raise InputError(f"column {empty[0]!r} holds no ids. Leave it out of the groups")
    linked = link(
        Main(frame, schema, rows, kinds, times, known, delay), related, roles.list_separator
    )
    rows = linked.routed(rows).beside(label_values(labels, len(rows)))
    if lacking := [name for name in sum(kinds, ()) if name not in rows.keys]:
        raise InputError(
            f"no related table leads from the main one to the column {lacking[0]!r}. Give one "
            "that has both it and a column of the main table's groups"
        )
    if not times:
        rows = replace(rows, times=rng.permutation(len(rows)).astype(float))
    past = (rows if times or not title else rows[labels.rows]).in_order()
    kinds = [kind for kind in kinds if len(kind) > 1 or not past.is_unique(kind[0])]
    found = useful_intersections(_labelled(past, schema), kinds, delay)
    own = Source.fit(schema.time, past, [*kinds, *found], np.inf, delay)
    target, outputs = labels.target, outputs_of(labels.target)
    legend = title, tuple(output_names(target, title or "")[outputs]), target.prior[outputs]
    dates = [] if times else [name for t in (frame, *related.values()) for name in date_columns(t)]
    history = History(schema, own, linked, len(kinds), delay, *legend)
    return Prepared(history, rows, free, dates, labels, order)


def _columns(frame: pl.DataFrame, related: Frames, roles: Roles) -> tuple[list[Kind], list[str]]:
    """The kinds of groups, and the columns of times. The first of those is the main table's."""
    others = [column for table in related.values() for column in table.columns]
    named = kinds_of(() if roles.time is None else roles.time, frame.columns, others)
    times = sorted((kind[0] for kind in named), key=lambda name: name not in frame)
    if times:
        column_named(times[0], frame.columns)
    groups = sorted(likely_groups(frame.drop(times[:1]))) if roles.groups is None else roles.groups
    kinds = kinds_of(groups, frame.columns, others)
    return kinds + [(n,) for n in joins.shared_ids(frame, related) if (n,) not in kinds], times


def _labelled(past: Rows, schema: Schema) -> Rows:
    """The latest rows with a label, with only that as their values."""
    latest = past[np.flatnonzero(schema.has_label(past))[-thresholds.SEARCH_HISTORY :]]
    return replace(latest, values=latest.values[:, schema.n_followed + 1 :])


def output_names(target: Target, title: str) -> list[str]:
    return (
        [f"{title}={label}" for label in target.classes] if hasattr(target, "classes") else [title]
    )


def _delay(schema: Schema, given: object) -> float:
    if given is not None and schema.time is None:
        raise InputError("a label delay needs a time. Name its column with --time-column or time=")
    return 0.0 if given is None or schema.time is None else schema.time.duration(given)


def _telling(free: pl.DataFrame, labels: Labels) -> FeatureEncoder:
    """The columns of numbers to follow: all, or if they are many, those that go with the labels."""
    some = labels[:: len(labels) // 20_000 + 1]
    sample = free[some.rows] if len(some) else free
    every = followed(sample, 0)
    chosen: Indices = np.arange(every.width or 0)[: thresholds.FOLLOWED_COLUMNS]
    if len(some):
        values = Schema(None, (), every).values(sample).toarray()
        chosen = telling_columns(values, some.encoded, thresholds.FOLLOWED_COLUMNS)
    owners = [column for column in every.columns or () for _ in column.names]
    return FeatureEncoder.of_columns(list(dict.fromkeys(owners[i] for i in chosen)))
