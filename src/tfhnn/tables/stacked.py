"""The table estimator around the pipeline's learners and meta-learner."""

import shlex
import warnings
from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import ArrayLike

from tfhnn import thresholds
from tfhnn._typing import Dense, Indices, Table
from tfhnn.exceptions import DataWarning, FutureEstimateWarning, InputError, check_integer
from tfhnn.features.node_features import Features
from tfhnn.model_selection.folds import FINAL, Folds, Labels
from tfhnn.model_selection.splitters import cross_predicted
from tfhnn.persistence.state import State
from tfhnn.preprocessing.labels import Known
from tfhnn.preprocessing.series import beside
from tfhnn.preprocessing.tables import is_table
from tfhnn.stacking.pipeline import Stack
from tfhnn.tables.base import Given, TableEstimator, Tables
from tfhnn.tables.explanation import Variants, typical_row
from tfhnn.tables.featuriser import TableFeaturiser
from tfhnn.tables.fitting import Prepared
from tfhnn.tables.history import History
from tfhnn.tables.holdout import plan_for, rows_to_learn
from tfhnn.tables.inputs import frames_of, labels_of
from tfhnn.tables.keys import title
from tfhnn.tables.leaks import sample_of, without_labels
from tfhnn.tables.learners import WITHOUT_HISTORY, learners_for, long_tailed, stacked, twinned
from tfhnn.tables.rows import Rows
from tfhnn.targets.answers import Answers
from tfhnn.targets.attribution import Attribution, Output
from tfhnn.targets.base import Target
from tfhnn.targets.held_out import HeldOut
from tfhnn.targets.scope import CROSS_VALIDATION_EFFECT, Scope
from tfhnn.targets.summary import Summary


class StackedTableEstimator(TableEstimator):
    _state = (*TableEstimator._state, "stack", "summary", "held_out", "typical", "n_labels")

    stack_: Stack
    summary_: Summary
    held_out_: HeldOut
    typical_: pl.DataFrame  # one row, against which `explain` sets a row's own columns
    n_labels_: int
    _given: Given | None = None  # for `label_issues`. It is neither saved nor pickled

    def _fit(self, prepared: Prepared, rng: Generator) -> State:
        history, labels = prepared.history, prepared.labels
        target, count = labels.target, len(labels)

        def limited(most: int) -> tuple[Labels, pl.DataFrame, Rows]:
            kept = labels[rows_to_learn(history, prepared.rows.times[labels.rows], most, rng)]
            return kept, prepared.free[kept.rows], prepared.rows[kept.rows]

        labels, free, rows = limited(thresholds.TABLE_ROWS * 4 // min(max(target.width, 4), 60))
        narrow = target.width <= thresholds.CONTEXT_CLASSES
        featuriser = TableFeaturiser.fit(history, free, rows, rng, narrow, long_tailed(labels))
        labels, free, rows = limited(thresholds.TABLE_CELLS // (featuriser.width + target.width))
        plan = plan_for(history, rows.times, rng)
        features, means = featuriser(history, free, rows, plan.as_of, among=True)
        folds = Folds.split(replace(labels, rows=np.arange(len(labels))), plan.splitter, rng)
        passed = {name: scores[folds.held_out.rows] for name, scores in _scores(means, target)}
        learners = learners_for(features, labels, history.schema.time is not None)
        stack, predictions, skipped = stacked(learners, features, passed, folds, rng)
        if history.own.kinds and not history.schema.time and count <= thresholds.TWIN_TABLE_ROWS:
            rows = rows.reversed()
            other, _ = featuriser(history.reversed(), free, rows, rows.times, among=True)
            stack = twinned(stack, other, labels, rng)
        held = replace(folds.held_out, rows=prepared.order[labels.rows[folds.held_out.rows]])
        summary = held.summarise(predictions, plan.splitter.method, _settings(history, stack))
        if features["own"] is not None and (featuriser.names or means):
            alone = stacked(WITHOUT_HISTORY, features, {}, folds, rng)[1]
            summary = summary.beside(target.score(held.y, alone), alone)
        if len(labels) < count:
            skipped["labels"] = f"learners read {len(labels):,} of them, and the history holds all"
        skipped |= {f"the table {name}": why for name, why in history.related.unused.items()}
        if caveat := plan.caveat or _caveat(prepared.dates):
            skipped["a test on later rows"] = caveat
            warnings.warn(caveat, FutureEstimateWarning, stacklevel=4)
        scope = Scope(len(held), CROSS_VALIDATION_EFFECT if history.own.kinds else 1)
        return {
            "held_out": HeldOut(held.rows, held.y, predictions),
            "typical": typical_row(free.select(featuriser.own.used)),
            "n_labels": count,
            "featuriser": featuriser,
            "stack": stack,
            "summary": replace(summary, skipped=skipped).within(scope),
        }

    def infer(self, X: Table, related: Tables = None) -> Dense:
        """Each new row's predictions, as the target encodes them."""
        return self._inferred(self._described(X, related))

    def _inferred(self, blocks: Iterable[tuple[Features, dict[str, Dense]]]) -> Dense:
        target = self.target_
        found = [np.empty((0, target.width), np.float32)]
        for features, means in blocks:
            base = [(name, scores[:, 0]) for name, scores in self.stack_.base(features, FINAL)]
            found.append(self.stack_.meta_learner.predict([*base, *_scores(means, target)]))
        return target.family.mean(np.vstack(found))

    def answers(self, X: Table, related: Tables = None) -> Answers:
        """All that the model says of each new row, from one pass."""
        predictions = self.infer(X, related)
        return Answers.plain(self.target_, self.summary_, predictions)

    def predict_frame(
        self,
        X: Table,
        related: Tables = None,
        *,
        coverage: float | None = None,
        positive: Hashable | None = None,
    ) -> pl.DataFrame:
        """The rows with their predictions beside them. See `NodeClassifier.predict_frame`."""
        columns = self.answers(X, related).columns("prediction", coverage, positive)
        return pl.DataFrame(beside(self._frame(X).to_dict(), columns))

    def explain(
        self,
        X: Table,
        row: int = 0,
        k: int | None = 10,
        *,
        label: Hashable | None = None,
        related: Tables = None,
    ) -> Attribution:
        """The columns, kinds of groups and ids that moved the prediction for one new row most.

        `row` is its position in `X`. The other parameters are as for `NodeClassifier.explain`.
        """
        frame = self._frame(X)
        check_integer("row", row, 0)
        if row >= frame.height:
            raise InputError(f"there is no row {row}: count the {frame.height:,} from 0")
        if k is not None:
            check_integer("k", k, 1)
        variants = Variants.of(frame[row], self.history_.schema, self.typical_)
        history = self._history(related)
        predictions = self._inferred(self.featuriser_.in_blocks(history, *variants.lent(history)))
        return variants.attribution(
            row, predictions, Output.of(self.target_, predictions[0], label), k
        )

    def label_issues(
        self, X: Table | None = None, y: ArrayLike | None = None, related: Tables = None
    ) -> pl.DataFrame:
        """As `NodeClassifier.label_issues`, where a `node` is a row's position, counted from 0.

        It checks the labels of the fit, or those given, at the cost of three smaller fits. A model
        that was saved, or fitted on over 300,000 rows, has kept only those that it held out.
        """
        self._check_fitted()
        given = self._given
        if X is not None:
            frame, roles = self._frame(X), self._roles()
            known = labels_of(y, X, frame.height, required=True)
            labels = Labels(self.target_, known.rows, self.target_.recognise(known.values))
            frame, _ = without_labels(frame, sample_of(known), roles.names, is_table(X))
            given = Given(frame, frames_of(related), labels, known, roles)
        if given is None:
            self.held_out_.warn_if_partial(self.n_labels_, "label_issues(X, y)")
            return self.held_out_.issues(self.target_)

        def predicted(train: Labels, rows: Indices) -> Dense:
            known = given.known
            values = [known.values[i] for i in np.searchsorted(known.rows, train.rows).tolist()]
            fewer = given._replace(labels=train, known=Known(train.rows, values, known.title))
            state = self._fitted(fewer, self._rng())[0] | {"target": self.target_, "columns": ()}
            return copy(self)._set_state(**state).infer(given.frame[rows])

        with warnings.catch_warnings(action="ignore", category=DataWarning):  # the fit gave them
            return cross_predicted(given.labels, predicted, self._rng()).issues(self.target_)

    def _keep(self, given: Given) -> None:
        self._given = given if given.frame.height <= thresholds.TABLE_ROWS else None

    def __getstate__(self) -> State:
        return {key: value for key, value in super().__getstate__().items() if key != "_given"}


def _scores(means: dict[str, Dense], target: Target) -> list[tuple[str, Dense]]:
    return [(name, target.family.link(mean) - target.offset) for name, mean in means.items()]


def _settings(history: History, stack: Stack) -> State:
    named, found = history.named, history.own.kinds[history.n_named :]
    more = f" and {len(found) - 3} more" * (len(found) > 3)
    split = {key.name for key in history.schema.keys if key.lists.marks or key.lists.bracketed}
    used = {n: s for n, s in history.related.sources.items() if n not in history.related.unused}
    undated = " (undated, so always known)" * bool(history.schema.time)
    settings = {
        "groups": " + ".join(title(kind) + " (split)" * (title(kind) in split) for kind in named)
        or "none",
        "intersections": " + ".join(map(title, found[:3])) + more,
        "related": " + ".join(name + undated * (not one.time) for name, one in used.items()),
    }
    if time := history.schema.time:
        settings |= {"time": time.name, "label_delay": time.spell(history.delay)}
    settings["learners"] = " + ".join(model.name for model in stack.models)
    return {name: text for name, text in settings.items() if text}


def _caveat(dates: list[str]) -> str | None:
    if not dates:
        return None
    return (
        f"column {dates[0]!r} holds dates, but no time was named, so the estimate does not hold "
        f"for future rows. For one that does, say `--time-column {shlex.quote(dates[0])}` (in "
        f"Python, time={dates[0]!r})"
    )
