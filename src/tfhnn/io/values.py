"""Numbers and dates, as people and spreadsheets spell them."""

from collections.abc import Iterable

import polars as pl

from tfhnn.errors import InputError, check_choice, examples
from tfhnn.inputs.names import flag
from tfhnn.io.grid import ROW

# Among numbers or dates these mean an empty cell. Among ids, labels and categories they don't.
MISSING = ["na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "nil", "\\n", "?", "-", "--", "."]
MISSING += ["\u2013", "\u2014"]

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_DAYS += ["%d-%b-%Y", "%d-%b-%y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"]
_DAYS += ["%d-%m-%Y", "%m-%d-%Y", "%d.%m.%y"]
_CLOCKS = ["", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p"]
_DATE = r"^(\d{1,4}([-/.])\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]\p{L}+[- ]\d{2,4}|\p{L}+ \d{1,2}, \d{4})"


def without_missing(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)  # type: ignore[arg-type]


def as_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """The numbers in a column of text, with null wherever there is none."""
    if decimal == ".":
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count():
            return plain.fill_nan(None)
    point, comma = (r"\.", ",") if decimal == "." else (",", r"\.")
    digits = (
        rf"(\d+|[1-9]\d{{0,2}}([{comma}\s'\u2019]\d{{3}})+|[1-9]\d?({comma}\d\d)+{comma}\d{{3}})"
    )
    bare = (
        text.str.replace(r"\s*\p{Sc}\s*|\s*%$", "")
        .str.replace("\u2212", "-")
        .str.replace(r"^\((.+)\)$|^([\d.,]+)-$", "-${1}${2}")  # an accountant's minus
    )
    valid = bare.str.contains(rf"^[+-]?({digits}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?$")
    numbers = bare.str.replace_all(rf"[{comma}\s'\u2019]", "").str.replace(",", ".")
    scale = 1 + 99 * text.str.ends_with("%").cast(pl.Float64)
    numbers = numbers.cast(pl.Float64, strict=False) / scale
    return numbers.set(~valid.fill_null(False), None)  # type: ignore[arg-type]


def decimal_mark(columns: Iterable[pl.Series], given: str | None, separator: str) -> str:
    """Whether "1,5" or "1.5" is one and a half in a table, going by the numbers that tell."""
    if given is not None:
        check_choice("decimal", given, (".", ","))
        return given
    text = pl.concat(
        [pl.Series([], dtype=pl.String), *(c for c in columns if c.dtype == pl.String)]
    )
    if separator != ";" and not text.str.contains(",", literal=True).any():
        return "."
    marked = text.filter(text.str.contains(r"\d[.,]\d")).head(200_000).unique(maintain_order=True)
    with_point, with_comma = (as_numbers(marked, mark).is_not_null() for mark in ".,")
    points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    either = marked.filter(with_point & with_comma)
    if points == commas and len(either) and separator != ",":
        raise InputError(
            f"{examples(either, 1)} could have a decimal mark or a thousands mark. "
            f"Say which is the decimal mark with {flag('decimal', ',')} or '.'"
        )
    return "," if commas > points else "."


def numbers_in(table: pl.DataFrame, name: str, decimal: str) -> pl.Series:
    """A column that must hold numbers or empty cells."""
    column = table[name]
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype != pl.String:
        raise InputError(f"column {name!r} must hold numbers, not {column.dtype}. Name another")
    numbers = as_numbers(column, decimal)
    if numbers.null_count() > column.null_count():
        bad = numbers.is_null() & without_missing(column).is_not_null()
        refuse(table, name, bad, "is not a number. Correct that cell")
    return numbers


def refuse(table: pl.DataFrame, name: str, bad: pl.Series, why: str) -> None:
    """Raise an error about the first cell of a column that is marked as `bad`."""
    if bad.any():
        row, value = table.filter(bad).select(ROW, name).row(0)
        shown = "the empty cell" if value is None else examples([value])
        raise InputError(f"{shown} in row {row}, column {name!r}, {why}")


def as_dates(table: pl.DataFrame, name: str) -> pl.Series | None:
    """A column of text as times in UTC, or None if it does not hold dates."""
    text = without_missing(table[name])
    filled = text.drop_nulls()
    if filled.is_empty() or not filled.str.contains(_DATE + r"($|[T ]\d)").all():
        return None
    text = text.str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(" UTC$", "Z")
    probe = text.drop_nulls().head(1)
    readings = [_dated(text, day) for day in _DAYS if _dated(probe, day).is_not_null().all()]
    whole = [times for times in readings if times.null_count() == text.null_count()]
    if not whole:
        return None  # version numbers and codes have the same shape
    for other in whole[1:]:
        why = "could have the day or the month first. Write the dates as 2024-01-31"
        refuse(table, name, whole[0].ne_missing(other), why)
    return whole[0]


def _dated(text: pl.Series, day: str) -> pl.Series:
    cell = pl.col(text.name)
    readings = [
        cell.str.to_datetime(day + clock, strict=False, time_unit="us").dt.replace_time_zone(None)
        for clock in _CLOCKS
    ]
    times = pl.coalesce(readings)
    # A four-digit year's pattern also takes "24", as the year 24.
    return text.to_frame().select(pl.when(times.dt.year() >= 1000).then(times)).to_series()
