"""Nearest shrunken centroids: a linear classifier that ignores columns where classes look alike.

Here every fold's fit comes from one pass over the rows. scikit-learn's needs a pass for each, and
a search for the shrinkage.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import Block, Doubles, Indices
from tfhnn.features.matrices import take
from tfhnn.model_selection.folds import Folds
from tfhnn.persistence.state import stored
from tfhnn.stacking.learner import Linear, Presence
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial


@stored("centroids", "weights", "bias")
@dataclass(frozen=True)
class Centroids(Linear):
    @classmethod
    def suits(cls, target: Target, width: int) -> bool:
        return isinstance(target.family, Multinomial)

    @classmethod
    def fit(cls, X: Block, folds: Folds, *_: object) -> list[Self]:
        y = folds.labels.encoded.argmax(1)
        X, n_classes, width = cls._inputs(X), folds.labels.target.width, X.shape[1]
        counts = _seen_sums(np.ones((X.shape[0], 1)), folds, y, n_classes)
        sums = _seen_sums(X, folds, y, n_classes)
        squares = _seen_sums(X * X, folds, 0, 1)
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
        return list(map(cls, np.ascontiguousarray(weights.transpose(0, 2, 1), np.float32), bias))


@stored("presence_centroids", "weights", "bias")
class PresenceCentroids(Presence, Centroids):
    """The same on whether each value is there at all, which suits word counts."""


def _seen_sums(X: Block, folds: Folds, group: Indices | int, n_groups: int) -> Doubles:
    """The sums of the rows that each fold sees, of shape (n_folds, n_groups, n_columns)."""
    count, n_folds = X.shape[0], folds.visible.shape[1]
    parts = np.ones(count, X.dtype), folds.fold * n_groups + group, np.arange(count + 1)
    by_fold = take(sp.csc_array(parts, (n_folds * n_groups, count)) @ X, slice(None), np.float64)
    return (folds.visible @ by_fold.reshape(n_folds, -1)).reshape(-1, n_groups, X.shape[1])
