"""Making groups for a plain table that has none."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._arguments import RowNumbers
from tfhnn._typing import Table
from tfhnn.exceptions import DataWarning, InputError, check_choice, check_integer
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.groups.memberships import as_ids, factorise
from tfhnn.io.guess.lists import UNLIKELY, lists_in
from tfhnn.preprocessing import names
from tfhnn.preprocessing.encoder import encode_features
from tfhnn.preprocessing.tables import as_frame, is_pandas, is_table


def from_shared_values(table: Table, columns: str | Sequence[str]) -> Hypergraph:
    """Make a node of each row, and a hyperedge of the rows that share a value in a column.

    Parameters
    ----------
    table : pandas, Polars or Arrow table
        The nodes' ids are its column ``node`` or ``id``, its pandas index, or the row numbers.
        A fitted model takes row numbers only from a table that still starts with the fit's rows.
    columns : str or sequence of str
        Each is a kind. An empty cell joins no group, and a list joins one for each item.

    Examples
    --------
    >>> people = pl.DataFrame({"node": ["ann", "bo", "cy"], "town": ["Oslo", "Rome", "Oslo"]})
    >>> hg = from_shared_values(people, "town")
    >>> hg.hyperedge_ids, hg.hyperedges
    (('town=Oslo', 'town=Rome'), [('ann', 'cy'), ('bo',)])
    """
    if not is_table(table) or not len(columns):
        raise InputError("give a pandas, Polars or Arrow table, and one or more of its columns")
    frame = as_frame(table)
    blocks, ids, kinds = [], [], []
    for given in [columns] if isinstance(columns, str) else columns:
        name = names.find_column(frame.columns, str(given)) or ""
        if frame[name].dtype == pl.String and lists_in(frame[name], (), UNLIKELY):
            message = (
                f"column {name!r} seems to hold lists, and each counts whole. Split them first"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        cells = frame.select(value=name).with_row_index("row")
        cells = cells.explode("value") if cells["value"].dtype.is_nested() else cells
        values, codes = factorise(as_ids(cells["value"], text=True).replace("", None))
        where = cells["row"].to_numpy()[codes >= 0], codes[codes >= 0]
        blocks.append(sp.coo_array((np.ones(len(where[0])), where), (frame.height, len(values))))
        ids += [f"{name}={value}" for value in values]
        kinds += [name] * len(values)
    H, nodes = sp.hstack(blocks), _row_ids(table)
    return Hypergraph.from_incidence(H, nodes=nodes, hyperedge_ids=ids, kinds=kinds)


def from_neighbours(
    X: Any, k: int = 10, *, metric: str = "euclidean", standardise: bool = True
) -> Hypergraph:
    """Make a node of each row, and a hyperedge of each row with the `k` rows nearest to it.

    Parameters
    ----------
    X : array, sparse matrix or table
        A table is encoded as features are, and gives ids as in `from_shared_values`. Leave the
        labels out of it.
    k : int, default 10
    metric : {"euclidean", "cosine", "manhattan"}
    standardise : bool, default True
        Divide a table's numbers or a dense array's columns by their standard deviations, so that
        their units do not matter.

    Examples
    --------
    >>> from_neighbours([[0.0], [1.0], [10.0], [12.0]], k=1).hyperedges
    [(0, 1), (0, 1), (2, 3), (2, 3)]
    """
    from sklearn.neighbors import kneighbors_graph

    check_integer("k", k, 1)
    check_choice("metric", metric, ("euclidean", "cosine", "manhattan"))
    hg = Hypergraph([], nodes=_row_ids(X))
    if k >= hg.n_nodes:
        raise InputError(f"k must be less than the number of rows, {hg.n_nodes}, not {k}")
    encoder, points = encode_features(hg, X)
    if standardise and not sp.issparse(X):
        columns = list(encoder.standardise) if encoder.names else slice(None)
        numbers, spread = points[:, columns], np.ones(points.shape[1])
        spread[columns] = (numbers.toarray() if sp.issparse(numbers) else numbers).std(axis=0)
        points = points * (1 / np.where(spread > 0, spread, 1))
    graph = kneighbors_graph(points, k, metric=metric) + sp.eye_array(hg.n_nodes)
    return Hypergraph.from_incidence(graph.T, nodes=hg.nodes, hyperedge_ids=hg.nodes)


def _row_ids(X: Any) -> Any:
    frame = as_frame(X) if is_table(X) else None
    if frame is not None and (named := names.matching(frame.columns, names.ID)):
        return frame[named[0]].to_list()
    if not is_pandas(X):
        rows = X if frame is None else frame
        return RowNumbers(range(rows.shape[0] if hasattr(rows, "shape") else len(rows)))
    # An index of whole numbers with no name is what remains of the row numbers after a filter.
    numbered = X.index.name is None and X.index.dtype.kind == "i" and X.index.is_unique
    return RowNumbers(X.index.tolist()) if numbered else X.index
