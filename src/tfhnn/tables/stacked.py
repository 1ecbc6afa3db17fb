"""The table estimator around the pipeline's learners and meta-learner."""

import shlex
import warnings
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense, Table
from tfhnn.exceptions import FutureEstimateWarning
from tfhnn.features.node_features import Features
from tfhnn.model_selection.folds import FINAL, Folds, Labels
from tfhnn.persistence.state import State
from tfhnn.stacking.boosting import TableBoosting
from tfhnn.stacking.centroids import Centroids, PresenceCentroids
from tfhnn.stacking.kernel_ridge import KernelRidge
from tfhnn.stacking.learner import Learner, LearnerTable, Selection
from tfhnn.stacking.logistic import TableLogistic
from tfhnn.stacking.meta_learner import MetaLearner
from tfhnn.stacking.pipeline import Stack
from tfhnn.stacking.ridge import Ridge
from tfhnn.stacking.word_means import WordMeans
from tfhnn.tables import holdout
from tfhnn.tables.base import TableEstimator, Tables
from tfhnn.tables.featuriser import TableFeaturiser
from tfhnn.tables.fitting import Prepared
from tfhnn.tables.history import History
from tfhnn.tables.keys import title
from tfhnn.targets.base import Target
from tfhnn.targets.summary import Summary

TREE_SHARE = 0.75  # of the meta-learner's weight, before any evidence
FIRMNESS = 1.5  # rows that share ids err together, so they prove less than their number suggests


class StackedTableEstimator(TableEstimator):
    _state = (*TableEstimator._state, "stack", "summary")

    stack_: Stack
    summary_: Summary

    def _fit(self, prepared: Prepared, labels: Labels, rng: Generator) -> State:
        history, target, count = prepared.history, labels.target, len(labels)

        def limited(labels: Labels, most: int) -> Labels:
            return labels[
                holdout.rows_to_learn(history, prepared.rows.times[labels.rows], most, rng)
            ]

        labels = limited(labels, thresholds.TABLE_ROWS * 4 // int(np.clip(target.width, 4, 60)))
        free, rows = prepared.free[labels.rows], prepared.rows[labels.rows]
        narrow = target.width <= thresholds.CONTEXT_CLASSES
        featuriser = TableFeaturiser.fit(history, free, rows, narrow, rng)
        labels = limited(labels, thresholds.TABLE_CELLS // (featuriser.width + target.width))
        free, rows = prepared.free[labels.rows], prepared.rows[labels.rows]
        plan = holdout.plan(history, rows.times, rng)
        features, means = featuriser(history, free, rows, plan.as_of, among=True)
        folds = Folds.split(replace(labels, rows=np.arange(len(labels))), plan.splitter, rng)
        passed = {name: scores[folds.held_out.rows] for name, scores in _scores(means, target)}
        stack, predictions, skipped = _stacked(
            _learners(features, folds), features, passed, folds, rng
        )
        held = replace(folds.held_out, rows=labels.rows[folds.held_out.rows])
        summary = held.summarise(predictions, plan.splitter.method, _settings(history, stack))
        if featuriser.own.used and (featuriser.names or means):
            own: LearnerTable = {"own": [TableLogistic, Ridge], "own_columns": [TableBoosting]}
            alone = _stacked(own, features, {}, folds, rng)[1]
            summary = summary.beside(target.score(held.y, alone), alone)
        if len(labels) < count:
            skipped["labels"] = f"learners read {len(labels):,} of them, and the history holds all"
        skipped |= {f"the table {name}": why for name, why in history.related.unused.items()}
        if caveat := plan.caveat or _caveat(prepared.dates):
            skipped["a test on later rows"] = caveat
            warnings.warn(caveat, FutureEstimateWarning, stacklevel=4)
        return {
            "featuriser": featuriser,
            "stack": stack,
            "summary": replace(summary, skipped=skipped),
        }

    def infer(self, X: Table, related: Tables = None) -> Dense:
        """Each new row's predictions, as the target encodes them."""
        blocks, target = self._described(X, related), self.target_
        found = [np.empty((0, target.width), np.float32)]
        for features, means in blocks:
            base = [(name, scores[:, 0]) for name, scores in self.stack_.base(features, FINAL)]
            found.append(self.stack_.meta_learner.predict([*base, *_scores(means, target)]))
        return target.family.mean(np.vstack(found))


def _learners(features: Features, folds: Folds) -> LearnerTable:
    smooth: list[type[Learner]] = [TableLogistic, Ridge]
    if folds.labels.target.width > thresholds.CONTEXT_CLASSES:
        smooth.append(Centroids)
    if len(folds.labels) <= thresholds.KERNEL_TABLE_ROWS * (1 if features["words"] is None else 4):
        smooth.append(KernelRidge)
    return {"all": smooth, "words": [PresenceCentroids, WordMeans], "columns": [TableBoosting]}


def _stacked(
    learners: LearnerTable,
    features: Features,
    passed: dict[str, Dense],
    folds: Folds,
    rng: Generator,
) -> tuple[Stack, Dense, dict[str, str]]:
    """Also its held-out predictions, and what it skipped."""
    chosen = Selection(folds, rng, whole=True).fit(learners, features)
    trees = [m.name for m in chosen.models if isinstance(m.learners[0], TableBoosting)]
    smooth = [m.name for m in chosen.models if m.feature != "words" and m.name not in trees]
    # The last smooth learner was kept for doing about as well as those before it.
    priors = dict.fromkeys(smooth[-1:], 1 - TREE_SHARE * len(trees)) | dict.fromkeys(
        trees, TREE_SHARE
    )
    # The less is left to chance, the more the held-out labels prove.
    unexplained = min(map(folds.loss, chosen.scores.values()), default=0) / folds.loss(
        np.zeros(1, np.float32)
    )
    firmness = FIRMNESS * min(unexplained, 1) ** 2 * (bool(trees) and not passed)
    meta, predictions = MetaLearner.fit(chosen.scores | passed, priors, folds, None, True, firmness)
    return Stack(chosen.models, meta).final(), predictions, chosen.skipped


def _scores(means: dict[str, Dense], target: Target) -> list[tuple[str, Dense]]:
    return [(name, target.family.link(mean) - target.offset) for name, mean in means.items()]


def _settings(history: History, stack: Stack) -> State:
    named, found = history.own.kinds[: history.n_named], history.own.kinds[history.n_named :]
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
