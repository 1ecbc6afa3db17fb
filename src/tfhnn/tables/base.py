"""What the table estimators and the transformer share: their options, and a history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from tfhnn._typing import Dense, Table
from tfhnn.estimator import Estimator
from tfhnn.exceptions import InputError
from tfhnn.features.node_features import Features
from tfhnn.io.options import Names
from tfhnn.model_selection.folds import Labels
from tfhnn.persistence.state import State
from tfhnn.preprocessing.labels import Known
from tfhnn.preprocessing.tables import is_table
from tfhnn.tables.drift import usual_familiarity, warn_of_strangers
from tfhnn.tables.featuriser import TableFeaturiser
from tfhnn.tables.fitting import Prepared, Roles, prepare
from tfhnn.tables.history import History
from tfhnn.tables.inputs import frame_of, frames_of, labels_of
from tfhnn.tables.joins import Frames
from tfhnn.tables.leaks import sample_of, without_labels
from tfhnn.targets.base import Target

Tables = Mapping[str, Table] | None


class Given(NamedTuple):
    """A checked request to fit. `known` are the `labels` as the user spelled them."""

    frame: pl.DataFrame
    related: Frames
    labels: Labels
    known: Known
    roles: Roles


class TableEstimator(Estimator):
    """Subclasses supply `_target_for` and `_fit`."""

    _state: ClassVar[tuple[str, ...]] = "target", "history", "featuriser", "columns", "familiar"

    target_: Target
    history_: History
    featuriser_: TableFeaturiser
    familiar_: dict[str, float]  # for each column of ids, how often a new row's were known
    columns_: tuple[str, ...] | int  # the names of the fit's columns, or an array's width

    def __init__(
        self,
        groups: Sequence[str | int | tuple[str | int, ...]] | str | None = None,
        *,
        time: Names = None,
        label_delay: str | float | timedelta | None = None,
        list_separator: Names = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(random_state=random_state)
        self.groups, self.time, self.label_delay = groups, time, label_delay
        self.list_separator = list_separator

    def fit(
        self, X: Table, y: ArrayLike, related: Tables = None, *, exact_labels: bool = False
    ) -> Self:
        """Learn from the rows, and keep them as the history.

        Parameters
        ----------
        X : pandas, Polars or Arrow table
        y : array-like of shape (n_rows,)
            Paired with the rows by position. None or NaN is no label. Such a row is history
            if there is a time, and is otherwise ignored.
        related : mapping from name to table, optional
            Tables that share columns of ids with `X`, or with one that does.
        exact_labels : bool, default False
            Take every label as a class, even if the labels look like amounts or like lists.
        """
        self._prepare_and_fit(X, y, related, exact_labels)
        return self

    def _prepare_and_fit(self, X: Any, y: Any, related: Tables, exact_labels: bool) -> Prepared:
        frame, rng = frame_of(X), self._rng()
        if frame.height < 2:
            raise InputError(f"the table has n_samples={frame.height} rows. Give two or more")
        known = labels_of(y, X, frame.height, self.__sklearn_tags__().target_tags.required)
        target, encoded = self._encoded(known.values, exact_labels)
        labels, columns = (
            Labels(target, known.rows, encoded),
            tuple(frame.columns) if is_table(X) else frame.width,
        )
        roles = self._roles()
        frame, left_out = without_labels(frame, sample_of(known), roles.names, is_table(X))
        given = Given(frame, frames_of(related), labels, known, roles)
        state, prepared = self._fitted(given, rng)
        if "summary" in state:
            state["summary"] = state["summary"].without(left_out)
        self._set_state(**state, target=target, columns=columns)
        self._keep(given)
        return prepared

    def _roles(self) -> Roles:
        return Roles(self.groups, self.time, self.label_delay, self.list_separator)

    def _keep(self, given: Given) -> None:
        """Subclasses may want the data again."""

    def _fitted(self, given: Given, rng: Generator) -> tuple[State, Prepared]:
        prepared = prepare(*given._replace(known=sample_of(given.known)), rng)
        state = self._fit(prepared, rng) | {"history": prepared.history}
        state["familiar"] = usual_familiarity(prepared.history, prepared.rows)
        return state, prepared

    def _encoded(self, values: Sequence[Any], exact: bool) -> tuple[Target, np.ndarray]:
        chosen = self._target_for(values)
        if not exact:
            chosen.check(values)
        return chosen.fit(values, len(values))

    def _target_for(self, values: Sequence[object]) -> type[Target]:
        raise NotImplementedError

    def _fit(self, prepared: Prepared, rng: Generator) -> State:
        """The rest of the fitted state."""
        raise NotImplementedError

    def update(self, X: Table, y: ArrayLike | None = None, related: Tables = None) -> Self:
        """Add rows to the history, with their labels if those are in. The learners stay.

        A row with the time, ids and numbers of an earlier one is that row again, so it may come
        first with no label and later with one. With no time, every labelled row is new. `related`
        is as for `TableClassifier.predict`, and is kept.
        """
        frame = self._frame(X)
        known = labels_of(y, X, frame.height, required=False)
        labels = Labels(self.target_, known.rows, self.target_.recognise(known.values))
        self.history_ = self._history(related).updated(frame, labels)
        return self

    def _history(self, related: Tables) -> History:
        return replace(self.history_, related=self.history_.related.given(frames_of(related)))

    def _frame(self, X: Any) -> pl.DataFrame:
        self._check_fitted()
        frame = frame_of(X)
        if is_table(X) and isinstance(self.columns_, tuple):
            return frame
        if frame.width != self.n_features_in_:
            raise InputError(
                f"X has {frame.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the same columns"
            )
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(frame.width)])
        return frame.rename(dict(zip(frame.columns, names, strict=True)))

    def _described(self, X: Any, related: Tables) -> Iterator[tuple[Features, dict[str, Dense]]]:
        """The features of new rows, a block at a time."""
        frame = self._frame(X)
        history = self._history(related)
        warn_of_strangers(history, rows := history.read(frame), self.familiar_)
        return self.featuriser_.in_blocks(history, frame, rows)

    @property
    def n_features_in_(self) -> int:
        return self.columns_ if isinstance(self.columns_, int) else len(self.columns_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if isinstance(self.columns_, int):
            raise AttributeError("the fit was given an array, whose columns have no names")
        return np.array(self.columns_, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
