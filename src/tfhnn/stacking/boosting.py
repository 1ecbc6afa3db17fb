"""Gradient-boosted trees as a learner, grown only where a short trial shows promise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._runtime.threads import threaded_map, threads_for
from tfhnn._typing import Block, Dense
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.persistence.state import State, stored
from tfhnn.stacking.learner import Learner, Skipped, gain_over
from tfhnn.stacking.trees import Trees
from tfhnn.targets.families import Multinomial

GROUPS = 3  # folds share their trees three ways, since ten would cost too much
ROUNDS = 600  # shared among the outputs, since each costs a tree a round
TRIAL: State = {"num_iterations": 12, "learning_rate": 0.4, "num_leaves": 20, "max_bin": 31}


@stored("boosting", "trees", "width")
@dataclass(frozen=True)
class Boosting(Learner):
    """One ensemble for all classes, or else one for each output."""

    trees: tuple[Trees, ...]
    width: int

    flexible = complements = True
    least_gain: ClassVar[float] = thresholds.BOOSTING_GAIN
    trial: ClassVar[State] = TRIAL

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
        if rival is not None and cls.least_gain:
            tried = np.flatnonzero(group[folds.fold] == 0)
            scores = cls._tried(X[rows[0]], folds.labels[rows[0]], seed).predict(X[tried])
            if gain_over(rival[tried], scores, folds.labels[tried]) < cls.least_gain:
                raise Skipped("a trial added nothing to the simpler learners")
        with threaded_map(threads_for(1000 * X.size)) as spread:
            grown = list(spread(lambda some: cls._grown(X[some], folds.labels[some], seed), rows))
        return [grown[g] for g in group]

    @classmethod
    def _grown(cls, X: Dense, labels: Labels, seed: int) -> Self:
        """On the columns that a trial prefers to shuffled ones. That is faster, and better."""
        rng = np.random.default_rng(seed)
        shuffled = rng.permuted(X[:, rng.integers(X.shape[1], size=4)], axis=0)
        trial = cls._tried(np.hstack([X, shuffled]), labels, seed)
        gains, by_chance = np.split(np.sum([trees.gains for trees in trial.trees], 0), [-4])
        useful = gains >= min(1.5 * by_chance.max(), 0.1 * gains.max())
        rounds = int(np.clip(ROUNDS // labels.target.width, 30, 100))
        settings = {"num_iterations": rounds, "learning_rate": 0.2, "seed": seed}
        return cls._boosted(X * useful, labels, settings)

    @classmethod
    def _tried(cls, X: Dense, labels: Labels, seed: int) -> Self:
        some = np.random.default_rng(seed).permutation(len(X))[: thresholds.BOOSTING_TRIAL_ROWS]
        return cls._boosted(X[some], labels[some], cls.trial)

    @classmethod
    def _boosted(cls, X: Dense, labels: Labels, settings: State) -> Self:
        target, leaf = labels.target, int(np.clip(len(X) // (5 * labels.target.width), 3, 15))
        settings = {"min_data_in_leaf": leaf, "lambda_l2": 0.3, "max_delta_step": 5} | settings
        settings |= target.family.objective(target.width)
        Y, starts = labels.encoded, target.offset
        if "num_class" in settings:
            return cls((Trees.boost(X, Y.argmax(1), settings, starts),), target.width)
        if isinstance(target.family, Multinomial):  # of two classes, only the last is scored
            Y, starts = Y[:, 1:], np.diff(starts)
        outputs = zip(Y.T.copy(), starts[:, None], strict=True)
        return cls(tuple(Trees.boost(X, y, settings, start) for y, start in outputs), target.width)

    def predict(self, X: Block) -> Dense:
        scores = np.hstack([trees.predict(X) for trees in self.trees])
        return np.pad(scores, ((0, 0), (self.width - scores.shape[1], 0)))

    @classmethod
    def predict_each(cls, learners: Sequence[Self], X: Block) -> Dense:
        scores = {learner: learner.predict(X) for learner in set(learners)}
        return np.hstack([scores[learner] for learner in learners])


@stored("extra_trees", "trees", "width")
class ExtraBoosting(Boosting):
    """Small trees with random thresholds, which suit many smooth columns that repeat each other."""

    least_gain = thresholds.CONTEXT_GAIN
    trial = TRIAL | {"num_leaves": 10, "lambda_l2": 10, "feature_fraction": 0.5}

    @classmethod
    def _grown(cls, X: Dense, labels: Labels, seed: int) -> Self:
        rounds = int(np.clip(ROUNDS // labels.target.width, 40, 300))
        settings = {"num_iterations": rounds, "learning_rate": 0.7 / rounds**0.5, "seed": seed}
        settings |= {"extra_trees": True, "feature_fraction": 0.3, "max_bin": 63}
        settings |= {"num_leaves": int(np.clip(len(X) // 100, 12, 40)), "lambda_l2": 10}
        return cls._boosted(X, labels, settings)
