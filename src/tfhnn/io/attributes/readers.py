"""The public readers of labels and features."""

from collections.abc import Sequence

import polars as pl
import scipy.sparse as sp

from tfhnn._typing import LabelMap, Source, StrPath
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.attributes.node_table import NodeTable
from tfhnn.io.attributes.spelling import Spelling
from tfhnn.io.formats import arrays
from tfhnn.io.options import Names, Options, as_texts
from tfhnn.io.reading import Reading, reading
from tfhnn.preprocessing.labels import bare_labels, by_node


def read_labels(
    source: Source,
    *,
    hg: Hypergraph | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    unknown_label: Names = None,
    merge_labels: bool = False,
    exact_labels: bool = False,
    label_separator: Names = None,
    several_labels: bool = False,
    numbers: bool = False,
    decimal: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> LabelMap:
    """Read a mapping from node id to label. An empty cell is an unknown label.

    Ids and labels from a file are text, as typed, so ``-1`` is a class. Labels such as ``NA``, and
    labels that differ only as ``red``, ``Red`` and ``red.`` do, are an error until an option says
    what they mean. Cells such as ``drama|crime`` or ``['drama', 'crime']`` become lists.

    Parameters
    ----------
    source : path or table
        A table, HIF with labels among the nodes' attributes, or labels alone: one a line, or .npy.
    hg : Hypergraph, optional
        Helps to tell a header from a node, and says whether labels alone count from 0 or from 1.
    id_column, label_column : str, optional
        By default they are found by their names, or are the first and the only other column.
    unknown_label : str or list of str, optional
        Labels that mean unknown, such as "NA".
    merge_labels : bool, default False
        Give labels that differ only in letter case, spaces or a final mark the commonest spelling.
    exact_labels : bool, default False
        Take every other label as a class of its own, and split no cell.
    label_separator : str or list of str, optional
        What separates several labels within a cell.
    several_labels : bool, default False
        Give each node a list, with the labels of all its rows.
    numbers : bool, default False
        Read numbers, such as ``$1,200.50``, for `NodeRegressor`.
    header : bool, optional
        Whether the first row names the columns. Needed only where that cannot be told.
    separator, decimal, encoding, sheet : str, optional
        As for `read_hypergraph`.
    """
    said = Options(header=header, separator=separator, encoding=encoding, sheet=sheet)
    classes = as_texts(unknown_label), merge_labels, exact_labels
    spelling = Spelling(*classes, as_texts(label_separator), several_labels, numbers, decimal)
    with reading(source) as account:
        if arrays.is_array(source):
            return array_labels(source, spelling, hg, account)
        table = NodeTable.read(source, said, account, hg, id_column, label_column)
        return table.labels(label_column, spelling, hg)


def array_labels(
    path: StrPath,
    spelling: Spelling,
    hg: Hypergraph | None,
    account: Reading,
    node_names: arrays.NodeNames = None,
) -> LabelMap:
    values, ids = arrays.load(path, ("y", "labels"))
    account.layout.append("an array with a label for each node")
    values = values.toarray() if sp.issparse(values) else values[:]
    values = values[:, 0] if values.shape[1:] == (1,) else values
    ids = ids or arrays.numbered_ids(hg, len(values), node_names)
    known = by_node(ids, bare_labels(values, "the array", spelling.numbers), range(len(ids)))
    if spelling.numbers or values.ndim > 1:
        return known
    return spelling.settled(_as_text(known), account)


def read_features(
    source: Source,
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
    said = Options(header=header, separator=separator, encoding=encoding, sheet=sheet)
    with reading(source) as account:
        if arrays.is_array(source):
            raise InputError("it is an array, not a table. Load it with NumPy or SciPy")
        table = NodeTable.read(source, said, account, hg, id_column)
        return table.features(as_texts(ignore), as_texts(categories), decimal)


def _as_text(labels: LabelMap) -> LabelMap:
    whole = all(isinstance(value, float) and value.is_integer() for value in labels.values())
    return {node: str(int(value) if whole else value) for node, value in labels.items()}
