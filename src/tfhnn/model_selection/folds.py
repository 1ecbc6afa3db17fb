"""Labels in folds.

Whatever learns from labels is fitted once for each fold, without the labels that the fold may not
see, and then once more for the final model. The meta-learner trains on the folds' predictions.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, Self

import numpy as np
from numpy.random import Generator

from tfhnn._typing import Dense, Indices, Mask
from tfhnn.persistence.state import State
from tfhnn.targets.base import Target
from tfhnn.targets.summary import Summary

FINAL = slice(-1, None)


@dataclass(frozen=True)
class Labels:
    """The positions of some nodes, and the label of each."""

    target: Target
    rows: Indices
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Indices | Mask) -> "Labels":
        return Labels(self.target, self.rows[chosen], self.y[chosen])

    def __add__(self, other: "Labels") -> "Labels":
        return Labels(self.target, np.r_[self.rows, other.rows], np.r_[self.y, other.y])

    def moved(self, places: Indices) -> "Labels":
        """Where row ``i`` has gone to ``places[i]``, in ascending order."""
        return Labels(self.target, rows := places[self.rows], self.y)[rows.argsort()]

    @property
    def encoded(self) -> Dense:
        return self.target.encode(self.y)

    @property
    def strata(self) -> Indices:
        return self.target.strata(self.y)

    @property
    def ranks(self) -> Indices:
        """Of each label among the distinct ones."""
        return np.unique(self.y, return_inverse=True, axis=0 if self.y.ndim > 1 else None)[
            1
        ].ravel()

    def summarise(self, predictions: Dense, method: str, settings: State) -> Summary:
        """The summary of `predictions` that were made without these labels."""
        target, y = self.target, self.y
        scores = target.score(y, predictions), target.baseline(y)
        evidence = self.rows, y, target.evidence(predictions)
        return target.summary(method, settings, *evidence, *scores, **target.legend)


def all_but_own(n_held: int) -> Mask:
    """`Folds.visible`, where each held-out fold sees every other."""
    visible = ~np.eye(n_held + 1, dtype=bool)
    visible[-1] = True
    return visible


class Splitter(Protocol):
    @property
    def method(self) -> str:
        """For the summary."""

    def split(self, labels: Labels, rng: Generator) -> tuple[Indices, Mask]:
        """Each label's fold, and `Folds.visible`."""


@dataclass(frozen=True)
class Folds:
    """Labels in ascending order of `fold`. Fold ``k`` may see fold ``j`` if ``visible[k, j]``.

    The last row of `visible` is the final model's. That fold, which may be empty, is never held
    out, and nor are any after it.
    """

    labels: Labels
    fold: Indices
    visible: Mask

    @classmethod
    def split(cls, labels: Labels, splitter: Splitter, rng: Generator) -> Self:
        fold, visible = splitter.split(labels, rng)
        order = np.lexsort((rng.random(len(fold)), fold))
        return cls(labels[order], fold[order], visible)

    def __getitem__(self, chosen: slice) -> "Folds":
        return Folds(self.labels[chosen], self.fold[chosen], self.visible)

    def within_held_out(self) -> "Folds":
        """The held-out labels alone. Where they are one or two folds, those are cut into five."""
        held = self.held_out
        if len(self.visible) > 3:
            return self[: len(held)]
        return Folds(held, np.arange(len(held)) * 5 // len(held), all_but_own(5))

    @property
    def parts(self) -> list[slice]:
        """The labels of each fold."""
        cuts = np.searchsorted(self.fold, np.arange(self.visible.shape[1] + 1)).tolist()
        return [slice(*bounds) for bounds in pairwise(cuts)]

    @property
    def held_parts(self) -> list[slice]:
        return self.parts[: len(self.visible) - 1]

    @property
    def seen(self) -> Mask:
        """For each fold, the labels that it may see."""
        return self.visible[:, self.fold]

    def visible_nodes(self, n_nodes: int) -> Mask:
        """`seen`, of shape (n_nodes, n_folds)."""
        visible = np.zeros((n_nodes, len(self.visible)), bool)
        visible[self.labels.rows] = self.seen.T
        return visible

    @property
    def held_out(self) -> Labels:
        return self.labels[: self.held_parts[-1].stop]

    @property
    def fair(self) -> Mask:
        """For each held-out label, whether its fold sees any other of its stratum."""
        strata = self.labels.strata
        present = np.zeros((self.visible.shape[1], strata.max() + 1), bool)
        present[self.fold, strata] = True
        held = slice(len(self.held_out))
        return (self.visible @ present)[self.fold[held], strata[held]]

    def loss(self, scores: Dense) -> float:
        """The mean loss, for base predictions of the held-out labels."""
        target, Y = self.labels.target, self.held_out.encoded
        means = target.family.mean(np.broadcast_to(scores + target.offset, Y.shape))
        return float(target.family.loss(Y, means).mean()) + 1e-12

    def score(self, scores: Dense) -> float:
        """The target's metric, for base predictions of the held-out labels."""
        target = self.labels.target
        return target.score(self.held_out.y, target.family.mean(scores + target.offset))
