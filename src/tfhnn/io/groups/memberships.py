"""From a row for each membership to a Hypergraph. Every layout of groups ends here."""

from collections.abc import Hashable, Sequence

import numpy as np
import polars as pl
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn._arguments import Coded, Distinct
from tfhnn._typing import Indices
from tfhnn.hypergraph import Hypergraph
from tfhnn.preprocessing.tables import WHOLE_NUMBER


def assemble(rows: pl.DataFrame) -> Hypergraph:
    """Build from the columns `group`, `node` and, if present, `kind`, `weight` and `member_weight`.

    A row with no node only declares its group, and a row with no group only its node. Groups come
    in order of first appearance.
    """
    groups, group_codes = _factorise_runs(rows["group"])
    nodes, node_codes = factorise(rows["node"], ascending=True)
    complete = (group_codes >= 0) & (node_codes >= 0)
    both = slice(None) if complete.all() else complete
    entries = np.ones(rows.height, bool)
    if "member_weight" in rows:
        entries = rows["member_weight"].fill_null(1.0).to_numpy()
    weights = np.ones(len(groups))
    if "weight" in rows:
        given = rows["weight"].is_not_null().to_numpy() & (group_codes >= 0)
        weights[group_codes[given]] = rows["weight"].to_numpy()[given]
    where = node_codes[both], group_codes[both]
    H = sp.coo_array((entries[both], where), (len(nodes), len(groups)))
    return Hypergraph.from_incidence(
        H,
        nodes=nodes,
        weights=weights,
        hyperedge_ids=groups,
        weighted_members="member_weight" in rows,
        kinds=_kinds(rows["kind"], group_codes) if "kind" in rows else None,
    )


def _kinds(column: pl.Series, group_codes: Indices) -> Coded:
    names, codes = _factorise_runs(column)
    by_group, grouped = np.zeros(group_codes.max(initial=-1) + 1, np.int32), group_codes >= 0
    by_group[group_codes[grouped]] = codes[grouped]
    return Coded([*map(str, names)], by_group)


def factorise(
    ids: pl.Series, ascending: bool = False
) -> tuple[Sequence[Hashable], NDArray[np.int32]]:
    """The distinct ids by first appearance, and each row's position among them, or -1 for null.

    With `ascending`, ids that are all whole numbers are put in numerical order.
    """
    # Each row's first occurrence. This is about twice as fast as a cast to Categorical.
    numbered = ids.to_frame("id").with_row_index()
    origins = numbered.select(pl.col("index").first().over("id")).to_series()
    first = (origins.eq(numbered["index"]) & ids.is_not_null()).arg_true()
    distinct = ids.gather(first)
    if ascending and (numbers := _whole_numbers(distinct)) is not None:
        order = numbers.arg_sort()
        first, distinct = first.gather(order), distinct.gather(order)
    position = np.full(len(ids), -1, np.int32)
    position[first.to_numpy()] = np.arange(len(first))
    return _listed(distinct), position[origins.to_numpy()]


def _factorise_runs(ids: pl.Series) -> tuple[Sequence[Hashable], NDArray[np.int32]]:
    """`factorise`, sooner where equal ids stand together, as the rows of a group mostly do."""
    run = ids.rle_id().to_numpy().astype(np.int32)
    heads = ids.gather(np.flatnonzero(np.diff(run, prepend=-1)))
    if heads.has_nulls() or heads.n_unique() < len(heads):
        distinct, codes = factorise(heads)
        return distinct, codes[run]
    return _listed(heads), run


def _listed(ids: pl.Series) -> Distinct:
    """A key of several columns becomes a tuple."""
    return Distinct(ids.struct.unnest().rows() if ids.dtype == pl.Struct else ids.to_list())


def _whole_numbers(ids: pl.Series) -> pl.Series | None:
    if ids.dtype == pl.String and ids.str.contains(f"^({WHOLE_NUMBER})$").all():
        return ids.cast(pl.Int64)
    return ids if ids.dtype.is_integer() else None


def as_ids(column: pl.Series, text: bool) -> pl.Series:
    """A typed column as ids, all of them `text` if they come from a file."""
    if column.dtype.is_float():  # pandas turns whole numbers into floats to make room for NaN
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        column = whole if whole.eq_missing(column).all() else column
    if text or column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        column = column.cast(pl.String)
    if text and (column.str.len_bytes() > column.str.len_chars()).any():
        return column.str.normalize("NFC")  # "é" can be one character or two, and looks the same
    return column


def in_one_type(parts: pl.DataFrame) -> pl.DataFrame:
    """Columns of members side by side, where pandas has made 7.0 of 7 in those with gaps."""
    if any(dtype.is_nested() for dtype in parts.dtypes):
        return parts
    columns = [as_ids(column, text=False) for column in parts]
    types = {column.dtype for column in columns if column.count()}
    if all(dtype.is_integer() for dtype in types):
        return pl.DataFrame(columns).cast(pl.Int64)
    if len(types) == 1 and pl.String not in types:
        return pl.DataFrame(columns).cast(types.pop())
    parts = pl.DataFrame(columns).cast(pl.String)
    cells = pl.concat(parts.head(1000)).drop_nulls()
    floats = cells.str.ends_with(".0")
    if floats.any() and not floats.all() and cells.str.contains(r"^\d+(\.0)?$").all():
        return parts.with_columns(pl.all().str.strip_suffix(".0"))
    return parts
