"""Related tables as sources of messages, up to two hops from the main one."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn.exceptions import InputError, examples
from tfhnn.persistence.state import stored
from tfhnn.propagation.timeline import Groups
from tfhnn.tables import joins
from tfhnn.tables.joins import Frames, naming
from tfhnn.tables.keys import as_lists, memberships
from tfhnn.tables.rows import Rows, Schema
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
    unused: dict[str, str]  # tables, each with the reason

    def given(self, frames: Frames) -> "Related":
        """With these merged into the tables of the same names."""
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
            tables[name] = (_merged_by_time if schema.time else _merged_by_id)(tables[name], rows)
        sources = dict(self.sources)
        for name, links in self.parents.items():
            if frames.keys() & {name, *(link.table for link in links)}:
                sources[name] = sources[name].holding(self.joined(name, tables))
        return replace(self, sources=sources)

    def routed(self, rows: Rows) -> Rows:
        """With the ids of the second hop: those of the last earlier row, or of all undated ones."""
        for link in self.routes:
            source = self.sources[link.table]
            most = 1 if source.time else thresholds.LINKED_ROWS
            asking, found = source.asked((link.key,), rows).latest(source.visible(rows), most)
            ids = (source.rows.keys[name].gather(found) for name in link.brings)
            lists = [as_lists(asking, column, len(rows)) for column in ids]
            rows = replace(rows, keys=rows.keys.hstack(lists))
        return rows

    def names(self, table: str) -> list[str]:
        """Of a source's values."""
        endings = {table: ""} | {link.table: f" in {table}" for link in self.parents[table]}
        tables = table, *(link.table for link in self.parents[table])
        own = ((name, self.schemas[name].followed.names or ()) for name in tables)
        return [f"{name}.{column}{endings[name]}" for name, columns in own for column in columns]

    def joined(self, name: str, tables: dict[str, Rows]) -> Rows:
        """Its rows in order of time, with what its parents add."""
        rows = tables[name]
        for link in self.parents[name]:
            parent, ours = tables[link.table], memberships(rows.keys, (link.key,))
            groups = Groups.of(memberships(parent.keys, (link.key,)))
            places = np.full(len(rows), len(parent))  # one past its last row stands for none
            firsts = np.r_[groups.rows[groups.offsets[:-1]], len(parent)]
            places[ours.rows] = firsts[groups.find(ours.keys)]
            ids = [parent.keys[key].extend_constant(None, 1).gather(places) for key in link.brings]
            usual = parent.values.sum(0)[None] / np.float32(max(len(parent), 1))
            values = sp.vstack([parent.values, sp.csr_array(usual)], format="csr")[places]
            times = np.r_[parent.times, NEVER][places] if self.schemas[link.table].time else -np.inf
            rows = Rows(np.maximum(rows.times, times), rows.keys.hstack(ids), rows.values)
            rows = rows.beside(values)
        return rows.canonical()

    def _unjoined(self, name: str) -> Rows:
        schema, rows = self.schemas[name], self.sources[name].rows
        times = rows.times if schema.time else np.full(len(rows), -np.inf)
        return Rows(times, rows.keys[schema.key_names], rows.values[:, : schema.followed.width])


def _merged_by_time(old: Rows, new: Rows) -> Rows:
    """Rows that are in both count once. Old ones go only where `new` is an export of their time."""
    if not (len(old) and len(new)):
        return old + new
    # An export may start within a day, so that day's other rows stay, unless it is the first.
    after = new.times.min() if new.times.min() > old.times[0] else -np.inf
    covered = np.flatnonzero((old.times > after) & (old.times <= new.times.max()))
    again = np.count_nonzero((new.times > after) & (new.times <= old.times[-1]))
    gone = np.setdiff1d(covered, old.found_in(new))
    kept = old.without(gone) if 2 * again > len(covered) else old
    return kept + new.without(new.found_in(old))


def _merged_by_id(old: Rows, new: Rows) -> Rows:
    """New rows replace those with their id, in the column that has the most different ones."""
    key = max(old.keys.columns, key=lambda name: old.keys[name].n_unique())
    ours, theirs = (memberships(rows.keys, (key,)) for rows in (old, new))
    return old.without(ours.rows[np.isin(ours.keys, theirs.keys)]) + new
