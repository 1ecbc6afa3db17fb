"""Gradient-boosted trees as a learner, grown only where a short trial shows promise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._runtime.threads import threaded_map, threads_for
from tfhnn._typing import Block, Dense
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.persistence.state import State, stored
from tfhnn.stacking.learner import Learner, Skipped
from tfhnn.stacking.trees import Trees

GROUPS = 3  # folds share their trees three ways, since ten would cost too much
ROUNDS = 600  # shared among the outputs, since each costs a tree a round
TRIAL: State = {"num_iterations": 12, "learning_rate": 0.4, "num_leaves": 20, "max_bin": 31}


@stored("boosting", "trees", "width")
@dataclass(frozen=True)
class Boosting(Learner):
    trees: Trees
    width: int

    flexible = True

    @classmethod
    def fit(cls, X: Block, folds: Folds, rival: Dense | None, rng: Generator) -> list[Self]:
        target, seen, seed = folds.labels.target, folds.seen, int(rng.integers(2**31))
        if len(X) < thresholds.BOOSTING_LABELS:
            raise Skipped(f"fewer than {thresholds.BOOSTING_LABELS} labels")
        if target.width > thresholds.BOOSTING_CLASSES:
            raise Skipped(f"more than {thresholds.BOOSTING_CLASSES} classes")
        group = np.arange(len(seen)) % min(GROUPS, len(seen) - 1)
        group[-1] = group.max() + 1
        rows = [np.flatnonzero(seen[group == g].all(0)) for g in range(group[-1] + 1)]
        if rival is not None:
            tried = np.flatnonzero(group[folds.fold] == 0)
            scores = _trial(X[rows[0]], folds.labels[rows[0]], seed).predict(X[tried])
            _check_gain(folds.labels[tried], rival[tried], _padded(scores, target.width))
        with threaded_map(threads_for(1000 * X.size)) as spread:
            grown = list(spread(lambda chosen: _grow(X[chosen], folds.labels[chosen], seed), rows))
        return [cls(grown[g], target.width) for g in group]

    def predict(self, X: Block) -> Dense:
        return _padded(self.trees.predict(X), self.width)

    @classmethod
    def predict_each(cls, learners: Sequence[Self], X: Block) -> Dense:
        scores = {learner: learner.predict(X) for learner in set(learners)}
        return np.hstack([scores[learner] for learner in learners])


def _grow(X: Dense, labels: Labels, seed: int) -> Trees:
    """Trees on the columns that a trial prefers to shuffled ones. That is faster, and better."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permuted(X[:, rng.integers(X.shape[1], size=4)], axis=0)
    gains, by_chance = np.split(_trial(np.hstack([X, shuffled]), labels, seed).gains, [-4])
    useful = gains >= min(1.5 * by_chance.max(), 0.1 * gains.max())
    rounds = int(np.clip(ROUNDS // labels.target.width, 30, 100))
    settings = {"num_iterations": rounds, "learning_rate": 0.2, "seed": seed}
    return _boost(X * useful, labels, settings)


def _trial(X: Dense, labels: Labels, seed: int) -> Trees:
    some = np.random.default_rng(seed).permutation(len(X))[: thresholds.BOOSTING_TRIAL_ROWS]
    return _boost(X[some], labels[some], TRIAL)


def _boost(X: Dense, labels: Labels, settings: State) -> Trees:
    target, leaf = labels.target, int(np.clip(len(X) // (5 * labels.target.width), 3, 15))
    settings = settings | {"min_data_in_leaf": leaf, "lambda_l2": 0.3, "max_delta_step": 5}
    settings |= target.family.objective(target.width)
    if "num_class" in settings:
        return Trees.boost(X, labels.encoded.argmax(1), settings, target.offset)
    start = np.diff(target.offset) if settings["objective"] == "binary" else target.offset
    return Trees.boost(X, labels.encoded[:, -1].copy(), settings, start[-1:])


def _padded(scores: Dense, width: int) -> Dense:
    """With two classes or with numbers, LightGBM scores only the last output."""
    return np.pad(scores, ((0, 0), (width - scores.shape[1], 0)))


def _check_gain(labels: Labels, rival: Dense, scores: Dense) -> None:
    """Stop unless the best mix of both has a clearly lower loss than the rival alone."""
    Y, family, offset = labels.encoded, labels.target.family, labels.target.offset

    def loss(own: float) -> float:
        mixes = (offset + own * scores + other * rival for other in (0, 0.25, 0.5, 0.75, 1, 1.5, 2))
        return min(float(family.loss(Y, family.mean(mix)).mean()) for mix in mixes)

    if min(loss(0.3), loss(1)) > (1 - thresholds.BOOSTING_GAIN) * loss(0):
        raise Skipped("a trial added nothing to the simpler learners")
