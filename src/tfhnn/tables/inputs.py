"""Checking what is given to a table model, by scikit-learn's conventions."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array, column_or_1d

from tfhnn._runtime.forks import check_polars
from tfhnn.exceptions import InputError, examples
from tfhnn.preprocessing import names
from tfhnn.preprocessing.labels import Known, plain_labels
from tfhnn.preprocessing.tables import as_frame, is_pandas, is_table
from tfhnn.tables.keys import Kind


class NamedLabels(list[Any]):
    """Labels with a `name`, as a Series has."""

    def __init__(self, labels: Iterable[Any], name: str | None) -> None:
        super().__init__(labels)
        self.name = name


def frame_of(X: Any) -> pl.DataFrame:
    """A table as it is, with a pandas index that has names. An array's columns are x0, x1, ..."""
    if is_table(X):
        levels = [n for n in X.index.names if n and n not in X.columns] if is_pandas(X) else []
        return as_frame(X.reset_index(levels) if levels else X)
    if (
        isinstance(X, str)
        or hasattr(X, "__fspath__")
        or (isinstance(X, Mapping) and not hasattr(X, "nnz"))
    ):
        raise InputError(f"expected a table, not {examples([X])}. Give a pandas or Polars frame")
    check_polars()
    X = check_array(X, dtype=None, ensure_all_finite="allow-nan")
    if X.dtype == object and not any(isinstance(cell, str) for cell in X.flat):
        X = X.astype(np.float64)
    if X.dtype != object:
        return pl.DataFrame({f"x{i}": column for i, column in enumerate(X.T)}, nan_to_null=True)
    return pl.DataFrame(
        [pl.Series(f"x{i}", plain_labels(c), strict=False) for i, c in enumerate(X.T)]
    )


def frames_of(related: object) -> dict[str, pl.DataFrame]:
    related = {} if related is None else related
    if not isinstance(related, Mapping) or not all(map(is_table, related.values())):
        raise InputError("`related` names each table, as in related={'payments': payments}")
    return {str(name): frame_of(table) for name, table in related.items()}


def labels_of(y: Any, X: Any, n_rows: int, required: bool) -> Known:
    """The labels that are not None, NaN or empty. They go with the rows by position."""
    title = getattr(y, "name", None)
    if y is None:
        if required:
            raise InputError("the model requires y to be passed, but the target y is None")
        return Known(np.arange(0), [])
    if isinstance(y, str):
        raise InputError(f"give the labels themselves, such as rows[{y!r}], and not their name")
    unaligned = is_pandas(y) and is_pandas(X) and not y.index.equals(X.index)
    if unaligned and len(y) == len(X) and y.index.isin(X.index).all():
        raise InputError(
            "the labels have the rows' index in another order. Give y.loc[rows.index], or "
            "y.to_numpy() to pair them by position"
        )
    if is_pandas(y) and y.ndim == 1:
        plain = isinstance(y.dtype, np.dtype) and y.dtype.kind in "biuf"
        y = y.to_numpy() if plain else y.astype(object).where(y.notna(), None).tolist()
    elif isinstance(y, pl.Series):
        y = y.to_list()
    if not isinstance(y, list | tuple) or (len(y) and isinstance(y[0], np.ndarray)):
        y = column_or_1d(y, warn=True).tolist()
    if len(y) != n_rows:
        raise InputError(f"there are {n_rows:,} rows and {len(y):,} labels. Give one for each")
    # Millions of numbers need no closer look.
    y = y if set(map(type, y)) == {float} else plain_labels(y)
    known = [label is not None and label == label and label != "" for label in y]
    return Known(np.flatnonzero(known), list(compress(y, known)), title)


def kinds_of(groups: object, main: Sequence[str], related: Sequence[str]) -> list[Kind]:
    """`groups` in the tables' own spelling."""
    entries = [groups] if isinstance(groups, str | Integral) else groups
    try:
        parts = [entry if isinstance(entry, tuple | list) else [entry] for entry in entries]  # type: ignore[attr-defined]
    except TypeError:
        raise InputError(f"`groups` is {groups!r}. Give a list of columns") from None
    kinds = (dict.fromkeys(column_named(name, main, related) for name in part) for part in parts)
    return list(dict.fromkeys(tuple(kind) for kind in kinds if kind))


def column_named(given: object, main: Sequence[str], related: Sequence[str] = ()) -> str:
    """A whole number is a position from 0, unless a column has that name."""
    if isinstance(given, Integral) and str(given) not in main and 0 <= int(given) < len(main):
        return main[int(given)]
    if found := names.spelled(main, str(given)) or names.spelled(related, str(given)):
        return found[0]
    known = examples(dict.fromkeys([*main, *related]), 20)
    raise InputError(f"no column is named {given!r}. Choose from {known}")
