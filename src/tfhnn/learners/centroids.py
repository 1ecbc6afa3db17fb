"""Shrunken centroids: a linear learner that ignores columns in which the classes look alike."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.learners.folds import Folds

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Centroids:
    """`weights` has shape (n_columns, n_slots, n_classes). With `presence`, a value is 0 or 1."""

    weights: Array
    bias: Array
    presence: bool

    @classmethod
    def fit(cls, X: Any, folds: Folds, presence: bool = False) -> tuple[Self, Array]:
        """The learner, and its held-out scores."""
        X = _present(X) if presence else X
        n_classes, n_slots, width = folds.n_classes, folds.count + 1, X.shape[1]
        cell = folds.fold * n_classes + folds.y
        counts = _unseen_removed(np.bincount(cell, minlength=n_slots * n_classes), n_slots, -1, 1)
        sums = _unseen_removed(_add_rows(X, cell, n_slots * n_classes), n_slots, -1, width)
        squares = _unseen_removed(_add_rows(X * X, folds.fold, n_slots), n_slots, 1, width)
        total = np.maximum(counts.sum(1, keepdims=True), 1)
        mean = sums.sum(1, keepdims=True) / total
        shift = (sums - counts * mean) / np.maximum(counts, 1)
        between = (counts * shift**2).sum(1, keepdims=True)
        overall = np.maximum(squares / total - mean**2, 0)
        # A little of the overall variance keeps a column finite that splits the classes exactly.
        within = (overall * (total + 2) - between) / np.maximum(total - n_classes + 2, 2) + 1e-12
        dof = n_classes - 1
        luckiest = 1 + np.sqrt(2 * np.log(width) / dof) + np.log(width) / (2 * dof)
        shift *= np.maximum(0, 1 - luckiest / (between / dof / within + 1e-12))  # by the F-test
        weights = shift / within
        bias = -(weights * (mean + shift / 2)).sum(2).astype(np.float32)
        learner = cls(np.ascontiguousarray(weights.transpose(2, 0, 1), np.float32), bias, presence)
        return learner, folds.held_out(X, learner.weights) + bias[folds.fold[: folds.n_held]]

    def only(self, slots: slice) -> Self:
        return replace(self, weights=self.weights[:, slots].copy(), bias=self.bias[slots])

    def scores(self, X: Any) -> Array:
        X = _present(X) if self.presence else X
        return X @ self.weights.reshape(len(self.weights), -1) + self.bias.ravel()


def _present(X: Any) -> sp.csr_array:
    return sp.csr_array(X != 0, dtype=np.float32)


def _add_rows(X: Any, group: NDArray[np.intp], n_groups: int) -> NDArray[np.float64]:
    count = len(group)
    marks = sp.csc_array((np.ones(count, X.dtype), group, np.arange(count + 1)), (n_groups, count))
    sums = marks @ X
    return (sums.toarray() if sp.issparse(sums) else sums).astype(np.float64)


def _unseen_removed(by_fold: NDArray[Any], *shape: int) -> NDArray[Any]:
    """From sums over each fold to sums over what each slot sees."""
    by_fold = by_fold.reshape(shape)
    seen = by_fold.sum(0) - by_fold
    seen[-1] += by_fold[-1]
    return seen
