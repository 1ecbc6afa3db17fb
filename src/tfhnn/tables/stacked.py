"""The table estimator around the pipeline's learners and meta-learner."""

import shlex
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense, Table
from tfhnn.exceptions import FutureEstimateWarning
from tfhnn.model_selection.folds import FINAL, Folds, Labels
from tfhnn.persistence.state import State
from tfhnn.stacking.pipeline import Stack
from tfhnn.tables.base import TableEstimator, Tables
from tfhnn.tables.featuriser import TableFeaturiser
from tfhnn.tables.fitting import Prepared
from tfhnn.tables.history import History
from tfhnn.tables.holdout import plan_for, rows_to_learn
from tfhnn.tables.keys import title
from tfhnn.tables.learners import WITHOUT_HISTORY, learners_for, long_tailed, stacked, twinned
from tfhnn.tables.rows import Rows
from tfhnn.targets.base import Target
from tfhnn.targets.summary import Summary


class StackedTableEstimator(TableEstimator):
    _state = (*TableEstimator._state, "stack", "summary")

    stack_: Stack
    summary_: Summary

    def _fit(self, prepared: Prepared, labels: Labels, rng: Generator) -> State:
        history, target, count = prepared.history, labels.target, len(labels)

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
        held = replace(folds.held_out, rows=labels.rows[folds.held_out.rows])
        summary = held.summarise(predictions, plan.splitter.method, _settings(history, stack))
        if featuriser.own.used and (featuriser.names or means):
            alone = stacked(WITHOUT_HISTORY, features, {}, folds, rng)[1]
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
