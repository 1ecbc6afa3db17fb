"""Joining a file of features and a file of labels to a hypergraph, losing no node."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfhnn._typing import LabelMap, Matrix, PerNode, StrPath, Table
from tfhnn.exceptions import AmbiguityError, DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.attributes.node_table import NodeTable
from tfhnn.io.attributes.readers import array_labels
from tfhnn.io.attributes.spelling import Spelling
from tfhnn.io.formats import arrays
from tfhnn.io.formats.sources import declared_format
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading, reading
from tfhnn.preprocessing import names
from tfhnn.preprocessing.encoder import RowsById
from tfhnn.preprocessing.tables import as_nodes


@dataclass(frozen=True)
class NodeFiles:
    """What the command line says about features and labels, under the names of its options."""

    features: Any = None
    no_features: bool = False  # then that file is read only for its column of labels
    optional: bool = False  # whether it is the file of groups, whose nodes may have no attributes
    feature_ids: str | None = None
    ignore_columns: Sequence[str] = ()
    categories: Sequence[str] = ()
    features_sheet: str | None = None
    labels: Any = None
    no_labels: bool = False  # then their column is named only to keep it out of the features
    label_column: str | None = None
    labels_sheet: str | None = None
    unknown_label: Sequence[str] = ()
    merge_labels: bool = False
    exact_labels: bool = False
    label_separator: Sequence[str] = ()
    several_labels: bool = False
    numbers: bool = False
    id_column: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    name_of: arrays.NodeNames = None

    def join(self, hg: Hypergraph) -> tuple[Hypergraph, PerNode | None, LabelMap | None]:
        """The hypergraph with every node that any file names, its features and its labels."""
        table = source = self._open(hg, self.features, "features_sheet", second=False)
        X: PerNode | None = None
        known, label_column = None, self.label_column
        if not self.no_labels:
            labels = str(self.labels), self.labels_sheet
            if self.labels and labels != (str(self.features), self.features_sheet):
                source = self._open(hg, self.labels, "labels_sheet", table is not None)
            known, label_column = self._known(hg, source)
            if source is not None and source is not table:
                source.account.tell()
        if known is not None:
            if not self.no_features and table and source is table:  # one note for the one file
                hg, _ = _with_nodes(hg, table.distinct_nodes(), self.features)
            hg, ids = _with_nodes(hg, list(known), self.labels or self.features)
            known = dict(zip(ids, known.values(), strict=True))
        if not self.no_features and table:
            own = [label_column] if source is table and known and label_column else []
            files = replace(self, ignore_columns=[*self.ignore_columns, *own])
            hg, X = files._table_features(hg, table, label_column, known or {})
        elif not self.no_features and self.features is not None:
            hg, X = self._array_features(hg)
        if table and (X is not None or (known and source is table) or not self.optional):
            table.account.tell()
        return hg, X, known

    def names(self, hg: Hypergraph, column: str, groups: StrPath) -> dict[Hashable, str]:
        """What each node is called, by a column of the features or the labels, or else of HIF."""
        sources = [(self.features, "features_sheet"), (self.labels, "labels_sheet")]
        sources += [(groups, "features_sheet")] * (declared_format(groups) == "hif")
        for path, sheet in sources:
            table = self._open(hg, path, sheet, second=True)
            if table and (found := names.spelled(table.columns, column)):
                ids, texts = (
                    as_nodes(hg, table.nodes().to_list()),
                    as_ids(table.table[found[0]], True),
                )
                return dict(zip(ids, texts, strict=True))
        raise InputError(f"neither the features nor the labels have a column {column!r} of names")

    def _open(self, hg: Hypergraph, path: Any, sheet: str, second: bool) -> NodeTable | None:
        """`sheet` is the option that names this file's sheet. A `second` may lack `id_column`."""
        if path is None or arrays.is_array(path):
            return None
        account, said = Reading(path), Options(encoding=self.encoding, sheet=getattr(self, sheet))
        try:
            with account.naming_errors():
                columns = self.id_column, self.label_column
                return NodeTable.read(path, said, account, hg, *columns, second)
        except AmbiguityError as error:
            cures = {k: {sheet: c["sheet"]} if "sheet" in c else c for k, c in error.cures.items()}
            raise AmbiguityError(error.args[0], cures) from None

    def _known(self, hg: Hypergraph, table: NodeTable | None) -> tuple[LabelMap | None, str | None]:
        """The labels, and the name of the column that they came from."""
        column = self.label_column
        classes = self.unknown_label, self.merge_labels, self.exact_labels
        lists = self.label_separator, self.several_labels
        spelling = Spelling(*classes, *lists, self.numbers, self.decimal)
        if table is None:
            if column:
                raise InputError(
                    "--label-column needs a table. Name one with --labels or --features"
                )
            if not self.labels:
                return None, None
            with reading(self.labels) as account:
                return array_labels(self.labels, spelling, hg, account, self.name_of), None
        if not (self.labels or column or names.matching(table.columns, names.LABEL[:1])):
            return None, None
        with table.account.naming_errors():
            known = table.labels(column, spelling, hg, self.name_of)
            if table.marks(column, spelling) is not None:
                return known, None
            return known, table.label_column(column) if table.columns else table.id_column

    def _table_features(
        self, hg: Hypergraph, table: NodeTable, label_column: str | None, labels: LabelMap
    ) -> tuple[Hypergraph, Table | None]:
        # The labels must not come back as a feature, even from another file.
        label, ignored = names.spelling(label_column or ""), [*self.ignore_columns]
        if label and not label.removeprefix("column").isdigit():
            ignored += [name for name in table.columns if names.spelling(name) == label]
        with table.account.naming_errors():
            copies = [name for name in table.copies_of(labels) if name not in ignored]
            for name in copies:
                why = f"{self.features}: column {name!r} repeats the labels, so it is not a feature"
                warnings.warn(why, DataWarning, stacklevel=2)
            X = table.features(ignored + copies, self.categories, self.decimal)
        if X.width == 1 and self.optional:
            return hg, None
        hg, _ = _with_nodes(hg, X["node"].to_list(), self.features)
        return hg, X if X.width > 1 else None

    def _array_features(self, hg: Hypergraph) -> tuple[Hypergraph, Matrix | RowsById]:
        with reading(self.features) as account:
            X, ids = arrays.load(self.features, ("X", "x", "features"))
            account.layout.append(f"an array of shape {X.shape}, with a row for each node")
            ids = arrays.read_ids(self.feature_ids, self.encoding) if self.feature_ids else ids
            ids = ids or arrays.numbered_ids(hg, X.shape[0], self.name_of)
            if not len(ids) == len(set(ids)) == X.shape[0]:
                raise InputError(
                    f"it has {X.shape[0]:,} rows, but {len(ids):,} ids, {len(set(ids)):,} of them "
                    "distinct. Give one id for each row"
                )
        hg, ids = _with_nodes(hg, ids, self.features)
        rows = hg.find(ids)
        if len(rows) < hg.n_nodes:
            return hg, RowsById(ids, X[:])
        # The nodes move to the rows, so that a memory-mapped array stays on disk.
        return hg.reordered(rows), X


def _with_nodes(hg: Hypergraph, ids: list, path: StrPath) -> tuple[Hypergraph, list]:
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
    count = f"{len(new):,} of its {len(ids):,} ids"
    message = f"{path}: {count} are in no group, and are kept as isolated nodes: {examples(new)}"
    warnings.warn(message, DataWarning, stacklevel=2)
    return hg.with_nodes(new), ids
