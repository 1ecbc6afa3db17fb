"""How one column of a feature table becomes numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn._typing import Doubles, Indices, Mask
from tfhnn.exceptions import InputError, examples
from tfhnn.persistence.state import stored

WORD = r"\p{Han}|[\w&&\P{Han}]+"  # Chinese has no spaces, so each character counts as a word


@stored("number_column", "name", "precise", "fill", "flags_empty")
@dataclass(frozen=True)
class NumberColumn:
    """Numbers, in float64 if `precise`. An empty cell becomes `fill`, marked if `flags_empty`."""

    name: str
    precise: bool
    fill: float
    flags_empty: bool

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        values = _numbers(column)
        known = values[~np.isnan(values)]
        fill = float(np.median(known))
        # Timestamps and the like differ only in digits that float32 drops.
        blurred = np.abs(known.astype(np.float32) - known).max() > 1e-3 * known.std()
        return cls(column.name, bool(blurred and np.ptp(known) > 0), fill, len(known) < len(values))

    @property
    def names(self) -> list[str]:
        return [self.name, f"{self.name} is empty"][: 1 + self.flags_empty]

    def encode(self, column: pl.Series, has_row: Mask) -> np.ndarray:
        values = _numbers(column)
        empty = np.isnan(values)
        parts = [np.where(empty, self.fill, values), empty & has_row]
        return np.array(parts[: 1 + self.flags_empty], np.float64 if self.precise else np.float32).T


@stored("category_column", "name", "categories")
@dataclass(frozen=True)
class CategoryColumn:
    """One output column for each category. An empty cell is the category ""."""

    name: str
    categories: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [f"{self.name}={c}" if c else f"{self.name} is empty" for c in self.categories]

    def encode(self, column: pl.Series, has_row: Mask) -> sp.csr_array:
        rows = np.flatnonzero(has_row)
        return _count(_text(column).gather(rows), rows, self.categories, len(column))


@stored("text_column", "name", "words")
@dataclass(frozen=True)
class TextColumn:
    """One output column for each word, holding its count."""

    name: str
    words: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [f"{self.name}:{word}" for word in self.words]

    def encode(self, column: pl.Series, has_row: Mask) -> sp.csr_array:
        words = _words(column)
        rows = np.repeat(np.arange(len(column)), words.list.len().to_numpy())
        return _count(_flat(words), rows, self.words, len(column))


Column = NumberColumn | CategoryColumn | TextColumn


def fit_column(column: pl.Series) -> Column:
    """Choose a column's encoding from its type and its values."""
    if _is_number(column):
        return NumberColumn.fit(column)
    text = _text(column)
    filled = text.filter(text != "")
    words = _words(filled)
    flat = _flat(words)
    # Phrases that keep coming back, such as "New York", are categories.
    if len(flat) >= 2 * len(filled) and filled.n_unique() > min(len(filled) / 2, 1000):
        return TextColumn(column.name, _commonest(flat))
    return CategoryColumn(column.name, _commonest(text))


def copies_of_labels(
    columns: Iterable[pl.Series], rows: Indices, labels: pl.Series, several: bool = False
) -> list[str]:
    """The columns whose `rows` agree with the `labels`, beyond what chance could do.

    Cells with `several` labels agree if they hold the same words.
    """
    folded = _word_sets if several else _folded
    given = folded(labels)
    # Among thousands of columns of 0 and 1, some will match a handful of labels.
    by_chance = len(given) < 40 and not given.cast(float, strict=False).has_nulls()
    flat = [column for column in columns if not column.dtype.is_nested()]
    if by_chance or labels.n_unique() < 2 or not flat:
        return []
    firsts = pl.Series([str("" if (cell := c[int(rows[0])]) is None else cell) for c in flat])
    suspects = compress(flat, folded(firsts) == given[0])  # one row rules out nearly every column
    return [column.name for column in suspects if (folded(column.gather(rows)) == given).all()]


def simple_columns(frame: pl.DataFrame) -> Iterator[pl.Series]:
    """The columns with records and vectors spread out, and null in every empty cell."""
    for column in frame:
        name, dtype = column.name, column.dtype
        if isinstance(dtype, pl.Struct):
            yield from simple_columns(column.struct.unnest().rename(f"{name}.{{}}".format))
        elif isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
            lists = column.cast(pl.List(pl.Float64))
            lengths = set(lists.list.len().drop_nulls().unique()) - {0}
            if len(lengths) > 1:
                raise InputError(
                    f"the vectors in column {name!r} differ in length: {examples(sorted(lengths))}."
                    " Make them equal, or leave the column out"
                )
            for i in range(max(lengths, default=0)):
                yield lists.list.get(i, null_on_oob=True).fill_nan(None).alias(f"{name}[{i}]")
        elif isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
            yield column.cast(pl.List(pl.String)).list.join(" ").replace("", None)
        elif dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            raise InputError(f"column {name!r} holds {dtype}, which is no feature. Leave it out")
        elif dtype.is_float():
            yield column.fill_nan(None) if np.isnan(column.to_numpy()).any() else column
        else:
            yield column if _is_number(column) else _text(column).replace("", None)


def _is_number(column: pl.Series) -> bool:
    dtype = column.dtype
    return dtype.is_numeric() or dtype.is_temporal() or dtype.to_python() is bool


def _numbers(column: pl.Series) -> Doubles:
    if column.dtype.is_integer() and column.dtype != pl.Int128:  # spares wide tables the checks
        return column.to_numpy().astype(np.float64)
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("ms") / 1000
    elif column.dtype == pl.Duration:
        column = column.dt.total_milliseconds() / 1000
    numbers = column.cast(pl.Float64, strict=False)
    values = numbers.to_numpy()
    if numbers.null_count() > column.null_count() or (np.abs(values) > 1e38).any():
        bad = column.filter(numbers.abs().le(1e38).fill_null(False).not_()).drop_nulls()
        raise InputError(
            f"column {column.name!r} must hold finite numbers, found {examples(bad)}. "
            "Correct those cells or leave them empty"
        )
    return values


def _text(column: pl.Series) -> pl.Series:
    # A column of whole numbers turns into floats as soon as it gains a gap or a fraction.
    return column.cast(str).str.strip_chars().str.replace(r"^(-?\d+)\.0$", "$1").fill_null("")


def _folded(column: pl.Series) -> pl.Series:
    return _text(column).str.to_lowercase()


def _words(column: pl.Series) -> pl.Series:
    return _folded(column).str.extract_all(WORD)


def _word_sets(column: pl.Series) -> pl.Series:
    return _words(column).list.unique().list.sort().list.join(" ")


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode().drop_nulls()


def _commonest(terms: pl.Series) -> tuple[str, ...]:
    counts = terms.alias("term").value_counts().sort(["count", "term"], descending=[True, False])
    if counts.height > thresholds.FEW_TERMS:
        counts = counts.filter(counts["count"] > 1)
    return tuple(sorted(counts["term"].head(thresholds.MAX_TERMS)))


def _count(terms: pl.Series, rows: Indices, known: tuple[str, ...], n_rows: int) -> sp.csr_array:
    codes = terms.cast(pl.Enum(known), strict=False).to_physical()
    where = rows[codes.is_not_null().to_numpy()], codes.drop_nulls().to_numpy()
    return sp.csr_array((np.ones(len(where[0]), np.float32), where), (n_rows, len(known)))
