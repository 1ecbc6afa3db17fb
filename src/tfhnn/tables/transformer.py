"""The features of the table estimators, for any other model."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from tfhnn import thresholds
from tfhnn._runtime.memory import check_available
from tfhnn._typing import Dense, Indices, Table
from tfhnn.features.node_features import Features
from tfhnn.persistence.state import State
from tfhnn.tables.base import TableEstimator, Tables
from tfhnn.tables.featuriser import TableFeaturiser
from tfhnn.tables.fitting import Prepared
from tfhnn.tables.holdout import rows_to_learn
from tfhnn.targets.base import Target
from tfhnn.targets.classes import FEW_CLASSES
from tfhnn.targets.label_sets import classes_or_sets
from tfhnn.targets.numbers import Numbers

NO_TARGET = Numbers(0.0, 1.0, 1.0, 0.0, np.empty(0))


class GroupFeatures(TransformerMixin, TableEstimator):
    """A table as scaled numbers: its own columns, and what each row hears through its ids.

    The parameters are those of `TableClassifier`. Labels count as amounts if they are fractions
    or more than 20 different numbers, and otherwise as classes. With none, it gives the rest.

    Use `fit_transform` for the rows to train on, as a `Pipeline` does. There no row hears its own
    label. With no time, `transform` takes every row for a new one, which hears all labels.

    Examples
    --------
    >>> import polars as pl
    >>> rows = pl.DataFrame({"shop": ["a", "b"] * 5, "price": range(10)})
    >>> features = GroupFeatures(groups=["shop"]).fit(rows, [0, 1] * 5)
    >>> features.get_feature_names_out()[:3].tolist()
    ['price', 'mean of label=1 over shop', 'mean of price over shop']
    """

    def fit(self, X: Table, y: ArrayLike | None = None, related: Tables = None) -> Self:  # type: ignore[override]
        """See `TableClassifier.fit`."""
        self._prepare_and_fit(X, y, related, exact_labels=True)
        return self

    def fit_transform(self, X: Table, y: ArrayLike | None = None, related: Tables = None) -> Dense:
        """Each row hears only the labels before it: in time, or else in a random order."""
        prepared = self._prepare_and_fit(X, y, related, exact_labels=True)
        history, rows = prepared.history, prepared.rows
        blocks = self.featuriser_.in_blocks(history, prepared.free, rows, True)
        return self._matrix(blocks, prepared.order)

    def transform(self, X: Table, related: Tables = None) -> Dense:
        """Of shape (n_rows, n_features_out). See `TableClassifier.predict`."""
        frame = self._frame(X)
        return self._matrix(self._described(frame, related), np.arange(frame.height))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        self._check_fitted()
        own, split = self.featuriser_.own.names, self.featuriser_.own.n_numeric
        return np.array([*own[:split], *self.featuriser_.names, *own[split:]], object)

    def _encoded(self, values: Sequence[Any], exact: bool) -> tuple[Target, np.ndarray]:
        return super()._encoded(values, exact) if values else (NO_TARGET, np.empty(0))

    def _target_for(self, values: Sequence[Any]) -> type[Target]:
        if not all(issubclass(kind, Real) for kind in set(map(type, values))):
            return classes_or_sets(values)
        distinct = np.unique(values)
        return (
            Numbers
            if len(distinct) > FEW_CLASSES or (distinct % 1).any()
            else classes_or_sets(values)
        )

    def _fit(self, prepared: Prepared, rng: Generator) -> State:
        history, labels = prepared.history, prepared.labels
        usable = labels.rows if len(labels) else np.arange(len(prepared.rows))
        times = prepared.rows.times[usable]
        some = usable[rows_to_learn(history, times, thresholds.TABLE_ROWS, rng)]
        featuriser = TableFeaturiser.fit(history, prepared.free[some], prepared.rows[some], rng)
        return {"featuriser": featuriser}

    def _matrix(self, blocks: Iterable[tuple[Features, object]], places: Indices) -> Dense:
        shape = (n_rows := len(places)), self.featuriser_.width
        what = f"{shape[1]:,} features for {n_rows:,} rows"
        check_available(4 * n_rows * shape[1], what, "Transform some rows at a time")
        matrix, start = np.empty(shape, np.float32), 0
        for features, _ in blocks:
            block = features.sample("all", slice(None))
            matrix[places[start : (start := start + len(block))]] = block
        return matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.transformer_tags.preserves_dtype = False, ["float32"]
        return tags
