"""Which labels each version of a learner may see.

Every learner is fitted in several versions, called slots. Slot ``k`` does not see fold ``k``, and
the last slot sees all labels. A node is only ever scored for training by the slot that did not
see its label.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

MOST_FOLDS = 10
HELD_ROWS = 10_000  # more held-out scores than this would teach the blend nothing new
HELD_CELLS = 2 * 10**6


@dataclass(frozen=True)
class Folds:
    """Labels in ascending order of `fold`. Those in fold `count` are never held out."""

    y: NDArray[np.intp]
    fold: NDArray[np.intp]
    count: int
    shares: NDArray[np.float32]

    @classmethod
    def deal(
        cls, y: NDArray[np.intp], n_classes: int, rng: np.random.Generator
    ) -> tuple[Self, NDArray[np.intp]]:
        """Stratified folds, and the order in which they list the labels."""
        counts = np.bincount(y, minlength=n_classes)
        wanted = min(HELD_ROWS, HELD_CELLS // n_classes)
        # With 5 labels a class, 10 folds would leave only the held-out classes short of labels,
        # and that shortage would give them away.
        total = max(int(np.clip(np.median(counts[y]), 2, MOST_FOLDS)), len(y) // wanted)
        count = min(total, ceil(wanted * total / len(y)))
        fold = np.empty(len(y), np.intp)
        fold[np.lexsort((rng.random(len(y)), y))] = np.minimum(np.arange(len(y)) % total, count)
        order = np.lexsort((rng.random(len(y)), fold))
        return cls(y[order], fold[order], count, class_shares(y, n_classes)), order

    def __getitem__(self, chosen: slice) -> "Folds":
        return Folds(self.y[chosen], self.fold[chosen], self.count, self.shares)

    @property
    def n_classes(self) -> int:
        return len(self.shares)

    @property
    def n_held(self) -> int:
        return int(np.searchsorted(self.fold, self.count))

    @property
    def fair(self) -> NDArray[np.bool_]:
        """For each held-out label, whether its slot saw any other label of that class."""
        cell = self.fold * self.n_classes + self.y
        return (np.bincount(cell)[cell] < np.bincount(self.y)[self.y])[: self.n_held]

    @property
    def parts(self) -> list[slice]:
        """The labels that each slot does not see. The last is empty."""
        cuts = np.searchsorted(self.fold, np.arange(self.count + 1)).tolist()
        return [slice(a, b) for a, b in zip(cuts, [*cuts[1:], cuts[-1]], strict=True)]

    def targets(self) -> NDArray[np.float32]:
        """One-hot labels less the class shares."""
        targets = np.tile(-self.shares, (len(self.y), 1))
        targets[np.arange(len(self.y)), self.y] += 1
        return targets

    def held_out(self, inputs: Any, coefficients: NDArray[Any]) -> NDArray[np.float32]:
        """``inputs @ coefficients`` for each held-out label, by the slot that is blind to it."""
        slots = enumerate(self.parts[:-1])
        return np.concatenate([inputs[part] @ coefficients[:, slot] for slot, part in slots])

    def accuracy(self, scores: NDArray[Any]) -> float:
        """Of held-out log-likelihood ratios."""
        guess = (scores + np.log(self.shares)).argmax(1)
        return float(np.mean(guess == self.y[: len(scores)]))


def class_shares(y: NDArray[np.intp], n_classes: int) -> NDArray[np.float32]:
    counts = np.bincount(y, minlength=n_classes) + 0.5
    return (counts / counts.sum()).astype(np.float32)
