"""Numbers and dates, as people and spreadsheets spell them."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import polars as pl

from tfhnn.exceptions import AmbiguityError, InputError, check_choice, examples
from tfhnn.io.formats.grid import ROW

# Among numbers or dates these mean an empty cell. Among ids, labels and categories they don't.
MISSING = ["na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "nil", "\\n", "?", "-", "--", "."]
MISSING += ["\u2013", "\u2014"]
# Among ids and labels these may be either, so the user is asked.
GAPS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "NULL", "null", "None"}
GAPS |= {"\\N", "?", "-", "."}
YES = ["true", "t", "yes", "y", "x", "1", "1.0"]
NO = ["false", "f", "no", "n", "?", "-", "na", "nan", "0", "0.0"]
MOSTLY = 0.9  # text among this share of numbers is a slip, not a category

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_DAYS += ["%d-%b-%Y", "%d-%b-%y"]
SURE_DAYS = tuple(_DAYS)  # these have no twin with the day and the month swapped
_DAYS += ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"]
_DAYS += ["%d-%m-%Y", "%m-%d-%Y", "%d.%m.%y"]
_CLOCKS = ["", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p"]
_CLOCKS += [" %H:%M%#z", " %H:%M:%S%.f %#z"]
DATE = r"^(\d{1,4}([-/.])\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]\p{L}+[- ]\d{2,4}|\p{L}+ \d{1,2}, \d{4})"


def without_missing(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)  # type: ignore[arg-type]


def as_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """The numbers in a column of text, with null wherever there is none."""
    if decimal == ".":
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count():
            return plain.fill_nan(None)
    point, comma = (r"\.", ",") if decimal == "." else (",", r"\.")
    thousands = rf"[1-9]\d{{0,2}}([{comma}\s'\u2019]\d{{3}})+"
    digits = rf"(\d+|{thousands}|[1-9]\d?({comma}\d\d)+{comma}\d{{3}})"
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
    texts = [column for column in columns if column.dtype == pl.String]
    text = pl.concat([pl.Series([], dtype=pl.String), *texts])
    if separator != ";" and not text.str.contains(",", literal=True).any():
        return "."
    marked = text.filter(text.str.contains(r"\d[.,]\d")).head(200_000).unique(maintain_order=True)
    with_point, with_comma = (as_numbers(marked, mark).is_not_null() for mark in ".,")
    points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    either = marked.filter(with_point & with_comma)
    if points == commas and len(either) and separator != ",":
        why = f"{examples(either, 1)} could have a decimal mark or a thousands mark"
        cures = {"a decimal comma": {"decimal": ","}, "a decimal point": {"decimal": "."}}
        raise AmbiguityError(why, cures)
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
    if message := fault(table, name, bad, why):
        raise InputError(message)


def fault(table: pl.DataFrame, name: str, bad: pl.Series, why: str) -> str | None:
    if not bad.any():
        return None
    row, value = table.select(ROW, name).filter(bad).row(0)
    shown = "the empty cell" if value is None else examples([value])
    return f"{shown} in row {row}, column {name!r}, {why}"


def as_times(table: pl.DataFrame, name: str) -> pl.Series | None:
    """A column of dates as seconds since 1970, or None if it holds none."""
    times = as_dates(table, name) if table[name].dtype == pl.String else table[name]
    if times is None or times.dtype not in (pl.Date, pl.Datetime):
        return None
    return times.dt.epoch("us") / 1e6


def as_dates(table: pl.DataFrame, name: str) -> pl.Series | None:
    """A column of text as times in UTC, or None if it does not hold dates."""
    day = day_format(table, name)
    return None if day is None else dated(table[name], day)


def day_format(table: pl.DataFrame, name: str) -> str | None:
    """The one way to read the days in a column of text, or None if it does not hold dates."""
    text = without_missing(table[name].str.strip_chars().replace("", None))
    filled = text.drop_nulls()
    if filled.is_empty() or not filled.str.contains(DATE + r"($|[T ]\d)").all():
        return None
    readings = {day: dated(text, day) for day in day_formats(filled[0])}
    whole = [day for day, times in readings.items() if times.null_count() == text.null_count()]
    for other in whole[1:]:
        why = "could have the day or the month first. Write the dates as 2024-01-31"
        refuse(table, name, readings[whole[0]].ne_missing(readings[other]), why)
    return whole[0] if whole else None  # version numbers and codes have the same shape


def day_formats(cell: str) -> list[str]:
    return [day for day in _DAYS if dated(pl.Series([cell]), day).count()]


def dated(text: pl.Series, *days: str) -> pl.Series:
    """Times in UTC, with null wherever a cell is not written with one of those `days`."""
    cells = text.str.strip_chars().str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(" UTC$", "Z")
    times = text.clear(len(text)).cast(pl.Datetime("us"))
    left = cells.is_not_null().arg_true()
    for day, clock in product(days, _CLOCKS):
        if len(left):
            found = cells.gather(left).str.to_datetime(day + clock, strict=False, time_unit="us")
            # A four-digit year's pattern also takes "24", as the year 24.
            read = found.dt.year().fill_null(0) >= 1000
            times.scatter(left.filter(read), found.filter(read).dt.replace_time_zone(None))
            left = left.filter(~read)
    return times


def typed(table: pl.DataFrame, names: list[str], decimal: str) -> dict[str, pl.Series]:
    """Columns of text as the numbers, dates or truth values that they spell, if they do.

    Columns of plain numbers are done together, since a table may have thousands.
    """
    if not names:
        return {}
    text = table[names]
    plain = text.cast(pl.Float64, strict=False)
    is_plain = np.equal(plain.null_count().row(0), text.null_count().row(0)) & (decimal == ".")
    pairs = zip(text, plain, is_plain, strict=True)
    numbers = pl.DataFrame([cast if done else as_numbers(c, decimal) for c, cast, done in pairs])
    numbers = numbers.fill_nan(None)
    whole = numbers.cast(pl.Int64, strict=False)
    integral = numbers.select((pl.all() == pl.all().round()).all()).row(0)
    coded = text.select(pl.all().str.contains(r"^(0\d+|\d{20,})$").any()).row(0)
    columns = {}
    facts = zip(text, numbers, whole, integral, coded, strict=True)
    for cells, reals, integers, is_whole, is_code in facts:
        if is_whole and is_code:
            columns[cells.name] = cells  # postcodes and serial numbers
        elif reals.null_count() == cells.null_count():
            fits = is_whole and integers.null_count() == reals.null_count()
            columns[cells.name] = integers if fits else reals
        else:
            columns[cells.name] = _not_all_numbers(table, reals, decimal)
    return columns


def _not_all_numbers(table: pl.DataFrame, numbers: pl.Series, decimal: str) -> pl.Series:
    name = numbers.name
    text = without_missing(table[name])
    either = numbers.fill_null(as_numbers(text, "," if decimal == "." else "."))
    if either.count() >= MOSTLY * text.count():
        slips = numbers.is_null() & text.is_not_null()
        if why := fault(table, name, slips, "is not a number, as the rest are. Correct it"):
            raise AmbiguityError(why, {"a column of names": {"categories": [name]}})
        return numbers
    if text.str.to_lowercase().is_in(["true", "false"]).all():
        return text.str.to_lowercase() == "true"
    dates = as_dates(table, name)
    return table[name] if dates is None else dates
