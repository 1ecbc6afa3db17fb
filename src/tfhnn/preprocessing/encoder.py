"""Turning whatever features a user has into a matrix with a row for each node."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn._typing import Block, Indices, Mask, PerNode
from tfhnn.exceptions import DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.columns import Column, NumberColumn, fit_column, simple_columns
from tfhnn.preprocessing.labels import Known, label_columns
from tfhnn.preprocessing.leaks import HOLDS, RESTATES, restating, warn_of
from tfhnn.preprocessing.names import spelling
from tfhnn.preprocessing.selection import select
from tfhnn.preprocessing.tables import is_pandas, is_table, locate, split_ids

BLOCK = 1 << 20  # values checked at a time, so that a memory-mapped array is never loaded whole


class RowsById(NamedTuple):
    """A dense or sparse matrix with rows for only some nodes."""

    ids: Sequence[Hashable]
    matrix: Block


class JoinedTable(NamedTuple):
    """A table's columns in the order of the nodes, and which nodes have a row."""

    table: dict[str, pl.Series]
    has_row: Mask

    @classmethod
    def of(cls, frame: pl.DataFrame, n_rows: int) -> Self:
        """A table whose rows are the nodes."""
        return cls({column.name: column for column in simple_columns(frame)}, np.ones(n_rows, bool))


@stored("feature_encoder", "width", "columns", "flags_absent", "kept", "left_out")
@dataclass(frozen=True)
class FeatureEncoder:
    """The way from a user's features to a matrix, fitted once and kept with a model.

    Arrays are paired with ``hg.nodes`` by position and pass through unchanged. Tables and mappings
    are joined by id. A table's numbers keep their scale, its categories become one column each,
    and its free text becomes word counts.

    `width` is None with no features, and `columns` with no table. With `flags_absent`, a last
    column marks the nodes that have no row in the table. `kept` chooses and orders the `width`
    encoded columns, and `left_out` says why each that would mislead a model is not among them.

    Examples
    --------
    >>> hg = Hypergraph([["ann", "bo"]])
    >>> table = pl.DataFrame({"node": ["bo", "ann"], "age": [41, 29], "town": ["Oslo", "Rome"]})
    >>> encoder = FeatureEncoder.fit(hg, table)
    >>> encoder.names
    ('age', 'town=Oslo', 'town=Rome')
    >>> encoder.transform(hg, table).tolist()
    [[29.0, 0.0, 1.0], [41.0, 1.0, 0.0]]
    """

    width: int | None
    columns: tuple[Column, ...] | None = None
    flags_absent: bool = False
    kept: Indices | None = field(default=None, compare=False)
    left_out: dict[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def fit(cls, hg: Hypergraph, X: PerNode, labels: Known | None = None) -> Self:
        """Learn the encoding from the rows of `X` that belong to nodes of `hg`.

        A table's column that holds the `labels` is left out.
        """
        check_hypergraph(hg)
        if not _is_tabular(X):
            return cls(None if X is None else _matrix(hg, X).shape[1])
        self = cls.of_table(_joined(hg, X), labels)
        if not self.columns and not self.left_out:
            raise InputError(
                "the feature table holds nothing but ids, empty columns and values that never "
                "repeat. Add a column, or give no features"
            )
        return self

    @classmethod
    def of_table(cls, joined: JoinedTable, labels: Known | None = None) -> Self:
        """`fit`, for columns that are in order already. There may be none."""
        table, has_row = joined
        leaks = dict.fromkeys(label_columns(table, has_row, labels) if labels else [], HOLDS)
        if labels:
            leaks = dict.fromkeys(restating(pl.DataFrame(table), labels), RESTATES) | leaks
        warn_of(leaks)
        kept = [column for name, column in table.items() if name not in leaks]
        given = kept if has_row.all() else (column.filter(has_row) for column in kept)
        fitted = (fit_column(column) for column in given if column.null_count() < len(column))
        columns = tuple(column for column in fitted if column.names)
        return replace(cls.of_columns(columns, not has_row.all()), left_out=leaks)

    @classmethod
    def of_columns(cls, columns: Sequence[Column], flags_absent: bool = False) -> Self:
        width = sum(len(column.names) for column in columns) + flags_absent
        return cls(width, tuple(columns), flags_absent)

    def choosing(self, outputs: Indices) -> Self:
        """With these of its output columns, in this order."""
        return replace(self, kept=outputs if self.kept is None else self.kept[outputs])

    def without(self, outputs: Mask, why: str) -> Self:
        """Less some output columns. A table's column that loses all is no longer asked for."""
        if self.columns is None:
            names = dict.fromkeys(map(str, np.flatnonzero(outputs)), why)
            return replace(self, kept=np.flatnonzero(~outputs), left_out=names)
        lost = [outputs[span] for span in self.spans(object)]
        names = {c.name: why for c, part in zip(self.columns, lost, strict=True) if part.all()}
        spared = [column for column in self.columns if column.name not in names]
        rest = np.concatenate([*(p for p in lost if not p.all()), outputs[sum(map(len, lost)) :]])
        fewer = self.of_columns(spared, self.flags_absent and bool(spared))
        names |= dict.fromkeys(compress(fewer.names or (), rest), why)
        kept = np.flatnonzero(~rest[: fewer.width])
        return replace(fewer, kept=kept, left_out=self.left_out | names)

    @property
    def n_outputs(self) -> int:
        return self.width or 0 if self.kept is None else len(self.kept)

    @property
    def names(self) -> tuple[str, ...] | None:
        """The name of each output column, or None if the features were no table."""
        if self.columns is None:
            return None
        names = tuple(name for column in self.columns for name in column.names)
        names += ("has no features",) * self.flags_absent
        return names if self.kept is None else tuple(names[i] for i in self.kept)

    @property
    def standardise(self) -> tuple[int, ...]:
        """The output columns that hold a table's numbers, each on its own scale."""
        return self._outputs([span[0] for span in self.spans(NumberColumn)])

    def _outputs(self, encoded: list[int]) -> tuple[int, ...]:
        return tuple(encoded if self.kept is None else np.flatnonzero(np.isin(self.kept, encoded)))

    def spans(self, sort: type) -> list[range]:
        """The encoded columns of each of a table's columns of that sort."""
        columns = self.columns or ()
        bounds = pairwise(np.cumsum([0] + [len(column.names) for column in columns]).tolist())
        return [
            range(*ends) for c, ends in zip(columns, bounds, strict=True) if isinstance(c, sort)
        ]

    @property
    def counts(self) -> tuple[int, ...]:
        """Of those, the ones that are a sparse matrix written out, as with a column a word."""
        numbers = [column for column in self.columns or () if isinstance(column, NumberColumn)]
        plain = [column.fill in (0, 1) and not column.flags_empty for column in numbers]
        wide = sum(column.fill == 0 for column in numbers) > thresholds.SPARSE_COLUMNS
        return self._outputs(
            [span[0] for span in compress(self.spans(NumberColumn), plain) if wide]
        )

    @property
    def is_matrix(self) -> bool:
        """Whether the features are an array, or a table that is nothing more than one."""
        return self.columns is None or len(self.counts) == self.n_outputs - self.flags_absent

    def transform(self, hg: Hypergraph, X: PerNode, *, check_finite: bool = True) -> Any:
        """The features as an array or a ``csr_array`` of shape (n_nodes, width), or None."""
        check_hypergraph(hg)
        fitted = _form(self.width is None, self.columns is not None)
        if (given := _form(X is None, _is_tabular(X))) != fitted:
            cure = "Leave them out" if self.width is None else "Give the same"
            raise InputError(f"the model was fitted with {fitted}, but got {given}. {cure}")
        if not self.n_outputs:
            return None
        if self.columns is not None:
            return select(self.encode(_joined(hg, X, warn=True)), self.kept)
        matrix = _matrix(hg, X, warn=True)
        if matrix.shape[1] != self.width:
            raise InputError(
                f"the model was fitted with {self.width} features, but got {matrix.shape[1]}. "
                "Give the same columns"
            )
        if check_finite and not hasattr(matrix, "chunks"):
            _check_finite(hg, matrix)
        return select(matrix, self.kept)

    def described(self, hg: Hypergraph, X: Any) -> Mask:
        """For each node, whether it has any feature value. A row of zeros has values."""
        if not self.n_outputs:
            return np.zeros(hg.n_nodes, bool)
        if self.columns is not None:
            table, _ = _joined(hg, X)
            filled = np.zeros(hg.n_nodes, bool)
            for column in _fitted_columns(self.columns, table):
                if not filled.all():
                    filled |= column.is_not_null().to_numpy()
            return filled
        if isinstance(X, RowsById | Mapping) and not sp.issparse(X):
            return _source_rows(hg, X.ids if isinstance(X, RowsById) else list(X)) >= 0
        return np.full(hg.n_nodes, X is not None)

    def encode(self, joined: JoinedTable) -> Any:
        """`transform`, for columns that are in order already."""
        (table, has_row), columns = joined, self.columns or ()
        pairs = zip(columns, _fitted_columns(columns, table), strict=True)
        blocks: list[Any] = [column.encode(values, has_row) for column, values in pairs]
        if self.flags_absent:
            blocks.append((~has_row).astype(np.float32)[:, None])
        n_sparse = sum(block.shape[1] for block in blocks if sp.issparse(block))
        if n_sparse > max(thresholds.SPARSE_COLUMNS, len(self.spans(NumberColumn))):
            return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")
        dense = [block.toarray() if sp.issparse(block) else block for block in blocks]
        return np.ascontiguousarray(np.hstack(dense))


def join_features(hg: Hypergraph, X: Any) -> Any:
    """Join a table to the nodes once, for several calls to an encoder. Anything else passes."""
    check_hypergraph(hg)
    return _joined(hg, X, warn=True) if _is_tabular(X) else X


def encode_features(
    hg: Hypergraph, X: PerNode, *, check_finite: bool = True
) -> tuple[FeatureEncoder, Any]:
    """A `FeatureEncoder` fitted to `X`, and the matrix that it makes of `X`."""
    X = join_features(hg, X)
    encoder = FeatureEncoder.fit(hg, X)
    return encoder, encoder.transform(hg, X, check_finite=check_finite)


def feature_matrix(hg: Hypergraph, X: PerNode, *, check_finite: bool = True) -> Any:
    """`X` as a matrix, where there is no model to keep the encoder in."""
    return encode_features(hg, X, check_finite=check_finite)[1]


def _is_tabular(X: Any) -> bool:
    return isinstance(X, JoinedTable) or is_table(X) or is_pandas(X)


def _form(nothing: bool, table: bool) -> str:
    return "no features" if nothing else f"{'a table' if table else 'an array'} of features"


def _fitted_columns(columns: Sequence[Column], table: dict[str, pl.Series]) -> list[pl.Series]:
    """The table's columns that were there at the fit, in any order and letter case."""
    respelled = {spelling(name): values for name, values in table.items()}
    found = {c.name: table.get(c.name, respelled.get(spelling(c.name))) for c in columns}
    if lacking := [name for name, values in found.items() if values is None]:
        raise InputError(
            f"the model was fitted with the feature columns {examples(lacking)}, which this table "
            "lacks. Add them"
        )
    return [values for values in found.values() if values is not None]


def _joined(hg: Hypergraph, X: Any, warn: bool = False) -> JoinedTable:
    if isinstance(X, JoinedTable):
        return X
    ids, frame = split_ids(hg, X if is_table(X) else X.to_frame())
    rows = _source_rows(hg, ids, warn)
    order = pl.Series(rows).replace(-1, None)
    simple = pl.DataFrame(list(simple_columns(frame)))
    table = simple[order].to_dict() if simple.width else {}
    return JoinedTable(table, rows >= 0)


def _source_rows(hg: Hypergraph, ids: Sequence[Hashable], warn: bool = False) -> Indices:
    """For each node, its position in `ids`, or -1."""
    found = locate(hg, ids)
    used = np.flatnonzero(found >= 0)
    if not len(used):
        raise InputError(
            f"no id of the features ({examples(ids)}) is a node. The nodes look like "
            f"{examples(hg.nodes)}. Check that both use the same ids"
        )
    rows = np.full(hg.n_nodes, -1, np.intp)
    rows[found[used]] = used
    if len(twice := used[rows[found[used]] != used]):
        repeated = dict.fromkeys(ids[i] for i in twice.tolist())
        raise InputError(f"the features have several rows for {examples(repeated)}. Keep one each")
    if warn and len(spare := np.flatnonzero(found < 0)):
        message = (
            f"{len(spare):,} of {len(ids):,} feature rows belong to no node and are not used: "
            f"{examples(ids[i] for i in spare.tolist())}. To keep them, use hg.with_nodes(ids)"
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    if warn and len(lacking := np.flatnonzero(rows < 0)):
        shown = examples(hg.nodes[i] for i in lacking.tolist())
        message = f"{len(lacking):,} of {hg.n_nodes:,} nodes have no row of features: {shown}"
        warnings.warn(message, DataWarning, stacklevel=2)
    return rows


def _matrix(hg: Hypergraph, X: Any, warn: bool = False) -> Any:
    """An array, a sparse matrix or a mapping of vectors, as a matrix of the right height."""
    if isinstance(X, Mapping) and not sp.issparse(X):
        X = RowsById(list(X), list(X.values()))
    if isinstance(X, RowsById):
        rows = _source_rows(hg, X.ids, warn)
        X = _numeric(X.matrix)[np.maximum(rows, 0)]
        if sp.issparse(X):
            X.data[np.repeat(rows < 0, np.diff(X.indptr))] = 0
            X.eliminate_zeros()
        else:
            X[rows < 0] = 0
    elif not hasattr(X, "chunks") or len(getattr(X, "shape", ())) != 2:
        X = _numeric(X)
    if X.shape[0] != hg.n_nodes or X.shape[1] == 0:
        raise InputError(
            f"the features have shape {tuple(X.shape)}, but there are {hg.n_nodes:,} nodes. Give "
            "one or more columns, with a row for each of hg.nodes, or a table with a `node` column"
        )
    return X


def _numeric(X: Any) -> Any:
    if hasattr(X, "detach"):
        X = X.detach().cpu().to_dense()
        X = (X.float() if X.element_size() < 4 else X).numpy()  # NumPy has no bfloat16
    try:
        X = X.astype(np.float64).filled(np.nan) if np.ma.is_masked(X) else X
        X = X if sp.issparse(X) or isinstance(X, np.memmap) else np.asarray(X)
        X = X.astype(np.float64) if X.dtype == object else X
    except (TypeError, ValueError) as error:
        raise InputError(
            f"features must be rows of numbers, all of one length ({error}). "
            "For categories and text, give a table"
        ) from error
    if X.ndim not in (1, 2) or X.dtype.kind not in "biuf":
        raise InputError(
            f"features must be a matrix of numbers, not {X.dtype} of shape {X.shape}. "
            "For categories and text give a table, and for a file use read_features(path)"
        )
    X = X.reshape(-1, 1) if X.ndim == 1 else X
    if not sp.issparse(X):
        return X
    X = sp.csr_array(X)
    if 2 * np.count_nonzero(X.data) < X.nnz:  # every later step would pay for the stored zeros
        X = X.copy()
        X.eliminate_zeros()
    return X


def _check_finite(hg: Hypergraph, X: Any) -> None:
    if X.dtype.kind != "f":
        return
    values = X.data[:, None] if sp.issparse(X) else X
    step = max(1, BLOCK // values.shape[1])
    for start in range(0, len(values), step):
        finite = np.isfinite(values[start : start + step])
        if not finite.all():
            row, column = np.argwhere(~finite)[0] + (start, 0)
            value = values[row, column]
            if sp.issparse(X):
                row, column = np.searchsorted(X.indptr, row, "right") - 1, X.indices[row]
            raise InputError(
                f"features must be finite, but node {examples([hg.nodes[row]])} has {value} in "
                f"column {column}. Replace NaN and infinity, or give a table, whose cells may be "
                "empty"
            )
