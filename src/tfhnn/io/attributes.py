"""Reading labels and features: tables with a row for each node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from tfhnn.errors import InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.inputs.columns import copies_of_labels
from tfhnn.inputs.labels import bare_labels, by_node
from tfhnn.inputs.names import find_column, flag
from tfhnn.inputs.tables import locate
from tfhnn.io import arrays, hif
from tfhnn.io.files import is_path, reading
from tfhnn.io.grid import ROW, Grid, columns_of, open_table
from tfhnn.io.headers import node_rows
from tfhnn.io.memberships import as_ids
from tfhnn.io.values import as_dates, as_numbers, decimal_mark, refuse, without_missing

MOSTLY = 0.9  # text among this share of numbers is a slip, not a category


def read_labels(
    source: Any,
    *,
    hg: Hypergraph | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> dict[Any, Any]:
    """Read a mapping from node id to label. An empty cell is an unknown label.

    Ids and labels from a file are text, as typed, so ``-1`` and ``NA`` are classes.

    Parameters
    ----------
    source : path or table
        A table, HIF with labels among the nodes' attributes, or labels alone: one a line, or .npy.
    hg : Hypergraph, optional
        Helps to tell a header from a node, and says whether labels alone count from 0 or from 1.
    id_column, label_column : str, optional
        By default they are found by their names, or are the first and the only other column.
    header : bool, optional
        Whether the first row names the columns. Needed only where that cannot be told.
    separator, encoding, sheet : str, optional
        As for `read_hypergraph`.
    """
    with reading(source):
        if arrays.is_array(source):
            return array_labels(source, hg)
        given = [name for name in (id_column, label_column) if name]
        options = header, separator, encoding, sheet
        return NodeTable.read(source, hg, id_column, given, *options).labels(label_column, hg)


def array_labels(
    path: Any, hg: Hypergraph | None, node_names: arrays.NodeNames = None
) -> dict[Any, str]:
    values, ids = arrays.load(path, ("y", "labels"))
    ids = ids or arrays.numbered_ids(hg, len(values), node_names)
    return _as_text(by_node(ids, bare_labels(values, "the array"), range(len(ids))))


def read_features(
    source: Any,
    *,
    hg: Hypergraph | None = None,
    id_column: str | None = None,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read a table of features, ready for `propagate` or a model.

    Parameters
    ----------
    source : path or table
        A table, or HIF with features among the nodes' attributes.
    hg : Hypergraph, optional
        Helps to tell a header from a node.
    id_column : str, optional
        By default the column named ``node`` or ``id``, or else the first.
    ignore : sequence of str
        Columns to leave out. One named ``label`` is always left out.
    categories : sequence of str
        Columns whose numbers are only names, such as store numbers.
    header : bool, optional
        As for `read_labels`.
    separator, decimal, encoding, sheet : str, optional
        As for `read_hypergraph`.

    Returns
    -------
    polars.DataFrame
        The column ``node``, then numbers, dates and text, with null in the empty cells.
    """
    with reading(source):
        if arrays.is_array(source):
            raise InputError("it is an array, not a table. Load it with NumPy or SciPy")
        options = header, separator, encoding, sheet
        table = NodeTable.read(source, hg, id_column, [id_column] if id_column else [], *options)
        return table.features(ignore, categories, decimal)


@dataclass(frozen=True)
class NodeTable:
    """A table whose id column is known. Labels and features may both come from it."""

    table: pl.DataFrame
    id_column: str
    separator: str
    from_file: bool

    @classmethod
    def read(
        cls,
        source: Any,
        hg: Hypergraph | None,
        id_column: str | None,
        given: list[str],
        header: bool | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        optional_id: bool = False,
    ) -> "NodeTable":
        table: Grid | pl.DataFrame
        if is_path(source) and hif.is_json(source):
            document = hif.load(source, encoding)
            is_hif = isinstance(document, dict)
            table = hif.node_table(document) if is_hif else hif.records_table(document, [])
            id_column = "node" if is_hif else id_column
        else:
            table = open_table(source, separator, encoding, sheet)
        if isinstance(table, Grid):
            separator, table = table.separator, node_rows(table, given, header, hg)
        columns = columns_of(table)
        if not columns:
            raise InputError("the file is empty. Check that it is the right one")
        if id_column and optional_id and not names.spelled(columns, id_column):
            id_column = None
        found = find_column(columns, id_column) or _likeliest_ids(table, hg)
        if columns[0] == "column 1" != found and "column 2" not in columns:
            table = table.drop(columns[0])  # R and pandas save their row numbers under no name
        return cls(table, found, separator or ",", is_path(source))

    @property
    def columns(self) -> list[str]:
        return [name for name in columns_of(self.table) if name != self.id_column]

    def _ids(self, name: str) -> pl.Series:
        if self.table[name].dtype.is_nested():
            raise InputError(f"column {name!r} holds lists. A node takes one id and one label")
        return as_ids(self.table[name], self.from_file)

    def _nodes(self) -> pl.Series:
        ids = self._ids(self.id_column)
        refuse(self.table, self.id_column, ids.is_null(), "should name a node. Fill it in")
        return ids

    def distinct_nodes(self) -> list[Any]:
        return self._nodes().unique(maintain_order=True).to_list()

    def label_column(self, given: str | None) -> str:
        found = find_column(self.columns, given, names.LABEL, "label_column")
        if found is None and len(self.columns) != 1:
            raise InputError(
                f"cannot tell which column holds the labels: {examples(self.columns, 8)}. "
                f"Name it with {flag('label_column')}"
            )
        return found or self.columns[0]

    def labels(
        self, column: str | None, hg: Hypergraph | None, node_names: arrays.NodeNames = None
    ) -> dict[Any, Any]:
        rows = self.table[ROW].to_list()
        if not self.columns and self.table.height:  # labels alone: an empty line keeps its place
            first = 1 if self.id_column == "column 1" else rows[0]
            numbered = arrays.numbered_ids(hg, rows[-1] - first + 1, node_names)
            ids, values = [numbered[row - first] for row in rows], self._ids(self.id_column)
        else:
            ids, values = self._nodes().to_list(), self._ids(self.label_column(column))
        if not values.count():
            raise InputError("it holds no labels. Fill in some")
        return by_node(ids, values.to_list(), rows)

    def copies_of(self, labels: dict[Any, Any]) -> list[str]:
        """The columns that agree with `labels` on every node, beyond what chance could do."""
        given = pl.Series(map(labels.get, self._nodes().to_list()), dtype=pl.String)
        rows = given.is_not_null().arg_true().to_numpy()
        return copies_of_labels(self.table[self.columns], rows, given.drop_nulls())

    def features(
        self, ignore: Sequence[str], categories: Sequence[str], decimal: str | None
    ) -> pl.DataFrame:
        unused = {find_column(self.columns, name) for name in ignore}
        unused |= {*names.matching(self.columns, names.LABEL[:1])}
        named = {find_column(self.columns, name) for name in categories}
        used = [name for name in self.columns if name not in unused]
        typed = [name for name in used if name not in named and self.table[name].dtype == pl.String]
        mark = decimal_mark((self.table[name] for name in typed), decimal, self.separator)
        columns = {name: self.table[name] for name in used}
        columns |= {name: as_ids(columns[name], text=True) for name in used if name in named}
        columns |= {name: self._typed(name, mark) for name in typed}
        if "node" in columns:
            raise InputError("the column 'node' is not the ids. Rename it or leave it out")
        nodes = self._nodes()
        features = pl.DataFrame({"node": nodes, **columns})
        if nodes.is_duplicated().any():
            distinct = features.select(pl.struct(pl.all()).is_first_distinct()).to_series()
            features, rows = features.filter(distinct), self.table[ROW].filter(distinct)
            if len(twice := features["node"].filter(features["node"].is_duplicated())):
                first, second = rows.filter(features["node"] == twice[0]).head(2)
                raise InputError(
                    f"node {examples(twice[:1])} has different features in rows {first} and "
                    f"{second}. Keep one, or name the right column of ids with {flag('id_column')}"
                )
        return features

    def _typed(self, name: str, decimal: str) -> pl.Series:
        """A column of text as the numbers, dates or truth values that it spells, if it does."""
        text = self.table[name]
        numbers = as_numbers(text, decimal)
        whole = numbers.cast(pl.Int64, strict=False)
        integral = (numbers == numbers.round()).all()
        if integral and text.str.contains(r"^(0\d+|\d{20,})$").any():
            return text  # postcodes and serial numbers
        if numbers.count() == text.count():
            return whole if whole.eq_missing(numbers).all() else numbers
        text = without_missing(text)
        either = numbers.fill_null(as_numbers(text, "," if decimal == "." else "."))
        if either.count() >= MOSTLY * text.count():
            why = f"is not a number, as the rest are. Correct it, or use {flag('categories')}"
            refuse(self.table, name, numbers.is_null() & text.is_not_null(), why)
            return numbers
        if text.str.to_lowercase().is_in(["true", "false"]).all():
            return text.str.to_lowercase() == "true"
        dates = as_dates(self.table, name)
        return self.table[name] if dates is None else dates


def _likeliest_ids(table: pl.DataFrame, hg: Hypergraph | None) -> str:
    """The column `node`, or else the one that names most nodes among those that might hold ids."""
    columns = columns_of(table)
    if named := names.matching(columns, names.ID[:1]):
        return named[0]
    labels = names.matching(columns, names.LABEL)
    first = [name for name in columns if name not in labels][:1] or columns[:1]
    members = names.matching(columns, names.MEMBER)
    ranked = names.matching(columns, names.ID) + (
        members + first if first == ["column 1"] else first
    )
    ranked += members + [name for name in columns if names.stem(name) != names.spelling(name)]
    ranked = [name for name in dict.fromkeys(ranked) if not table[name].dtype.is_nested()]
    if hg is None or len(ranked) < 2:
        return (ranked or first)[0]
    distinct = {name: as_ids(table[name], text=True).unique().to_list() for name in ranked}
    return max(ranked, key=lambda name: (locate(hg, distinct[name]) >= 0).sum())


def _as_text(labels: dict[Any, Any]) -> dict[Any, str]:
    whole = all(isinstance(value, float) and value.is_integer() for value in labels.values())
    return {node: str(int(value) if whole else value) for node, value in labels.items()}
