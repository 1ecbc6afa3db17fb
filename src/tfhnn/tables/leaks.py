"""Leaving out a column that holds the labels."""

import warnings

import numpy as np
import polars as pl

from tfhnn.exceptions import DataWarning, InputError
from tfhnn.preprocessing import names
from tfhnn.preprocessing.labels import Known, as_text, label_columns

SAMPLE = 10_000


def without_labels(frame: pl.DataFrame, known: Known, groups: object) -> pl.DataFrame:
    if not len(known.rows):
        return frame
    some = slice(None, None, len(known.rows) // SAMPLE + 1)
    sample = Known(known.rows[some], known.values[some])
    leaks = label_columns(frame.to_dict(), np.ones(frame.height, bool), sample)
    # The labels `rating > 3` keep the name of their column, but so do next week's `sales`.
    namesakes = names.spelled(frame.columns, str(known.title))
    leaks += [name for name in namesakes if name not in leaks and _decides(frame[name], sample)]
    for name in leaks:
        if repr(name) in repr(groups):
            raise InputError(f"column {name!r} holds the labels. Leave it out of the groups")
        message = f"column {name!r} holds the labels, so it is not a feature"
        warnings.warn(message, DataWarning, stacklevel=4)
    return frame.drop(leaks)


def _decides(column: pl.Series, labels: Known) -> bool:
    """Whether the labels hardly change from row to row, once those are sorted by the column."""
    text = as_text(labels.values)
    numbers = text.cast(pl.Float64, strict=False)
    ranks = (text if numbers.has_nulls() else numbers).rank("dense").to_numpy().astype(int)
    order = np.random.default_rng(0).permutation(len(ranks))
    by_column = order[column.gather(labels.rows[order]).arg_sort().to_numpy()]
    sorted_steps, random_steps = (np.abs(np.diff(ranks[rows])).sum() for rows in (by_column, order))
    return bool(sorted_steps <= 2 * np.ptp(ranks) + 0.02 * random_steps)
