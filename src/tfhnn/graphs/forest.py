"""scikit-learn's random forest, in a form that can be saved with no pickle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from sklearn.ensemble import RandomForestClassifier

from tfhnn._typing import Dense
from tfhnn.model_selection.folds import Labels
from tfhnn.persistence.state import stored
from tfhnn.persistence.tree_text import Tree, lightgbm_text
from tfhnn.stacking.trees import Trees


@stored("random_forest", "trees", "prior")
@dataclass(frozen=True)
class RandomForest:
    trees: Trees
    prior: Dense

    @classmethod
    def fit(cls, X: Dense, labels: Labels, rng: Generator) -> tuple[Self, Dense]:
        """The forest, and each row's out-of-bag scores, which cost no further fit."""
        forest = RandomForestClassifier(
            min_samples_leaf=min(3, 1 + len(X) // (20 * labels.target.width)),
            oob_score=True,
            random_state=int(rng.integers(2**31)),
        ).fit(X, labels.y)
        trees = []
        for tree in (member.tree_ for member in forest):
            splits = tree.feature, tree.threshold, tree.children_left, tree.children_right
            trees.append(Tree(*splits, tree.value[:, 0] / len(forest)))
        fitted = cls(Trees(lightgbm_text(trees)), labels.target.prior)
        return fitted, fitted._scores(forest.oob_decision_function_)

    def predict(self, X: Dense) -> Dense:
        return self._scores(self.trees.predict(X))

    def _scores(self, proba: np.ndarray) -> Dense:
        return np.log(proba / self.prior + 0.05, dtype=np.float32)
