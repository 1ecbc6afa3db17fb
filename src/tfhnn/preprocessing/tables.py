"""Taking pandas, Polars and Arrow tables, and finding their rows' nodes."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl

from tfhnn._arguments import listed
from tfhnn._runtime.forks import check_polars
from tfhnn._typing import Indices
from tfhnn.exceptions import InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.preprocessing import names

WHOLE_NUMBER = r"0|[1-9][0-9]{0,17}"  # spelled the one way that Python spells it


def is_pandas(value: object) -> bool:
    return hasattr(value, "iloc")


def is_table(value: object) -> bool:
    return any(hasattr(type(value), name) for name in ("columns", "column_names"))


def as_frame(table: Any) -> pl.DataFrame:
    """Any table as a Polars one."""
    check_polars()
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    columns = [str(name) for name in getattr(table, "column_names", table.columns)]
    if twice := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"more than one column is named {examples(twice)}. Rename them")
    if is_pandas(table):
        return pl.DataFrame({str(name): _from_pandas(column) for name, column in table.items()})
    return pl.DataFrame(table)


def _from_pandas(column: Any) -> pl.Series:
    # Polars' own conversion needs PyArrow for text, and pandas users may not have it.
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype.name.startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "mM":
        zoned = getattr(column.dtype, "tz", None) is not None
        times = (column.dt.tz_convert(None) if zoned else column).to_numpy()
        converted = pl.Series(times.astype(f"{times.dtype.kind}8[us]"))
        return converted.dt.replace_time_zone("UTC") if zoned else converted
    if column.dtype.name == "category":
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return pl.Series([*map(str, column.cat.categories)], dtype=pl.String).gather(codes)
    if getattr(column.dtype, "storage", None) == "pyarrow" and column.dtype.type is str:
        return pl.Series(column.array.__arrow_array__())
    values = column.astype(object).where(column.notna(), None).tolist()
    kinds = set(map(type, values)) - {type(None)}
    # As text, times keep their own zones.
    if (str in kinds and len(kinds) > 1) or any(getattr(value, "tzinfo", None) for value in values):
        values = [None if value is None else str(value) for value in values]
    elif kinds & {np.ndarray, set, frozenset}:
        values = [None if value is None else listed(value) for value in values]
    return pl.Series(values, strict=False)


def as_nodes(hg: Hypergraph, ids: Sequence[Hashable]) -> list[Hashable]:
    """`ids`, with 7 as "7" or the reverse if they are nodes only when spelled that way.

    Ids from our readers are text, while other readers turn the same file's ids into numbers.
    """
    if not _any_node(hg, ids):
        respelled = [_respelled(node) for node in ids]
        if _any_node(hg, respelled):
            return respelled
    return list(ids)


def _any_node(hg: Hypergraph, ids: Sequence[Hashable]) -> bool:
    return any((hg.find(part) >= 0).any() for part in (ids[:10], ids))  # the first few often tell


def locate(hg: Hypergraph, ids: Sequence[Hashable]) -> Indices:
    """The position in ``hg.nodes`` of each id, however it is spelled, or -1."""
    found = hg.find(ids)
    return found if (found >= 0).any() else hg.find(as_nodes(hg, ids))


def _respelled(node: Hashable) -> Hashable:
    if isinstance(node, str):
        return int(node) if re.fullmatch(WHOLE_NUMBER, node) else node
    return str(node) if isinstance(node, int | np.integer) else node


def is_numbered(hg: Hypergraph) -> bool:
    """Whether node i is named i, so that a row's position is also its id."""
    return all(str(node) == str(row) for row, node in enumerate(hg.nodes))


def split_ids(hg: Hypergraph, table: Any) -> tuple[list[Any], pl.DataFrame]:
    """The node id of each row of a table, and the other columns."""
    frame = as_frame(table)
    index = table.index if is_pandas(table) else None
    indexed = index is not None and (index.name is not None or index.dtype.kind not in "iu")
    usual = names.matching(frame.columns, names.ID[:1] if indexed else names.ID)
    for name in usual[:1] or ([] if indexed else frame.columns[:1]):
        column = frame[name] if index is None else table.iloc[:, frame.columns.index(name)]
        if usual or _holds_ids(hg, frame[name]):
            return column.to_list(), frame.drop(name)
    if index is not None and (indexed or not np.array_equal(index, np.arange(len(index)))):
        return index.tolist(), frame
    if frame.height == hg.n_nodes and is_numbered(hg):
        return list(hg.nodes), frame
    raise InputError(
        f"none of the table's columns ({examples(frame.columns, 6)}) is known to hold node ids. "
        "Name that column `node`, or pass an array whose rows follow hg.nodes"
    )


def _holds_ids(hg: Hypergraph, column: pl.Series) -> bool:
    if column.dtype.is_float() or column.dtype.is_nested() or column.is_duplicated().any():
        return False
    found = locate(hg, column.to_list()) >= 0
    # Small whole numbers are node ids by accident too often for a partial match to count.
    named = names.spelling(column.name).endswith("id")
    return bool(found.all() if column.dtype.is_numeric() and not named else found.any())
