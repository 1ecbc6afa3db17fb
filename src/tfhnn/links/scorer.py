"""Telling positives from negatives by their features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tfhnn._typing import Dense
from tfhnn.persistence.state import State, stored
from tfhnn.stacking.logit import ConditionalLogit
from tfhnn.stacking.trees import Trees

TREE_SHARE = 0.7
TREES: State = {"objective": "binary", "num_iterations": 60, "learning_rate": 0.2, "max_depth": 4}
TREES |= {"feature_fraction": 0.3, "lambda_l2": 5, "max_bin": 63}


@stored("hyperedge_scorer", "trees", "weights", "offset")
@dataclass(frozen=True)
class Scorer:
    """Boosted trees find interactions, and a linear model is steadier where hyperedges are few."""

    trees: Trees
    weights: Dense
    offset: float

    @classmethod
    def fit(cls, positives: Dense, negatives: Dense, seed: int) -> Self:
        rows = np.vstack([positives, negatives])
        y = np.repeat([1, 0], [len(positives), len(negatives)])
        inputs = _linear_inputs(rows)
        logit = ConditionalLogit.of_choices(np.stack([np.zeros_like(inputs), inputs], 1), y)
        start, penalty = np.zeros(inputs.shape[1]), 10 * inputs.var(0, float) + 1e-3
        weights = logit.maximise(start, start, penalty).astype(np.float32)
        trees = Trees.boost(rows, y, TREES | {"seed": seed})
        return cls(trees, weights, float(np.log(len(negatives) / len(positives))))

    def log_odds(self, rows: Dense) -> Dense:
        trees, linear = self.trees.predict(rows)[:, 0], _linear_inputs(rows) @ self.weights
        odds = TREE_SHARE * trees + (1 - TREE_SHARE) * linear + self.offset
        # A few strangers are weak evidence of a negative, which the models cannot learn where small
        # hyperedges are rare. So the odds against one level off, later for larger ones.
        floor = 2 * np.sqrt(rows[:, 0])
        return np.where(odds < 0, floor * np.tanh(odds / floor), odds)


def _linear_inputs(rows: Dense) -> Dense:
    """A constant and the features, then both over the size, so that their weights vary with it."""
    plain = rows.copy()
    plain[:, 0] = 1
    return np.hstack([plain, plain / rows[:, :1]])
