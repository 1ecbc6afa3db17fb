"""The protocol of a target. The pipeline knows of the task only through it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from tfhnn._typing import Dense, Indices
from tfhnn.targets.families import Family
from tfhnn.targets.summary import Summary


class Target(ABC):
    """Labels ``y`` have an entry for each node, and predictions a row of `width` outputs."""

    family: ClassVar[Family] = Family()
    summary: ClassVar[type[Summary]] = Summary
    numeric: ClassVar[bool] = False  # whether labels are amounts, among which -1 is nothing odd
    prior: Dense  # the mean of the encoded labels, which is the baseline's prediction

    @classmethod
    @abstractmethod
    def fit(cls, values: Sequence[Any], n_train: int) -> tuple[Self, np.ndarray]:
        """The target, and ``y`` for a user's `values`. The first `n_train` may be learnt from."""

    def recognise(self, values: Sequence[Any]) -> np.ndarray:
        """``y`` for further values."""
        return np.asarray(values)

    @abstractmethod
    def encode(self, y: np.ndarray) -> Dense:
        """The predictions that would be exactly right."""

    @abstractmethod
    def decode(self, predictions: Dense) -> np.ndarray:
        """Predictions in the user's terms."""

    @abstractmethod
    def score(self, y: np.ndarray, predictions: Dense) -> float:
        """The headline metric, which is at most 1. Higher is better."""

    def baseline(self, y: np.ndarray) -> float:
        """The score of one prediction for all."""
        return self.score(y, np.broadcast_to(self.prior, (len(y), self.width)))

    def shift(self, y: np.ndarray, sample: np.ndarray) -> Dense | None:
        """What to add to scores learnt from `y`, if a fair `sample` shows those to be skewed."""
        return None

    def evidence(self, predictions: Dense) -> np.ndarray:
        """Predictions as the summary keeps them."""
        return predictions

    @classmethod  # noqa: B027
    def check(cls, values: Sequence[Hashable]) -> None:
        """Refuse values that look meant for another target."""

    def strata(self, y: np.ndarray) -> Indices:
        """Groups of labels that every fold should hold in proportion, numbered from 0."""
        return np.zeros(len(y), np.intp)

    @property
    def legend(self) -> dict[str, Any]:
        """The further fields of its summary."""
        return {}

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def offset(self) -> Dense:
        """The prior as a score. Base predictions are relative to it, so 0 is no evidence."""
        return self.family.link(self.prior)
