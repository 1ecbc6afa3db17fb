"""An order of a table's rows that follows from what they hold.

A fit draws samples by position. In this order, its answers are the same however a file was sorted.
"""

import numpy as np
import polars as pl

from tfhnn import thresholds
from tfhnn._typing import Indices
from tfhnn.model_selection.folds import Labels
from tfhnn.tables.keys import names_rows
from tfhnn.tables.rows import Rows
from tfhnn.tables.times import TimeColumn


def canonical_order(rows: Rows, free: pl.DataFrame, labels: Labels) -> Indices:
    """By time and ids, which are the same in any spelling, then by the `free` columns and label."""
    if len(rows) > thresholds.SORTED_TABLE_ROWS:
        return np.arange(len(rows))
    y = np.full(len(rows), -1)
    y[labels.rows] = labels.ranks
    cells = [
        _comparable(c)
        for c in free
        if not (c.dtype.is_nested() or c.dtype == pl.Object or names_rows(c))
    ]
    rest = pl.DataFrame(cells).hash_rows().to_numpy() if cells else y
    return np.lexsort((y, rest, rows.hashes().to_numpy(), rows.times))


def _comparable(column: pl.Series) -> pl.Series:
    """The same in every type that a file or a library may give it."""
    if TimeColumn.holds_dates(column):
        return pl.Series(column.name, TimeColumn.fit(column).read(column))
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float32).fill_nan(None)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column
