"""Related tables as sources of messages, up to two hops from the main one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn.exceptions import DataWarning, InputError, examples
from tfhnn.io.options import Names
from tfhnn.persistence.state import stored
from tfhnn.propagation.timeline import Groups
from tfhnn.tables import joins
from tfhnn.tables.joins import Frames, naming
from tfhnn.tables.keys import Kind, as_lists, memberships
from tfhnn.tables.rows import Rows, Schema, followed
from tfhnn.tables.source import Source

NEVER = 1e300  # the time of a row whose dated parent is absent


@stored("link", "key", "table", "brings")
@dataclass(frozen=True)
class Link:
    """Through its `key`, a row finds rows of `table`, and takes the ids `brings` from them."""

    key: str
    table: str
    brings: tuple[str, ...]


@stored("related", "schemas", "parents", "sources", "routes", "unused")
@dataclass(frozen=True)
class Related:
    """A source is a table, with the ids, columns and perhaps the times of its `parents` joined.

    `routes` give the main table the ids that it lacks, such as a driver's last team.
    """

    schemas: dict[str, Schema]
    parents: dict[str, tuple[Link, ...]]
    sources: dict[str, Source]
    routes: tuple[Link, ...]
    unused: tuple[str, ...]  # the tables that had no row early enough to learn from

    @classmethod
    def fit(
        cls,
        frames: Frames,
        kinds: Sequence[Kind],
        times: Sequence[str],
        main: tuple[pl.DataFrame, Schema, Rows],
        separator: Names,
    ) -> Self:
        """Whatever is dated after the main table's last row has no say in the settings."""
        main_frame, main_schema, main_rows = main
        until, keys = main_rows.times.max(), list(dict.fromkeys(sum(kinds, ())))
        schemas, tables = {}, {}
        for name, frame in frames.items():
            with naming(name):
                if schema := _schema(frame, keys, times, main_schema, until, separator):
                    schemas[name], tables[name] = schema, schema.read(frame)
        unused = tuple(name for name in frames if name not in schemas)
        parents = {name: _parents(name, schemas, tables, main_schema) for name in schemas}
        self = cls(schemas, parents, {}, (), unused)
        joined = {name: self._joined(name, tables) for name in schemas}
        routes = _routes(joined, main_schema.key_names, keys)
        near = {*main_schema.key_names, *(link.key for link in routes)}
        far = {key for link in routes for key in link.brings}
        sources = {}
        for name, rows in joined.items():
            clocks = (schemas[table].time for table in (name, *(p.table for p in parents[name])))
            time, usable = next(filter(None, clocks), None), near | far
            with naming(name):
                for key in schemas[name].key_names:
                    pairs = [(frames[n], tables[n]) for n in dict.fromkeys([name, *schemas])]
                    pairs.insert(1, (main_frame, main_rows))
                    joins.check_overlap(key, [pair for pair in pairs if key in pair[1].keys])
                if main_schema.time and not time:
                    joins.check_undated(frames[name], tables[name], main_rows, main_schema.time)
                    # Its other rows for an id that is two hops away may belong to the future.
                    usable = near | {key for key in far if key in rows.keys and rows.is_unique(key)}
                heard = [kind for kind in kinds if {*kind} <= usable & {*rows.keys.columns}]
                if not heard and all(p.table != name for links in parents.values() for p in links):
                    raise InputError(
                        f"no column of ids leads to it within two hops. It has "
                        f"{examples(frames[name].columns, 8)}. Add the shared one to the groups"
                    )
            sources[name] = Source.fit(time, rows, heard, until)
        return replace(self, sources=sources, routes=routes)

    def given(self, frames: Frames) -> "Related":
        """With these in place of the tables of the same names, or after them if they follow."""
        frames = {name: frame for name, frame in frames.items() if name not in self.unused}
        if unknown := frames.keys() - self.schemas.keys():
            known = f"Choose from {examples(self.schemas, 9)}" if self.schemas else "Fit again"
            raise InputError(f"the fit had no related table {examples(sorted(unknown))}. {known}")
        if not frames:
            return self
        tables = {name: self._unjoined(name) for name in self.schemas}
        for name, frame in frames.items():
            with naming(name):
                schema = self.schemas[name]
                rows = schema.read(joins.respelled(name, frame, schema.key_names))
            tables[name] = _following(name, tables[name], rows) if schema.time else rows
        sources = dict(self.sources)
        for name, links in self.parents.items():
            if frames.keys() & {name, *(link.table for link in links)}:
                sources[name] = sources[name].holding(self._joined(name, tables))
        return replace(self, sources=sources)

    def routed(self, rows: Rows) -> Rows:
        """With the ids of the second hop: those of the last earlier row, or of all undated ones."""
        for link in self.routes:
            source = self.sources[link.table]
            most = 1 if source.time else thresholds.LINKED_ROWS
            asking, found = source.asked((link.key,), rows).latest(source.visible(rows), most)
            ids = (source.rows.keys[name].gather(found) for name in link.brings)
            rows = replace(
                rows, keys=rows.keys.hstack([as_lists(asking, i, len(rows)) for i in ids])
            )
        return rows

    def names(self, table: str) -> list[str]:
        """Of a source's values."""
        tables = table, *(link.table for link in self.parents[table])
        return [f"{t}.{name}" for t in tables for name in self.schemas[t].followed.names or ()]

    def _joined(self, name: str, tables: dict[str, Rows]) -> Rows:
        rows = tables[name]
        for link in self.parents[name]:
            parent, ours = tables[link.table], memberships(rows.keys, (link.key,))
            groups = Groups.of(memberships(parent.keys, (link.key,)))
            places = np.full(len(rows), len(parent))  # one past its last row stands for none
            places[ours.rows] = np.r_[groups.rows[groups.offsets[:-1]], len(parent)][
                groups.find(ours.keys)
            ]
            ids = [parent.keys[key].extend_constant(None, 1).gather(places) for key in link.brings]
            usual = parent.values.sum(0)[None] / np.float32(max(len(parent), 1))
            values = sp.vstack([parent.values, sp.csr_array(usual)], format="csr")[places]
            times = np.r_[parent.times, NEVER][places] if self.schemas[link.table].time else -np.inf
            rows = Rows(np.maximum(rows.times, times), rows.keys.hstack(ids), rows.values).beside(
                values
            )
        return rows.in_order()

    def _unjoined(self, name: str) -> Rows:
        schema, rows = self.schemas[name], self.sources[name].rows
        times = rows.times if schema.time else np.full(len(rows), -np.inf)
        return Rows(times, rows.keys[schema.key_names], rows.values[:, : schema.followed.width])


def _schema(
    frame: pl.DataFrame,
    keys: Sequence[str],
    times: Sequence[str],
    main: Schema,
    until: float,
    separator: Names,
) -> Schema | None:
    time = next((name for name in times if name in frame), None)
    schema = Schema.fit(frame, time, [], separator)
    if main.time and schema.time:
        replace(main.time, name=schema.time.name).check_like(schema.time.sort, "there")
    if (past := frame.filter(schema.times(frame) <= until)).is_empty():
        return None
    keys = [key for key in keys if key in frame]
    schema = replace(schema, keys=Schema.fit(past, None, keys, separator).keys)
    for ours, theirs in ((a, b) for a in main.keys for b in schema.keys if a.name == b.name):
        ours.check_like(theirs.sort, "there")
    rest = past.drop(*keys, time or "\0", strict=False)
    return replace(schema, followed=followed(rest, thresholds.FOLLOWED_CATEGORIES))


def _parents(
    name: str, schemas: dict[str, Schema], tables: dict[str, Rows], main: Schema
) -> tuple[Link, ...]:
    """The tables with one row for each of its ids, if the main table cannot reach them so."""
    links, keys = [], set(schemas[name].key_names)
    for key in schemas[name].key_names:
        if (
            key in main.key_names
            or tables[name].is_unique(key)
            or tables[name].keys[key].dtype == pl.List
        ):
            continue
        for other, schema in schemas.items():
            both_dated = schema.time and schemas[name].time
            if key in schema.key_names and not both_dated and tables[other].is_unique(key):
                links.append(Link(key, other, tuple(k for k in schema.key_names if k not in keys)))
                keys |= {*schema.key_names}
    return tuple(links)


def _routes(tables: dict[str, Rows], near: list[str], keys: list[str]) -> tuple[Link, ...]:
    """Each missing id comes from the longest table that has it, by the most particular id."""
    routes, missing = [], [key for key in keys if key not in near]
    for name, rows in sorted(tables.items(), key=lambda pair: -len(pair[1])):
        ways = [key for key in near if key in rows.keys]
        brings = [key for key in missing if key in rows.keys]
        if ways and brings:
            routes.append(
                Link(max(ways, key=lambda key: rows.keys[key].n_unique()), name, tuple(brings))
            )
            missing = [key for key in missing if key not in brings]
    return tuple(routes)


def _following(name: str, old: Rows, new: Rows) -> Rows:
    """The new rows alone, unless they start where the old ones end."""
    if not (len(old) and len(new)):
        return new
    if new.times.min() >= old.times[-1] > old.times[0]:
        return old + new.without(new.found_in(old))
    if lost := np.count_nonzero(old.times < new.times.min()):
        message = (
            f"the related table {name!r} replaces the fit's, {lost:,} of whose rows are earlier than "
            "all of it. To keep those, give either all rows or only those that come after the fit's"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return new
