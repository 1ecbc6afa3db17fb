"""Boosted trees as a learner with slots, grown only where a short trial shows promise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.learners.bins import Binned
from tfhnn.learners.folds import Folds
from tfhnn.learners.growing import Growth
from tfhnn.learners.trees import Forest

Array = NDArray[np.float32]

MOST_CLASSES = 64  # a leaf holds a score for each
FEWEST_LABELS = 40
FEW_LABELS = 200  # these are learnt as well in half the rounds
GROUPS = 3  # folds share a forest three ways, since ten would cost too much
TRIAL_ROWS = 8000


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
        leaf = int(np.clip(len(seen[0]) // (5 * folds.n_classes), 3, 15))
        full = Growth(rounds=120, rate=0.15, depth=6, share=0.7, leaf=leaf, penalty=1 / 16)
        full = replace(full, rounds=60, rate=0.25) if len(X) < FEW_LABELS else full
        taught, tried = rng.permutation(seen[0])[:TRIAL_ROWS], np.flatnonzero(group == 0)
        trial = replace(full, rounds=20, rate=0.4, depth=5)
        sapling = trial.grow(Binned.of(X[taught]), folds.y[taught], folds.n_classes, seed)
        guess = sapling.scores(X[tried]).argmax(1)
        other = (rival[tried] + np.log(folds.shares)).argmax(1)
        if np.mean(guess == folds.y[tried]) < np.mean(other == folds.y[tried]) - 0.025:
            return None
        serving = np.append(np.arange(folds.count) % n_groups, n_groups)
        data = Binned.of(X)

        def grow(rows: NDArray[np.intp]) -> Forest:
            return full.grow(data[rows], folds.y[rows], folds.n_classes, seed)

        with jit.threads(jit.threads_for(30 * X.size)) as spread:
            forests = tuple(spread(grow, seen))
        learner = cls(forests, serving, X.shape[1], folds.shares)
        slots = enumerate(folds.parts[:-1])
        held = [learner.only(slice(slot, slot + 1)).scores(X[part]) for slot, part in slots]
        return learner, np.concatenate(held)

    def only(self, slots: slice) -> Self:
        used, serving = np.unique(self.serving[slots], return_inverse=True)
        return replace(self, forests=tuple(self.forests[i] for i in used), serving=serving)

    def scores(self, X: Array) -> Array:
        each = [forest.scores(X[:, : self.width]) - np.log(self.shares) for forest in self.forests]
        return np.hstack([each[i] for i in self.serving], dtype=np.float32)
