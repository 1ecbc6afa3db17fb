"""Dates and durations as numbers: seconds, or the unit of a column that counts time itself."""

import datetime
import re
import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import polars as pl

from tfhnn._typing import Doubles
from tfhnn.exceptions import DataWarning, InputError, examples
from tfhnn.io.formats.grid import ROW
from tfhnn.io.formats.values import (
    DATE,
    MOSTLY,
    SURE_DAYS,
    dated,
    day_format,
    day_formats,
    without_missing,
)
from tfhnn.io.guess.evidence import spread
from tfhnn.persistence.state import stored

HOUR, DAY = 3600, 86_400
NUMBERS, ZONED, LOCAL = "numbers", "times with a time zone", "dates with no time zone"
ISO = "%Y-%m-%d"

_ZONE = r"\d:\d\d(:[\d.]+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$"
_UNITS = {"day": DAY, "hour": HOUR, "minute": 60, "second": 1}
# A month and a year are as long as they can be, so that no label is heard too soon.
_SPELLINGS = {"d|days?": DAY, "h|hours?": HOUR, "min|minutes?": 60, "s|seconds?": 1}
_SPELLINGS |= {"w|weeks?": 7 * DAY, "mo|months?": 31 * DAY, "y|years?": 366 * DAY}
_HALF_LIVES = [1, 10, 60, 600, HOUR, 6 * HOUR, 2 * DAY, 15 * DAY, 90 * DAY, 500 * DAY, 3000 * DAY]


@stored("time_column", "name", "sort", "day")
@dataclass(frozen=True)
class TimeColumn:
    """`day` is how text spelled its days, which a few new rows could not show."""

    name: str
    sort: str
    day: str

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        column, day = _plain(column), ISO
        if column.dtype == pl.String:
            day = _day(column) or _likeliest_day(column)
        return cls(column.name, _sort(column), day)

    @staticmethod
    def holds_dates(column: pl.Series) -> bool:
        """Nearly all cells of text must be dates. `read` then names the others."""
        if column.dtype != pl.String:
            return bool(column.count()) and _plain(spread(column)).dtype in (pl.Date, pl.Datetime)
        some = _plain(spread(column)).drop_nulls()
        if some.is_empty() or some.str.contains(DATE).sum() < MOSTLY * len(some):
            return False
        return dated(some, _likeliest_day(some), *SURE_DAYS).count() >= MOSTLY * len(some)

    def read(self, column: pl.Series, strict: bool = False) -> Doubles:
        """With NaN for an empty cell. So is one that is no date, unless `strict`."""
        column = _plain(column, self.sort != NUMBERS) if column.count() else column
        if not column.count():
            return np.full(len(column), np.nan)
        if self.sort == NUMBERS and column.dtype == pl.String:
            column = self._parsed(column, column.cast(pl.Float64, strict=False), "a number", strict)
        self.check_like(_sort(column), "here")
        if column.dtype == pl.String:
            times = dated(column, self.day, *SURE_DAYS)
            if self.day in SURE_DAYS and len(rest := column.filter(times.is_null()).drop_nulls()):
                times = dated(column, self.day, *SURE_DAYS, _day(rest) or ISO)
            column = self._parsed(column, times, "a date like the others", strict)
        if self.sort == NUMBERS:
            return column.cast(pl.Float64).to_numpy()
        return (column.dt.epoch("us") / 1e6).to_numpy()

    def read_all(self, column: pl.Series) -> Doubles:
        times = self.read(column, strict=True)
        if len(empty := np.flatnonzero(~np.isfinite(times))):
            raise InputError(
                f"column {self.name!r} gives no time for {len(empty):,} of {len(times):,} rows, "
                f"first for data row {empty[0] + 1}. Fill those in, or leave them out"
            )
        return times

    def _parsed(self, text: pl.Series, values: pl.Series, what: str, strict: bool) -> pl.Series:
        if len(bad := text.filter(values.is_null()).drop_nulls()):
            fault = (
                f"{examples(bad.unique(maintain_order=True))} in column {self.name!r} is not {what}"
            )
            if strict:
                raise InputError(f"{fault}. Correct that. Dates are best written as 2024-01-31")
            warnings.warn(f"{fault}, and counts as empty", DataWarning, stacklevel=2)
        return values

    def check_like(self, sort: str, where: str) -> None:
        if sort != self.sort:
            raise InputError(
                f"column {self.name!r} holds {sort} {where}, but {self.sort} in the rows that are "
                "learnt from. Give all as dates, and all with a time zone or all without"
            )

    def duration(self, given: object) -> float:
        """A `label_delay` in this column's unit."""
        if isinstance(given, np.timedelta64):
            given = given.astype("m8[us]").item()
        amount, unit = given, None
        if isinstance(given, datetime.timedelta):
            amount, unit = given.total_seconds(), 1
        elif parts := re.fullmatch(r"(\d+\.?\d*) ?([a-z]*)", str(given).strip().lower()):
            units = (size for word, size in _SPELLINGS.items() if re.fullmatch(word, parts[2]))
            unit = next(units, None)
            amount = float(parts[1]) if unit or not parts[2] else None
        fits = (unit is None) == (self.sort == NUMBERS) or amount == 0
        if not (isinstance(amount, Real) and 0 <= float(amount) < np.inf and fits):
            cure = "a number in its unit" if self.sort == NUMBERS else "one like 14d, 36h or 30min"
            raise InputError(
                f"the label delay is {given!r}, and column {self.name!r} holds {self.sort}. "
                f"Give {cure}"
            )
        return float(amount) * (unit or 1)

    def half_lives(self, gap: float, span: float) -> Doubles:
        """Round ones from about `gap` on, which are shorter than `span`, and then no decay."""
        ladder = 6.0 ** np.arange(-12, 24) if self.sort == NUMBERS else np.array(_HALF_LIVES)
        first = np.abs(np.log(ladder / gap)).argmin()
        return np.r_[[life for life in ladder[first : first + 3] if life < span / 2], np.inf]

    def spell(self, duration: float) -> str:
        if self.sort == NUMBERS:
            return f"{duration:.3g} of {self.name}"
        unit = next((name for name, size in _UNITS.items() if not duration % size), "second")
        return f"{duration / _UNITS[unit]:g} {unit}" + "s" * bool(duration != _UNITS[unit])

    def spell_time(self, time: float) -> str:
        if self.sort == NUMBERS:
            return f"{self.name} {time:.15g}"
        return str(np.datetime64(int(time), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _plain(column: pl.Series, may_be_dates: bool = True) -> pl.Series:
    """Months such as 2024-01 and days such as 20240131 as dates, and gaps in text as null."""
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    if column.dtype == pl.String:
        column = without_missing(column.str.strip_chars().replace("", None))
        days = column.str.replace(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", "${1}-${2}-${3}")
        return days.str.replace(r"^(\d{4}-\d\d)$", "${1}-01") if may_be_dates else column
    whole = may_be_dates and column.dtype.is_integer()
    if whole and column.cast(pl.Float64).is_between(19000101, 21001231).all():
        days = column.cast(pl.String).str.to_date("%Y%m%d", strict=False)
        return days if days.count() == column.count() else column
    return column


def _day(text: pl.Series) -> str | None:
    table = text.to_frame().with_row_index(ROW, 1).unique(text.name, keep="first").sort(ROW)
    return day_format(table, text.name)


def _likeliest_day(text: pl.Series) -> str:
    """So that the cells which break it can be named."""
    some = spread(text.drop_nulls())
    days = dict.fromkeys(day for cell in some.head(5) for day in day_formats(cell))
    return max(days, key=lambda day: dated(some, day).count(), default=ISO)


def _sort(column: pl.Series) -> str:
    if column.dtype == pl.String:
        zoned = column.str.contains(_ZONE)
        if zoned.any() and not zoned.all() and column.filter(~zoned).str.contains(r"\d").all():
            found = column.filter(zoned)[0], column.filter(~zoned)[0]
            raise InputError(
                f"column {column.name!r} has times with and without a time zone, such as "
                f"{examples(found)}. Give all a zone, or none"
            )
        return ZONED if zoned.any() else LOCAL
    if column.dtype in (pl.Date, pl.Datetime):
        return ZONED if getattr(column.dtype, "time_zone", None) else LOCAL
    if not column.dtype.is_numeric():
        raise InputError(f"column {column.name!r} holds {column.dtype}. Give dates or numbers")
    return NUMBERS
