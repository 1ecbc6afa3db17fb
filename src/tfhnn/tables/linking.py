"""Choosing how each related table is reached from the main one."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from tfhnn import thresholds
from tfhnn.exceptions import DataWarning, InputError
from tfhnn.io.options import Names
from tfhnn.preprocessing.labels import Known
from tfhnn.tables import joins
from tfhnn.tables.joins import Frames, naming
from tfhnn.tables.keys import Kind
from tfhnn.tables.leaks import as_labels_of, without_labels
from tfhnn.tables.related import Link, Related
from tfhnn.tables.rows import Rows, Schema, followed
from tfhnn.tables.source import Source

UNREACHED = "no column of ids leads to it within two hops. Add the shared one to the groups"


class Main(NamedTuple):
    """The main table, with a sample of its labels, and all tables' kinds of groups and times."""

    frame: pl.DataFrame
    schema: Schema
    rows: Rows
    kinds: Sequence[Kind]
    times: Sequence[str]
    labels: Known
    delay: float

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(sum(self.kinds, ())))


def link(main: Main, frames: Frames, separator: Names) -> Related:
    """Whatever is dated after the main table's last row has no say in the settings."""
    schemas, tables, unused, until = {}, {}, {}, main.rows.times.max()
    for name, frame in frames.items():
        with naming(name):
            if not any(key in frame for key in main.keys):
                unused[name] = UNREACHED
            elif schema := _schema(frame, main, separator):
                schemas[name], tables[name] = schema, schema.read(frame)
            else:
                unused[name] = "it has no row that is as early as those to learn from"
    parents = {name: _parents(name, schemas, tables, main.schema.key_names) for name in schemas}
    related = Related(schemas, parents, {}, (), unused)
    joined = {name: related.joined(name, tables) for name in schemas}
    routes = _routes(joined, main.schema.key_names, main.keys)
    given = {name: (frames[name], rows) for name, rows in tables.items()}
    sources = {}
    for name, rows in joined.items():
        clocks = (schemas[table].time for table in (name, *(p.table for p in parents[name])))
        time, far = next(filter(None, clocks), None), [k for way in routes for k in way.brings]
        with naming(name):
            others = [pair for other, pair in given.items() if other != name]
            joins.check_overlap(given[name], [(main.frame, main.rows), *others])
            if main.schema.time and not time:
                joins.check_undated(*given[name], main.rows, main.schema.time)
                # Its other rows for an id that is two hops away may belong to the future.
                far = [key for key in far if key in rows.keys and rows.is_unique(key)]
        usable = {*main.schema.key_names, *far} & {*rows.keys.columns}
        sources[name] = Source.fit(time, rows, [k for k in main.kinds if {*k} <= usable], until)
    used = {name for name, source in sources.items() if source.kinds}
    used |= {parent.table for name in used for parent in parents[name]}
    unused |= {name: UNREACHED for name in sources if name not in used}
    for name, why in unused.items():
        if not used:
            raise InputError(f"the related table {name!r} cannot be used: {why}")
        warnings.warn(f"the related table {name!r} is not used: {why}", DataWarning, stacklevel=5)
    return replace(related, sources=sources, routes=routes, unused=unused)


def _schema(frame: pl.DataFrame, main: Main, separator: Names) -> Schema | None:
    time = next((name for name in main.times if name in frame), None)
    schema = Schema.fit(frame, time, [], separator)
    if main.schema.time and schema.time:
        replace(main.schema.time, name=schema.time.name).check_like(schema.time.sort, "there")
    if (past := frame.filter(schema.times(frame) <= main.rows.times.max())).is_empty():
        return None
    names = [name for name in main.keys if name in frame]
    keys = {key.name: key for key in Schema.fit(past, None, names, separator).keys}
    for ours in (key for key in main.schema.keys if key.name in keys):
        ours.check_like(keys[ours.name].sort, "there")
    schema = replace(schema, keys=tuple(keys.values()))
    rest = past.drop(*names, time or [])
    if main.delay or not time:  # the labels would be heard here before they are known
        known = as_labels_of(schema.read(past), main.rows, main.labels, bool(time))
        rest, _ = without_labels(rest, known)
    return replace(schema, followed=followed(rest, thresholds.FOLLOWED_CATEGORIES))


def _parents(
    name: str, schemas: dict[str, Schema], tables: dict[str, Rows], near: Sequence[str]
) -> tuple[Link, ...]:
    """The tables with one row for each of its ids, where the main table lacks those ids."""
    own, rows = schemas[name], tables[name]
    links, keys = [], set(own.key_names)
    # A row with no dated parent is never heard, which is a loss only if it could be heard alone.
    stands_alone = own.time and keys & {*near}
    for key in own.key_names:
        if key in near or rows.is_unique(key) or rows.keys[key].dtype == pl.List:
            continue
        for other, theirs in schemas.items():
            usable = key in theirs.key_names and not (stands_alone and theirs.time)
            if usable and tables[other].is_unique(key):
                brings = tuple(found for found in theirs.key_names if found not in keys)
                links.append(Link(key, other, brings))
                keys |= {*brings}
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
