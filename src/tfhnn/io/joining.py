"""Joining a file of features and a file of labels to a hypergraph, losing no node."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tfhnn.errors import AmbiguityError, DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.inputs.features import RowsById
from tfhnn.inputs.tables import as_nodes
from tfhnn.io import arrays
from tfhnn.io.attributes import array_labels
from tfhnn.io.node_table import NodeTable
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading, reading
from tfhnn.io.spelling import Spelling


@dataclass(frozen=True)
class FeatureFile:
    path: str | None
    used: bool = True  # False if it is read only for its column of labels
    ids: str | None = None  # a file that names an array's rows
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    sheet: str | None = None
    decimal: str | None = None
    optional: bool = False  # True for a file of groups, whose nodes may have no attributes


@dataclass(frozen=True)
class LabelFile:
    path: str | None  # None if the labels are among the features
    used: bool = True  # False if the column is named only to keep it out of the features
    column: str | None = None
    sheet: str | None = None
    spelling: Spelling = field(default_factory=Spelling)


def join_files(
    hg: Hypergraph,
    features: FeatureFile,
    labels: LabelFile,
    id_column: str | None = None,
    encoding: str | None = None,
    node_names: arrays.NodeNames = None,
) -> tuple[Hypergraph, Any, dict[Any, Any] | None]:
    """The hypergraph with every node that any file names, its features and its labels."""

    def open_nodes(file: FeatureFile | LabelFile, second: bool = False) -> NodeTable | None:
        if file.path is None or arrays.is_array(file.path):
            return None
        account, said = Reading(file.path), Options(encoding=encoding, sheet=file.sheet)
        sheet = "features_sheet" if file is features else "labels_sheet"
        with _renaming("sheet", sheet), account.naming_errors():
            # `id_column` need not be in the second of two tables.
            return NodeTable.read(file.path, said, account, hg, id_column, labels.column, second)

    table = source = open_nodes(features)
    X, known, label_column = None, None, labels.column
    if labels.used:
        if labels.path and (str(labels.path), labels.sheet) != (str(features.path), features.sheet):
            source = open_nodes(labels, table is not None)
        known, label_column = _labels(hg, labels, source, node_names)
        if source is not None and source is not table:
            source.account.tell()
    if known is not None:
        if features.used and table is not None and source is table:  # one note for the one file
            hg, _ = _with_nodes(hg, table.distinct_nodes(), features.path)
        hg, ids = _with_nodes(hg, list(known), labels.path or features.path)
        known = dict(zip(ids, known.values(), strict=True))
    if features.used and table is not None:
        own = [label_column] if source is table and known and label_column else []
        features = replace(features, ignore=[*features.ignore, *own])
        hg, X = _table_features(hg, table, features, label_column, known or {})
    elif features.used and features.path is not None:
        hg, X = _array_features(hg, features, encoding, node_names)
    if table is not None and (
        X is not None or (known and source is table) or not features.optional
    ):
        table.account.tell()
    return hg, X, known


@contextmanager
def _renaming(option: str, name: str) -> Iterator[None]:
    """Make cures name the option that applies to this file."""
    try:
        yield
    except AmbiguityError as error:
        cures = {
            k: {name if o == option else o: v for o, v in c.items()} for k, c in error.cures.items()
        }
        raise AmbiguityError(error.args[0], cures) from None


def _labels(
    hg: Hypergraph,
    labels: LabelFile,
    table: NodeTable | None,
    node_names: arrays.NodeNames,
) -> tuple[dict[Any, Any] | None, str | None]:
    """The labels, and the name of the column that they came from."""
    if table is None:
        if labels.column:
            raise InputError("--label-column needs a table. Name one with --labels or --features")
        if not labels.path:
            return None, None
        with reading(labels.path) as account:
            known = array_labels(labels.path, hg, account, node_names)
            return labels.spelling.settled(known, account), None
    if not (labels.path or labels.column or names.matching(table.columns, names.LABEL[:1])):
        return None, None
    with table.account.naming_errors():
        known = labels.spelling.settled(table.labels(labels.column, hg, node_names), table.account)
        column = table.label_column(labels.column) if table.columns else table.id_column
        return known, column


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
    with table.account.naming_errors():
        for name in [
            name for name in table.copies_of(labels) if name not in [*leaks, *file.ignore]
        ]:
            message = f"{file.path}: column {name!r} repeats the labels, so it is not a feature"
            warnings.warn(message, DataWarning, stacklevel=2)
            leaks.append(name)
        X = table.features([*file.ignore, *leaks], file.categories, file.decimal)
    if X.width == 1 and file.optional:
        return hg, None
    hg, _ = _with_nodes(hg, X["node"].to_list(), file.path)
    return hg, X if X.width > 1 else None


def _array_features(
    hg: Hypergraph, file: FeatureFile, encoding: str | None, node_names: arrays.NodeNames
) -> tuple[Hypergraph, Any]:
    with reading(file.path) as account:
        X, ids = arrays.load(file.path, ("X", "x", "features"))
        account.layout.append(f"an array of shape {X.shape}, with a row for each node")
        ids = arrays.read_ids(file.ids, encoding) if file.ids else ids
        ids = ids or arrays.numbered_ids(hg, X.shape[0], node_names)
        if not len(ids) == len(set(ids)) == X.shape[0]:
            raise InputError(
                f"it has {X.shape[0]:,} rows, but {len(ids):,} ids, {len(set(ids)):,} of them "
                "distinct. Give one id for each row"
            )
    hg, ids = _with_nodes(hg, ids, file.path)
    rows = hg.find(ids)
    if len(rows) < hg.n_nodes:
        return hg, RowsById(ids, X[:])
    # The nodes move to the rows, so that a memory-mapped array stays on disk.
    return hg.reordered(rows), X
