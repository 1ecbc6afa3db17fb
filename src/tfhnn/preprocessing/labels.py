"""Joining labels to nodes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._typing import Indices, LabelMap, Mask
from tfhnn.exceptions import InputError, examples
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.preprocessing import names
from tfhnn.preprocessing.columns import copies_of_labels
from tfhnn.preprocessing.tables import is_numbered, is_pandas, is_table, locate, split_ids

_TRUE = ["1", "1.0", "true"]


class Known(NamedTuple):
    """Labels as `join_labels` gives them, and the name that they went by, if any."""

    rows: Indices
    values: list
    title: object = None


def join_labels(
    hg: Hypergraph, labels: Any, name: str = "labels", numbers: bool = False
) -> tuple[Indices, list[Any]]:
    """The positions of the labelled nodes, ascending, and the label of each.

    `labels` is as for `NodeClassifier.fit`, and messages call it `name`. Among `numbers`, -1 is
    never taken for unknown.

    >>> join_labels(Hypergraph([["ann", "bo", "cy"]]), {"cy": "red", "ann": "blue"})
    (array([0, 2]), ['blue', 'red'])
    """
    check_hypergraph(hg)
    if isinstance(labels, Mapping):
        ids, values = list(labels), plain_labels(labels.values())
    elif is_table(labels):
        ids, values = _from_table(hg, labels, name)
    elif is_pandas(labels):
        ids, values = _from_series(hg, labels, name, numbers)
    else:
        values = bare_labels(labels, name, numbers)
        if len(values) != hg.n_nodes:
            raise InputError(
                f"`{name}` has {len(values):,} entries, but there are {hg.n_nodes:,} nodes. "
                "Give one for each of hg.nodes, or a mapping from node id to label"
            )
        rows = [row for row, value in enumerate(values) if value is not None]
        return np.array(rows, np.intp), [values[row] for row in rows]
    known = by_node(ids, values, range(len(ids)))
    ids, values = list(known), list(known.values())
    found = locate(hg, ids)
    if (found < 0).any():
        unknown = [ids[i] for i in np.flatnonzero(found < 0)]
        hg.positions(unknown, f"Correct `{name}`, or add these nodes with hg.with_nodes(ids)")
    order = np.argsort(found)
    return found[order], [values[i] for i in order.tolist()]


def by_node(ids: Sequence[Any], values: Sequence[Any], rows: Sequence[int]) -> LabelMap:
    """The known labels by id. `rows` numbers the entries, for a message."""
    known: LabelMap = {}
    for node, value, row in zip(ids, values, rows, strict=True):
        if value is not None and known.setdefault(node, value) != value:
            first = list(zip(ids, values, strict=True)).index((node, known[node]))
            raise InputError(
                f"node {examples([node])} has two labels: {examples([known[node]])} in row "
                f"{rows[first]} and {examples([value])} in row {row}. Keep one"
            )
    return known


def bare_labels(labels: Any, name: str, numbers: bool = False) -> list[Any]:
    """The entries of an array of labels, with None for the unknown ones."""
    if isinstance(labels, str | bytes | set) or not isinstance(labels, Iterable):
        raise InputError(
            f"`{name}` must map node ids to labels, not be {examples([labels])}. "
            "For a file, use read_labels(path)"
        )
    labels = labels.toarray() if sp.issparse(labels) else labels  # type: ignore[attr-defined]
    if getattr(labels, "shape", ())[1:] == (1,):
        labels = labels[:, 0]
    methods = (getattr(labels, way, None) for way in ("tolist", "to_pylist", "to_list"))
    listed = next(filter(None, methods), None)
    values = plain_labels(listed() if listed else labels)
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "U" and "nan" in values:
        raise InputError(
            f"'nan' in `{name}` may be a NaN that NumPy turned into text. Give a list, with None "
            "for unknown"
        )
    if not numbers and -1 in values:
        raise InputError(
            f"-1 in `{name}` could be a class or mean unknown. Use None or NaN for unknown, "
            "or give the known labels by node id, where -1 is a class"
        )
    return values


def _from_series(hg: Hypergraph, series: Any, name: str, numbers: bool) -> tuple[list, list]:
    index = series.index
    unindexed = index.name is None and np.array_equal(index, np.arange(len(index)))
    if unindexed and len(index) and not is_numbered(hg):
        raise InputError(
            f"the index of `{name}` only counts rows, and the nodes are {examples(hg.nodes)}. "
            "Index it by node id, or pass a dict"
        )
    values = series.astype(object).where(series.notna(), None)
    # With no index of its own, a Series is as ambiguous as an array.
    return index.tolist(), bare_labels(values, name, numbers) if unindexed else plain_labels(values)


def _from_table(hg: Hypergraph, table: Any, name: str) -> tuple[list[Any], list[Any]]:
    ids, rest = split_ids(hg, table)
    found = rest.columns if rest.width == 1 else names.matching(rest.columns, names.LABEL)
    if not found and (marked := marked_labels(rest)) is not None:
        return ids, marked
    if len(found) != 1:
        raise InputError(
            f"cannot tell which column of `{name}` holds the labels: {examples(rest.columns, 6)}. "
            "Name it `label`"
        )
    if is_pandas(table):  # read from pandas itself, where categories keep their own type
        column = table.iloc[:, [str(title) for title in table.columns].index(found[0])]
        return ids, plain_labels(column.astype(object).where(column.notna(), None))
    return ids, plain_labels(rest[found[0]].to_list())


def marked_labels(table: pl.DataFrame) -> list[list[str] | None] | None:
    """Each row's labels, if the table has a column of 0 and 1 for each. An empty row is unknown."""
    if table.width < 2 or any(dtype.is_nested() for dtype in table.dtypes):
        return None
    cells = table.select(pl.all().cast(pl.String).str.to_lowercase().replace("nan", None))
    if not pl.concat(cells).drop_nulls().is_in(["0", "0.0", "false", *_TRUE]).all():
        return None
    marks = cells.select(pl.all().is_in(_TRUE).fill_null(False)).to_numpy()
    known = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    pairs = zip(marks, known, strict=True)
    return [list(compress(table.columns, row)) if filled else None for row, filled in pairs]


def plain_labels(values: Iterable[Any]) -> list[Any]:
    """Python values in place of NumPy's and PyTorch's, lists for sets, and None for NaN."""
    plain = list(values)
    if not set(map(type, plain)) <= {str, int, bool, type(None)}:
        plain = [value.tolist() if hasattr(value, "tolist") else value for value in plain]
        if odd := [value for value in plain if isinstance(value, dict)]:
            raise InputError(f"{examples(odd, 1)} is no label. Give a label, or a list of them")
        plain = [_listed(v) if isinstance(v, list | set | frozenset) else v for v in plain]
        # pandas' NA is not unequal to itself either: the comparison gives NA again.
        plain = [value if (value == value) is True else None for value in plain]
    return plain


def _listed(several: Collection[Any]) -> list[Any] | None:
    """A row of NaN stands for a node whose labels are unknown."""
    items = plain_labels(several if isinstance(several, list) else sorted(several, key=repr))
    if (None in items and any(item is not None for item in items)) or list in map(type, items):
        raise InputError(f"{examples([several])} is no list of labels. Give all of them, or None")
    return None if None in items else items


def as_text(labels: Iterable[Any]) -> pl.Series:
    """Labels as a column of features would spell them."""
    joined = (" ".join(map(str, one)) if isinstance(one, list) else one for one in labels)
    return pl.Series([None if label is None else str(label) for label in joined], dtype=pl.String)


def label_columns(table: dict[str, pl.Series], has_row: Mask, labels: Known) -> list[str]:
    """The columns of a table of features that hold the labels, by their names or their values."""
    kept, titles = has_row[labels.rows], {"label", names.spelling(str(labels.title or "label"))}
    given = as_text(labels.values).filter(kept)
    several = list in map(type, labels.values)
    copies = copies_of_labels(table.values(), labels.rows[kept], given, several)
    return [name for name in table if names.spelling(name) in titles or name in copies]
