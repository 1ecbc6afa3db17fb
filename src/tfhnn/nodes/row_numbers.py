"""Keeping the labels of one table's rows from another table's rows of the same numbers."""

import numpy as np

from tfhnn._arguments import RowNumbers
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph


def check_same_rows(fitted: Hypergraph, hg: Hypergraph) -> None:
    """Row numbers are ids only if the rows are in the groups that they were in at the fit."""
    if not isinstance(hg.nodes, RowNumbers) or hg.nodes is fitted.nodes:
        return
    before = fitted.find(hg.nodes)
    rows = np.flatnonzero(before >= 0)
    groups = Hypergraph([], nodes=fitted.hyperedge_ids).find(hg.hyperedge_ids)
    # A new row's own group of neighbours says nothing about the old rows in it.
    telling = (groups >= 0) | (hg.find(hg.hyperedge_ids) < 0)
    old = fitted.incidence(bool).tocsr()[before[rows]]
    new = hg.incidence(bool).tocsr()[rows]
    most = min(old.nnz, new[:, telling].nnz)
    old, new = old[:, groups[groups >= 0]], new[:, groups >= 0]
    by_chance = old.sum(axis=0) @ new.sum(axis=0) / max(1, len(rows))
    if old.multiply(new).nnz < (most + by_chance) / 2:
        raise other_rows()


def other_rows() -> InputError:
    return InputError(
        "these nodes are row numbers, and may be other rows than had those numbers at the fit. "
        "Give each row an id in a column named `node`, and pass the old rows with the new"
    )
