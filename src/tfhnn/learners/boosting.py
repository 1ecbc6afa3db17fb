"""Boosted trees as a learner with slots, grown only where a short trial shows promise."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfhnn.learners.folds import Folds
from tfhnn.learners.trees import Forest

Array = NDArray[np.float32]

MOST_CLASSES = 64  # each class costs a tree a round
FEWEST_LABELS = 40
GROUPS = 3  # folds share a forest three ways, since ten would cost too much
TRIAL_CELLS = 10**7  # rows x columns x classes
TRIAL = {"max_iter": 20, "learning_rate": 0.3, "max_bins": 31}
FULL = {"max_iter": 100, "learning_rate": 0.1}


@dataclass(frozen=True)
class Boosting:
    """Slot ``k`` is served by ``forests[serving[k]]``, on the first `width` columns."""

    forests: tuple[Forest, ...]
    serving: NDArray[np.intp]
    width: int
    shares: Array

    @classmethod
    def fit(
        cls, X: Array, folds: Folds, rival: Array, rng: np.random.Generator
    ) -> tuple[Self, Array] | None:
        """The learner and its held-out scores, if it is about as good as the `rival` scores."""
        if not X.shape[1] or len(X) < FEWEST_LABELS or folds.n_classes > MOST_CLASSES:
            return None
        n_groups, seed = min(GROUPS, folds.count), int(rng.integers(2**31))
        group = np.where(folds.fold < folds.count, folds.fold % n_groups, -1)
        seen = [np.flatnonzero(group != g) for g in range(n_groups + 1)]
        if any(np.ptp(folds.y[rows]) == 0 for rows in seen):
            return None

        def grow(rows: NDArray[np.intp], settings: dict[str, Any]) -> Forest:
            leaf = int(np.clip(len(rows) // (5 * folds.n_classes), 3, 20))
            data = X[rows], folds.y[rows], folds.n_classes, seed
            return Forest.fit(*data, min_samples_leaf=leaf, l2_regularization=0.1, **settings)

        most = max(2000, TRIAL_CELLS // (X.shape[1] * folds.n_classes))
        tried = np.flatnonzero(group == 0)
        guess = grow(rng.permutation(seen[0])[:most], TRIAL).scores(X[tried]).argmax(1)
        other = (rival[tried] + np.log(folds.shares)).argmax(1)
        if np.mean(guess == folds.y[tried]) < np.mean(other == folds.y[tried]) - 0.025:
            return None
        serving = np.append(np.arange(folds.count) % n_groups, n_groups)
        learner = cls(tuple(grow(rows, FULL) for rows in seen), serving, X.shape[1], folds.shares)
        slots = enumerate(folds.parts[:-1])
        held = [learner.only(slice(slot, slot + 1)).scores(X[part]) for slot, part in slots]
        return learner, np.concatenate(held)

    def only(self, slots: slice) -> Self:
        used, serving = np.unique(self.serving[slots], return_inverse=True)
        return replace(self, forests=tuple(self.forests[i] for i in used), serving=serving)

    def scores(self, X: Array) -> Array:
        each = [forest.scores(X[:, : self.width]) - np.log(self.shares) for forest in self.forests]
        return np.hstack([each[i] for i in self.serving], dtype=np.float32)
