"""Leaving out a column that holds the labels."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tfhnn.exceptions import InputError
from tfhnn.preprocessing import names
from tfhnn.preprocessing.labels import Known, as_text, label_columns
from tfhnn.preprocessing.leaks import HOLDS, RESTATES, restating, warn_of
from tfhnn.tables.rows import Rows

SAMPLE = 10_000


def sample_of(known: Known) -> Known:
    some = slice(None, None, len(known.rows) // SAMPLE + 1)
    return Known(known.rows[some], known.values[some], known.title)


def without_labels(
    frame: pl.DataFrame, known: Known, keys: Sequence[object] = (), restated: bool = False
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Also why each column went. `keys` are those of ids and times, which the user has named."""
    if not len(known.rows):
        return frame, {}
    leaks = label_columns(frame.to_dict(), np.ones(frame.height, bool), known._replace(title=None))
    # The labels `rating > 3` keep the name of their column, but so do next week's `sales`.
    namesakes = names.spelled(frame.columns, str(known.title))
    leaks += [name for name in namesakes if name not in leaks and _decides(frame[name], known)]
    if named := [name for name in leaks if name in keys]:
        raise InputError(f"column {named[0]!r} holds the labels. Leave it out of the groups")
    left_out = dict.fromkeys(leaks, HOLDS)
    if restated:
        rest = frame.drop(leaks)
        counters = (
            c.name for c in rest if rest.width > 1 and _counts_rows(c) and _decides(c, known)
        )
        found = [*restating(rest, known), *counters]
        left_out |= {name: RESTATES for name in found if name not in keys}
    warn_of(left_out)
    return frame.drop(list(left_out)), left_out


def _counts_rows(column: pl.Series) -> bool:
    """In a sheet that is sorted by label, its row numbers give the labels away."""
    if not column.dtype.is_integer() or column.has_nulls() or len(column) < 40:
        return False
    return np.ptp(column.to_numpy()) < 1.2 * len(column) and column.n_unique() == len(column)


def as_labels_of(theirs: Rows, ours: Rows, known: Known, dated: bool) -> Known:
    """The `known` labels of `ours`, on the rows of another table that have their ids and times."""
    keys = [c.name for c in theirs.keys if c.name in ours.keys]
    keys = [key for key in keys if theirs.keys[key].dtype == ours.keys[key].dtype != pl.List]
    if not keys:
        return Known(known.rows[:0], [])
    sides = (
        rows.keys[keys].hstack([pl.Series("\0", rows.times)] * dated)
        for rows in (theirs, ours[known.rows])
    )
    first, second = (side.with_row_index("\0row").filter(side.is_unique()) for side in sides)
    pairs = first.join(second, first.columns[1:], suffix="s", maintain_order="left")
    pairs = pairs if pairs.height >= 20 else pairs.clear()
    return Known(pairs["\0row"].to_numpy(), [known.values[i] for i in pairs["\0rows"]], known.title)


def _decides(column: pl.Series, labels: Known) -> bool:
    """Whether the labels hardly change from row to row, once those are sorted by the column."""
    text = as_text(labels.values)
    numbers = text.cast(pl.Float64, strict=False)
    ranks = (text if numbers.has_nulls() else numbers).rank("dense").to_numpy().astype(int)
    order = np.random.default_rng(0).permutation(len(ranks))
    by_column = order[column.gather(labels.rows[order]).arg_sort().to_numpy()]
    sorted_steps, random_steps = (np.abs(np.diff(ranks[rows])).sum() for rows in (by_column, order))
    return bool(sorted_steps <= 2 * np.ptp(ranks) + 0.02 * random_steps)
