"""Related tables as sources of messages, up to two hops from the main one."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn.exceptions import DataWarning, InputError, examples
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
                sources[name] = sources[name].holding(self.joined(name, tables))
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


def _following(name: str, old: Rows, new: Rows) -> Rows:
    """The new rows alone, unless they start where the old ones end."""
    if not (len(old) and len(new)):
        return new
    if new.times.min() >= old.times[-1] > old.times[0]:
        return old + new.without(new.found_in(old))
    if lost := np.count_nonzero(old.times < new.times.min()):
        message = (
            f"the related table {name!r} replaces the fit's, {lost:,} of whose rows are earlier "
            "than all of it. To keep those, give either all rows or only the later ones"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return new
