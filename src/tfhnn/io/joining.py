"""Joining a file of features and a file of labels to a hypergraph, losing no node."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from tfhnn.errors import DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.inputs.features import warn_undescribed
from tfhnn.inputs.tables import as_nodes
from tfhnn.io import arrays, hif
from tfhnn.io.attributes import NodeTable, array_labels
from tfhnn.io.files import reading


@dataclass(frozen=True)
class FeatureFile:
    path: str | None
    used: bool = True  # False if it is read only for its column of labels
    ids: str | None = None  # a file that names an array's rows
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    sheet: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class LabelFile:
    path: str | None  # None if the labels are among the features
    used: bool = True  # False if the column is named only to keep it out of the features
    column: str | None = None
    sheet: str | None = None


def join_files(
    hg: Hypergraph,
    features: FeatureFile,
    labels: LabelFile,
    id_column: str | None = None,
    encoding: str | None = None,
    node_names: arrays.NodeNames = None,
) -> tuple[Hypergraph, Any, dict[Any, Any] | None]:
    """The hypergraph with every node that any file names, its features and its labels."""
    given = [name for name in (id_column, labels.column) if name]

    def open_nodes(path: str | None, sheet: str | None, second: bool = False) -> NodeTable | None:
        if path is None or arrays.is_array(path):
            return None
        with reading(path):  # `id_column` need not be in the second of two tables
            return NodeTable.read(path, hg, id_column, given, None, None, encoding, sheet, second)

    table = open_nodes(features.path, features.sheet)
    X, known, label_column = None, None, labels.column
    if labels.used:
        apart = labels.path and (labels.path, labels.sheet) != (features.path, features.sheet)
        source = open_nodes(labels.path, labels.sheet, table is not None) if apart else table
        known, label_column = _labels(hg, labels, source, features.path, node_names)
    if known is not None:
        if features.used and table is not None and source is table:  # one note for the one file
            hg, _ = _with_nodes(hg, table.distinct_nodes(), features.path)
        hg, ids = _with_nodes(hg, list(known), labels.path or features.path)
        known = dict(zip(ids, known.values(), strict=True))
    if features.used and table is not None:
        hg, X = _table_features(hg, table, features, label_column, known or {})
    elif features.used and features.path is not None:
        hg, X = _array_features(hg, features, encoding, node_names)
    return hg, X, known


def _labels(
    hg: Hypergraph,
    labels: LabelFile,
    table: NodeTable | None,
    features_path: str | None,
    node_names: arrays.NodeNames,
) -> tuple[dict[Any, Any] | None, str | None]:
    """The labels, and the name of the column that they came from."""
    if table is None:
        if labels.column and not labels.path:
            raise InputError("--label-column needs a table. Name one with --labels or --features")
        with reading(labels.path):
            return (array_labels(labels.path, hg, node_names) if labels.path else None), None
    if not (labels.path or labels.column or names.matching(table.columns, names.LABEL[:1])):
        return None, None
    with reading(labels.path or features_path):
        known = table.labels(labels.column, hg, node_names)
        return known, table.label_column(labels.column) if table.columns else table.id_column


def _with_nodes(hg: Hypergraph, ids: list[Any], path: Any) -> tuple[Hypergraph, list[Any]]:
    """`hg` with all of a file's ids as nodes, and those ids as `hg` spells them."""
    ids = as_nodes(hg, ids)
    new = [ids[i] for i in np.flatnonzero(hg.find(ids) < 0)]
    if len(new) == len(ids):
        raise InputError(
            f"{path}: none of its ids ({examples(ids)}) is a node. The nodes look like "
            f"{examples(hg.nodes)}. Use the same ids, or name their column with --id-column"
        )
    if not new:
        return hg, ids
    message = (
        f"{path}: {len(new):,} of its {len(ids):,} ids are in no group, and are kept as isolated "
        f"nodes: {examples(new)}"
    )
    warnings.warn(message, DataWarning, stacklevel=2)
    return hg.with_nodes(new), ids


def _table_features(
    hg: Hypergraph,
    table: NodeTable,
    file: FeatureFile,
    label_column: str | None,
    labels: dict[Any, Any],
) -> tuple[Hypergraph, Any]:
    # The labels must not come back as a feature, even from another file.
    label = names.spelling(label_column or "")
    named = label and not label.removeprefix("column").isdigit()
    leaks = [name for name in table.columns if named and names.spelling(name) == label]
    with reading(file.path):
        for name in [name for name in table.copies_of(labels) if name not in leaks]:
            message = f"{file.path}: column {name!r} repeats the labels, so it is not a feature"
            warnings.warn(message, DataWarning, stacklevel=2)
            leaks.append(name)
        X = table.features([*file.ignore, *leaks], file.categories, file.decimal)
    if X.width == 1 and hif.is_json(file.path):
        return hg, None
    hg, _ = _with_nodes(hg, X["node"].to_list(), file.path)
    return hg, X if X.width > 1 else None


def _array_features(
    hg: Hypergraph, file: FeatureFile, encoding: str | None, node_names: arrays.NodeNames
) -> tuple[Hypergraph, Any]:
    with reading(file.path):
        X, ids = arrays.load(file.path, ("X", "x", "features"))
        ids = arrays.read_ids(file.ids, encoding) if file.ids else ids
        ids = ids or arrays.numbered_ids(hg, X.shape[0], node_names)
        if not len(ids) == len(set(ids)) == X.shape[0]:
            raise InputError(
                f"it has {X.shape[0]:,} rows, but {len(ids):,} ids, {len(set(ids)):,} of them "
                "distinct. Give one id for each row"
            )
    hg, ids = _with_nodes(hg, ids, file.path)
    rows = hg.find(ids)
    lacking = np.setdiff1d(np.arange(hg.n_nodes), rows)
    if len(lacking) and not sp.issparse(X):
        return hg, dict(zip(ids, X[:], strict=True))
    if len(lacking):
        warn_undescribed(hg, lacking)
        X.resize(hg.n_nodes, X.shape[1])
    # The nodes move to the rows, so that a memory-mapped array stays on disk.
    return hg.reordered(np.concatenate([rows, lacking])), X
