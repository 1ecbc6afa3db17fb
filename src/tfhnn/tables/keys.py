"""Ids as 64-bit hashes of their text, so that tables join with no dictionary of ids.

Saved models hold these hashes, so the function is part of the file format.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tfhnn import thresholds
from tfhnn._runtime.jit import kernel
from tfhnn._typing import Dense, Indices, Keys
from tfhnn.exceptions import InputError, examples
from tfhnn.io.groups.lists import Lists
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.evidence import spread
from tfhnn.io.guess.lists import NEEDED, SURE_MARKS, lists_in, lists_unasked
from tfhnn.io.options import Names, as_texts
from tfhnn.persistence.state import stored
from tfhnn.propagation.timeline import Memberships

Kind = tuple[str, ...]  # the columns whose ids together make a group

NUMBERS, PADDED, WORDS = "numbers", "text with leading zeros", "text with no numbers"


@stored("key_column", "name", "lists", "sort", "common")
@dataclass(frozen=True)
class KeyColumn:
    """A column of ids. `sort` is what they look like, and `common` are the frequent ones."""

    name: str
    lists: Lists
    sort: str
    common: tuple[str, ...]

    @classmethod
    def fit(cls, column: pl.Series, separator: Names) -> Self:
        text = column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column
        if separator is not None:
            lists = Lists(tuple(filter(None, as_texts(separator))))
        else:
            marked = lists_in(text, (), NEEDED)  # names seldom hold the sure marks
            sure = marked and {*marked.marks[:1]} & {*SURE_MARKS}
            lists = (marked if sure else lists_unasked(text)) or Lists()
        some = text if len(text) <= thresholds.SORTED_TABLE_ROWS else spread(text)
        ids = _text(_items(lists.split(some)))
        counts = ids.drop_nulls().alias("id").value_counts().sort("id")
        least = max(thresholds.COMMON_KEY * len(some), 20)
        common = counts.filter(pl.col("count").is_between(least, len(some) - least))["id"]
        return cls(column.name, lists, _sort(_items(column)), tuple(common))

    def read(self, column: pl.Series) -> pl.Series:
        """Hashes or lists of them, with null for an empty cell."""
        self.check_like(_sort(_items(column)), "here")
        column = self.split(column)
        hashes = _hashed(_text(_items(column))).alias(self.name)
        if not column.dtype.is_nested():
            return hashes
        lengths = column.cast(pl.List(column.dtype.inner)).list.len().fill_null(0)  # type: ignore[attr-defined]
        rows = np.repeat(np.arange(len(column)), lengths.to_numpy())
        return as_lists(rows, hashes, len(column))

    def split(self, column: pl.Series) -> pl.Series:
        """As lists, if that is what the cells hold."""
        listed = (self.lists.marks or self.lists.bracketed) and not column.dtype.is_nested()
        return self.lists.split(column.cast(str)).alias(column.name) if listed else column

    def check_like(self, sort: str, where: str) -> None:
        if {sort, self.sort} in ({NUMBERS, PADDED}, {NUMBERS, WORDS}):
            raise InputError(
                f"the ids in column {self.name!r} are {sort} {where}, but {self.sort} elsewhere, "
                "so they would not match. Spell them alike, and read them as text"
            )

    def marks(self, keys: pl.DataFrame) -> Dense:
        """A column for each common id."""
        marks = np.zeros((keys.height, len(self.common)), np.float32)
        rows, found = memberships(keys, (self.name,))
        for column, key in zip(
            marks.T, _hashed(pl.Series(self.common, dtype=pl.String)), strict=True
        ):
            column[rows[found == key]] = 1
        return marks


def memberships(keys: pl.DataFrame, kind: Kind) -> Memberships:
    """A row is in a group for each combination of its ids in the columns of `kind`."""
    pairs = keys.select(kind).with_row_index("\0")
    for name in kind:
        pairs = pairs.explode(name) if pairs[name].dtype == pl.List else pairs
    rows, combined, *others = (column.to_numpy() for column in pairs.drop_nulls())
    for other in others:
        combined = combined * np.uint64(0x9E3779B97F4A7C15) ^ (combined >> np.uint64(29)) ^ other
    return Memberships(rows, combined)


def as_lists(rows: Indices, hashes: pl.Series, n_rows: int) -> pl.Series:
    """The distinct `hashes` of each row, in an order that is their own."""
    pairs = pl.DataFrame({"\0": rows, "key": hashes})
    pairs = pairs.explode("key") if hashes.dtype == pl.List else pairs
    lists = pairs.drop_nulls().unique().sort("\0", "key").group_by("\0", maintain_order=True).all()
    places = np.full(n_rows, -1)
    places[lists["\0"].to_numpy()] = np.arange(lists.height)
    return lists["key"].gather(pl.Series(places).replace(-1, None)).alias(hashes.name)


def title(kind: Kind) -> str:
    return " & ".join(kind)


def is_id(name: str) -> bool:
    """Whether a name ends in a word such as id, which `paid` does not."""
    return bool(re.search(r"((^|[\W_])(?i:id|key|code|no)|[a-z](Id|ID|Key|Code|No))$", name))


def names_rows(column: pl.Series) -> bool:
    return is_id(column.name) and not column.dtype.is_nested() and column.is_unique().all()


def _items(column: pl.Series) -> pl.Series:
    if not isinstance(column.dtype, pl.List | pl.Array):
        return column
    lists = column.cast(pl.List(column.dtype.inner))
    return lists.filter(lists.list.len() > 0).explode()


def _text(ids: pl.Series) -> pl.Series:
    """The same for 7, 7.0 and "7", and for a day and its midnight."""
    if ids.dtype.is_nested() or ids.dtype in (pl.Object, pl.Binary):
        raise InputError(f"column {ids.name!r} holds {ids.dtype}. Give ids, or lists of them")
    exact = 2 ** (24 if ids.dtype == pl.Float32 else 53)
    if ids.dtype.is_float() and len(large := ids.filter(ids.fill_nan(None).abs() > exact)):
        raise InputError(
            f"ids such as {examples(large, 1)} in column {ids.name!r} have lost digits as "
            "floating-point numbers. Read them as text"
        )
    if ids.dtype == pl.Duration:
        ids = ids.dt.total_microseconds()
    if ids.dtype.is_integer():
        return ids.cast(pl.String)
    text = as_ids(ids, text=True).str.strip_chars().replace("", None)
    if text.str.ends_with("0").any():
        text = text.str.replace(r"^(-?\d+)\.0+$|^([\d-]{10}) 00:00:00[.0]*$", "${1}${2}")
    return text


def _sort(ids: pl.Series) -> str:
    if ids.dtype.is_numeric():
        return NUMBERS if ids.count() else ""
    text = _text(spread(ids.drop_nulls())).drop_nulls()
    if text.str.contains(r"^0\d+$").any():
        return PADDED
    return WORDS if text.n_unique() > 10 and not text.str.contains(r"(^|\W)\d").any() else ""


def _hashed(text: pl.Series) -> pl.Series:
    data = np.frombuffer(text.str.join("").cast(pl.Binary).item(), np.uint8)
    hashes = pl.Series(_fnv(data, text.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)))
    return hashes.set(text.is_null(), None) if text.has_nulls() else hashes  # type: ignore[arg-type]


@kernel
def _fnv(data: NDArray[np.uint8], lengths: Indices) -> Keys:
    """FNV-1a of each run of bytes. Polars' own hashes change between its releases."""
    hashes, start = np.empty(len(lengths), np.uint64), 0
    for i, length in enumerate(lengths):
        value = np.uint64(0xCBF29CE484222325)
        for byte in data[start : start + length]:
            value = (value ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        hashes[i], start = value, start + length
    return hashes
