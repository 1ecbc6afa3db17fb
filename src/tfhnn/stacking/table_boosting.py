"""Gradient-boosted trees for a table's features."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from tfhnn._typing import Block, Dense
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.persistence.state import State, stored
from tfhnn.stacking.boosting import ROUNDS, Boosting
from tfhnn.stacking.learner import held_out_scores

KEYS = "trees", "width", "twin"


@stored("boosted_trees", *KEYS)
@dataclass(frozen=True)
class TableBoosting(Boosting):
    """Sized by the evidence. On a table, trees nearly always pay, so they need no trial."""

    twin: "TableBoosting | None" = None  # whose scores are averaged with these trees'

    least_gain = 0.0
    rounds: ClassVar[int] = 200
    pace: ClassVar[float] = 0.85

    @classmethod
    def fit(cls, X: Block, folds: Folds, rival: Dense | None, rng: Generator) -> list[Self]:
        """With the share of the rounds that suits the held-out labels."""
        grown = super().fit(X, folds, rival, rng)

        def loss(learners: list[Self]) -> float:
            scores = held_out_scores(learners, X, folds)
            return min(folds.loss(scores), folds.loss(0.7 * scores))  # the meta-learner rescales

        best = loss(grown)
        for _ in range(3):
            halves = {one: one._first(-(-one.trees[0].rounds // 2)) for one in {*grown}}
            shorter = [halves[one] for one in grown]
            # A smaller gain may be luck, and the final trees have more rows.
            if (found := loss(shorter)) > 0.985 * best:
                break
            grown, best = shorter, found
        return grown

    def twinned(self, X: Dense, labels: Labels, rng: Generator) -> Self:
        """With as many rounds again, on another view of the same labels."""
        twin = self._grown(X, labels, int(rng.integers(2**31)))
        return replace(self, twin=twin._first(self.trees[0].rounds))

    def predict(self, X: Block) -> Dense:
        scores = super().predict(X)
        return np.mean([scores, self.twin.predict(X)], 0) if self.twin else scores

    def _first(self, rounds: int) -> Self:
        return replace(self, trees=tuple(trees.first(rounds) for trees in self.trees))

    @classmethod
    def _grown(cls, X: Dense, labels: Labels, seed: int) -> Self:
        Y, rounds = labels.encoded, int(np.clip(3 * ROUNDS // labels.target.width, 40, cls.rounds))
        evidence = len(X) * min(float(Y.var(0).max()), 0.25)  # about the count of a rare class
        settings: State = {"num_iterations": rounds, "learning_rate": cls.pace / rounds**0.5}
        settings |= {"num_leaves": int(np.clip(0.6 * evidence**0.5, 8, 63)), "seed": seed}
        settings |= {"min_data_in_leaf": int(np.clip(len(X) // 200, 3, 60)), "lambda_l2": 10}
        settings |= {"extra_trees": True, "feature_fraction": 0.3, "max_bin": 63}
        return cls._boosted(X, labels, settings | {"bin_construct_sample_cnt": 10_000})


@stored("cautious_trees", *KEYS)
class CautiousBoosting(TableBoosting):
    """For dated rows, where what is fitted closely seldom lasts."""

    rounds, pace = 300, 0.55
