"""Ids and labels of any type as a column of a table."""

from typing import Any

import numpy as np
import polars as pl


def as_column(values: Any) -> pl.Series:
    """Values of one plain type as they are, and any others as text."""
    typed = isinstance(values, np.ndarray) and values.dtype != object
    if typed or isinstance(values, pl.Series | range):
        return pl.Series(values)
    values = list(values)
    if any(issubclass(kind, np.generic) for kind in set(map(type, values))):
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    fits = kinds != {int} or all(value is None or abs(value) < 2**63 for value in values)
    if len(kinds) == 1 and kinds <= {str, int, float, bool, list} and fits:
        return pl.Series(values, strict=False)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def beside(own: dict[str, pl.Series], added: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The `added` columns get a prefix if one has the name of a user's `own`."""
    while own.keys() & added.keys():
        added = {f"tfhnn {name}": values for name, values in added.items()}
    return own | added
