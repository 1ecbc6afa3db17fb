"""Which columns of a table look like groups, and which like its time."""

import re

import numpy as np
import polars as pl

from tfhnn._typing import Doubles
from tfhnn.io.groups.lists import Lists
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.lists import MARKS
from tfhnn.preprocessing import names
from tfhnn.tables.keys import is_id
from tfhnn.tables.times import NUMBERS, TimeColumn

ROWS = 100_000
FEW = 10  # so few values are served as well by a column each


def likely_groups(frame: pl.DataFrame) -> list[str]:
    """The columns of ids that rows share, alone or in lists."""
    return [column.name for column in frame.head(ROWS) if _are_shared(_ids(column.drop_nulls()))]


def date_columns(frame: pl.DataFrame) -> list[str]:
    return [column.name for column in frame.head(ROWS) if TimeColumn.holds_dates(column)]


def seconds_in(column: pl.Series, time: TimeColumn) -> Doubles | None:
    """A column that looks like times, on the scale of `time`."""
    if TimeColumn.holds_dates(column):
        return TimeColumn.fit(column).read(column)
    named = re.search(r"(?i)(date|time|stamp|[\W_](at|on|ts)|^ts)$", column.name)
    if not (named and column.dtype.is_numeric() and column.count()):
        return None
    values = column.cast(pl.Float64).to_numpy()
    if time.sort == NUMBERS:
        return values
    epochs = (values / unit for unit in (1, 1e3, 1e6, 1e9))
    return next((seconds for seconds in epochs if 3e8 < np.nanmedian(seconds) < 4e9), None)


def _ids(column: pl.Series) -> pl.Series | None:
    if isinstance(column.dtype, pl.List):
        items = column.explode().drop_nulls()
        return items if items.dtype == pl.String or items.dtype.is_integer() else None
    if column.dtype.is_numeric():
        ids = as_ids(column, text=False)
        named = is_id(column.name) or names.matching([column.name], names.MEMBER)
        return ids if ids.dtype.is_integer() and (named or _are_scattered(ids)) else None
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum) or TimeColumn.holds_dates(column):
        return None
    items = Lists(tuple(MARKS)).split(column.cast(pl.String)).explode().str.strip_chars()
    is_prose = 2 * (items.str.count_matches(" ") > 3).sum() > 0.5 * len(items)
    return None if is_prose else items


def _are_shared(ids: pl.Series | None) -> bool:
    return ids is not None and ids.n_unique() > FEW and ids.is_duplicated().sum() > 0.2 * len(ids)


def _are_scattered(ids: pl.Series) -> bool:
    """Neighbouring amounts are about as frequent as each other, or round. Codes are neither."""
    values, counts = np.unique(ids.to_numpy(), return_counts=True)
    if len(values) <= FEW or np.median(values) < 3000 or np.mean(values % 5 == 0) > 0.4:
        return False
    return bool(np.square(np.diff(np.log(counts))).mean() > max(1.0, np.log(counts).var()))
