"""The classifier and the regressor for tables."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from tfhnn._typing import Doubles, Mask, Table
from tfhnn.io.options import Names
from tfhnn.tables.base import Tables
from tfhnn.tables.stacked import StackedTableEstimator
from tfhnn.targets.base import Target
from tfhnn.targets.classes import Classes
from tfhnn.targets.label_sets import LabelSets, classes_or_sets
from tfhnn.targets.numbers import Numbers, NumberSummary, numbers_for
from tfhnn.targets.summary import SetSummary


class TableClassifier(ClassifierMixin, StackedTableEstimator):
    """Predict a class for each row, from its columns and the rows that share its ids.

    A row hears only of the history: the rows given to `fit` and `update`, and the related tables.
    With a time, it hears only of rows dated strictly before it.

    Parameters
    ----------
    groups : list of column names or tuples of them, optional
        The columns of ids that rows share. A cell may hold a list, and a tuple is one key of
        several columns. By default, the columns that look like groups.
    time : column name, optional
        Dates or numbers. The summary is then judged on the latest rows. Where related tables call
        theirs otherwise, give a list of the names.
    label_delay : str such as "14d", timedelta or number, optional
        How long after its row's time a label becomes known. By default, at once.
    list_separator : str or list of str, optional
        What separates the ids within a cell, or "" for nothing. By default it is found.
    random_state : int or None, default 0

    Attributes
    ----------
    classes_ : ndarray
    summary_ : ClassSummary
        Held-out `accuracy` and, for two classes, `auc`, beside baselines.

    Examples
    --------
    >>> import polars as pl
    >>> rows = pl.DataFrame({"device": ["a", "b", "c", "d"] * 20})
    >>> model = TableClassifier(groups=["device"]).fit(rows, ["ok", "ok", "fraud", "ok"] * 20)
    >>> model.predict(pl.DataFrame({"device": ["c", "a"]})).tolist()
    ['fraud', 'ok']
    """

    target_: Classes | LabelSets
    summary_: SetSummary

    def _target_for(self, values: Sequence[object]) -> type[Target]:
        return classes_or_sets(values)

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.classes

    def predict_proba(self, X: Table, related: Tables = None) -> Doubles:
        """Probabilities of shape (n_rows, n_classes), by `classes_`. See `predict`."""
        proba = self.infer(X, related).astype(np.float64)
        return proba / proba.sum(1, keepdims=True) if isinstance(self.target_, Classes) else proba

    def predict(self, X: Table, related: Tables = None) -> np.ndarray:
        """The label of each new row. None depends on the others, and none joins the history.

        A table in `related` is merged, for this call, into the model's of that name. It may be
        whole, or hold only the latest rows.
        """
        predictions = self.infer(X, related)
        return self.target_.decode(predictions)

    def predict_set(self, X: Table, related: Tables = None, *, coverage: float = 0.9) -> Mask:
        """Conformal sets, of shape (n_rows, n_classes), as for `NodeClassifier.predict_set`."""
        return self.answers(X, related).sets(coverage)


class TableRegressor(RegressorMixin, StackedTableEstimator):
    """Predict a number for each row. The other parameters are those of `TableClassifier`.

    Parameters
    ----------
    loss : {"squared", "absolute"}, default "squared"
        Predict the mean, or the median.

    Attributes
    ----------
    summary_ : NumberSummary
        Held-out `r2`, `rmse` and `mae`, beside baselines.

    Examples
    --------
    >>> import polars as pl
    >>> rows = pl.DataFrame({"shop": ["a", "b"] * 50})
    >>> model = TableRegressor(groups=["shop"]).fit(rows, [10, 50] * 50)
    >>> model.predict(pl.DataFrame({"shop": ["b", "a"]})).round(-1).tolist()
    [50.0, 10.0]
    """

    target_: Numbers
    summary_: NumberSummary

    def __init__(
        self,
        groups: Sequence[str | int | tuple[str | int, ...]] | str | None = None,
        *,
        time: Names = None,
        label_delay: str | float | timedelta | None = None,
        list_separator: Names = None,
        loss: str = "squared",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(groups, time=time, label_delay=label_delay, random_state=random_state)
        self.list_separator, self.loss = list_separator, loss

    def _target_for(self, values: Sequence[object]) -> type[Target]:
        return numbers_for(self.loss)

    def predict(self, X: Table, related: Tables = None) -> Doubles:
        """The number of each new row. See `TableClassifier.predict`."""
        predictions = self.infer(X, related)
        return self.target_.decode(predictions)

    def predict_interval(
        self, X: Table, related: Tables = None, *, coverage: float = 0.9
    ) -> Doubles:
        """Conformal intervals, of shape (n_rows, 2), as for `NodeRegressor.predict_interval`."""
        return self.answers(X, related).intervals(coverage)
