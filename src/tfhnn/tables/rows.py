"""A table's rows as the history keeps them: times, hashed ids and values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Doubles, Indices, Mask
from tfhnn.exceptions import InputError, examples
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.options import Names
from tfhnn.persistence.state import stored
from tfhnn.preprocessing import names
from tfhnn.preprocessing.columns import CategoryColumn, Column, NumberColumn, simple_columns
from tfhnn.preprocessing.encoder import FeatureEncoder, JoinedTable
from tfhnn.tables.keys import KeyColumn, is_id
from tfhnn.tables.times import TimeColumn


@stored("rows", "times", "keys", "values")
@dataclass(frozen=True)
class Rows:
    """Rows with no date have the time -inf. `keys` has a column for each column of ids."""

    times: Doubles
    keys: pl.DataFrame
    values: sp.csr_array

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, chosen: Indices | slice) -> "Rows":
        keys = self.keys[chosen] if self.keys.width else self.keys
        return Rows(self.times[chosen], keys, self.values[chosen])

    def __add__(self, other: "Rows") -> "Rows":
        keys = pl.concat([self.keys, other.keys], how="vertical_relaxed")
        values = sp.vstack([self.values, other.values], format="csr")
        return Rows(np.r_[self.times, other.times], keys, values)

    def without(self, rows: Indices) -> "Rows":
        return self[np.delete(np.arange(len(self)), rows)]

    def is_unique(self, key: str) -> bool:
        """Whether no id of that column is in two rows."""
        ids = self.keys[key].drop_nulls()
        return ids.dtype != pl.List and all(i.n_unique() == len(i) for i in (ids[:10_000], ids))

    def in_order(self) -> "Rows":
        ordered = (self.times[1:] >= self.times[:-1]).all()
        return self if ordered else self[np.argsort(self.times, kind="stable")]

    def reversed(self) -> "Rows":
        return replace(self, times=-self.times)

    def beside(self, values: sp.csr_array) -> "Rows":
        return replace(self, values=sp.hstack([self.values, values], format="csr"))

    def found_in(self, other: "Rows") -> Indices:
        """Which are also rows of `other`. Repeats pair off."""
        ours, theirs = (rows._fingerprints() for rows in (self, other))
        return ours.is_in(theirs.implode()).arg_true().to_numpy()

    def canonical(self) -> "Rows":
        """`in_order`, and within one time in an order that is not the file's."""
        if len(self) > thresholds.SORTED_TABLE_ROWS:
            return self.in_order()
        return self[np.lexsort((self.hashes().to_numpy(), self.times))]

    def hashes(self) -> pl.Series:
        mixed = self.values @ np.random.default_rng(0).random(self.values.shape[1])
        ids = [column.list.sum() if column.dtype == pl.List else column for column in self.keys]
        return pl.DataFrame({"\0time": self.times, "\0": mixed}).hstack(ids).hash_rows()

    def _fingerprints(self) -> pl.Series:
        repeat = pl.int_range(pl.len()).over("hash")
        return self.hashes().to_frame("hash").with_columns(repeat=repeat).hash_rows()


@stored("schema", "time", "keys", "followed")
@dataclass(frozen=True)
class Schema:
    """How one table's cells become `Rows`. The `followed` columns give the values."""

    time: TimeColumn | None
    keys: tuple[KeyColumn, ...]
    followed: FeatureEncoder

    @classmethod
    def fit(
        cls, frame: pl.DataFrame, time: str | None, keys: Sequence[str], separator: Names
    ) -> Self:
        """With no columns followed yet."""
        columns = tuple(KeyColumn.fit(frame[name], separator) for name in keys)
        return cls(TimeColumn.fit(frame[time]) if time else None, columns, FeatureEncoder(0, ()))

    @property
    def key_names(self) -> list[str]:
        return [key.name for key in self.keys]

    @property
    def n_followed(self) -> int:
        return self.followed.width or 0

    def has_label(self, rows: Rows) -> Mask:
        """For the main table's rows, whose labels come after the followed columns."""
        return rows.values[:, [self.n_followed]].toarray()[:, 0] > 0

    def read(self, frame: pl.DataFrame) -> Rows:
        keys = pl.DataFrame([key.read(column_of(frame, key.name)) for key in self.keys])
        return Rows(self.times(frame), keys, self.values(frame))

    def times(self, frame: pl.DataFrame) -> Doubles:
        if self.time is None:
            return np.full(frame.height, -np.inf)
        return self.time.read_all(column_of(frame, self.time.name))

    def values(self, frame: pl.DataFrame) -> sp.csr_array:
        if not (self.followed.width and frame.height):
            return sp.csr_array((frame.height, self.followed.width), dtype=np.float32)
        frame = pl.DataFrame([column_of(frame, c.name) for c in self.followed.columns or ()])
        parts = (frame[rows] for rows in row_blocks(frame.height, self.followed.width))
        blocks = (self.followed.encode(JoinedTable.of(part, part.height)) for part in parts)
        return sp.vstack([sp.csr_array(block, dtype=np.float32) for block in blocks], format="csr")


def followed(frame: pl.DataFrame, categories: int) -> FeatureEncoder:
    """The numbers, and the commonest of each column's `categories`. No mean of dates or text."""
    some = frame.gather_every(frame.height // thresholds.TABLE_ROWS + 1)
    columns: list[Column] = []
    for cells in simple_columns(some.select(~pl.selectors.nested())):
        if not cells.count() or TimeColumn.holds_dates(cells) or cells.n_unique() < 2:
            continue
        if cells.dtype != pl.String and not is_id(cells.name):
            columns.append(NumberColumn.fit(cells))
            continue
        counts = as_ids(cells, text=True).drop_nulls().alias("id").value_counts()
        counts = counts.filter(pl.col("count") >= max(2, thresholds.COMMON_KEY * len(cells)))
        commonest = counts.sort("count", "id", descending=True)["id"].head(categories)
        columns += [CategoryColumn(cells.name, tuple(commonest))] * bool(len(commonest))
    return FeatureEncoder.of_columns(columns)


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column of the fit, in any letter case."""
    if len(found := names.spelled(frame.columns, name)) != 1:
        raise InputError(
            f"the model was fitted with the column {name!r}, which this table lacks. It has "
            f"{examples(frame.columns, 12)}. Add that column"
        )
    return frame[found[0]].alias(name)
