"""Exponential families: how a target's mean relates to the scores that learners add up.

A mean or a score has a target's outputs along its last axis.
"""

import numpy as np

from tfhnn._typing import Dense


class Family:
    """The Gaussian family, for numbers of about unit variance. The others override it."""

    low = -np.inf  # the least that an encoded value can be
    slope = 1.0  # about the change in a score for a unit change in the mean

    def link(self, mean: Dense) -> Dense:
        return mean

    def mean(self, scores: Dense) -> Dense:
        """The inverse of `link`."""
        return scores

    def centred(self, scores: Dense) -> Dense:
        """Scores less any part that has no effect on their mean."""
        return scores

    def covariance(self, mean: Dense) -> tuple[Dense, Dense]:
        """``d`` and ``f`` in each row's covariance, ``diag(d) - f f^T``. `f` is 0 or equals `d`."""
        return np.ones_like(mean), np.zeros_like(mean)

    def loss(self, Y: Dense, mean: Dense) -> Dense:
        """Each row's negative log-likelihood."""
        return np.square(Y - mean).sum(-1) / 2

    def objective(self, width: int) -> dict[str, object]:
        """The same loss, as LightGBM's parameters."""
        return {"objective": "l2"}


class Multinomial(Family):
    """One of several classes."""

    low = 0.0
    slope = 5.0

    def link(self, mean: Dense) -> Dense:
        return np.log(mean)

    def mean(self, scores: Dense) -> Dense:
        odds = scores - scores.max(-1, keepdims=True)
        # The floors avoid subnormal numbers, on which processors are slow.
        np.exp(np.maximum(odds, -60, out=odds), out=odds)
        odds /= odds.sum(-1, keepdims=True)
        return odds

    def centred(self, scores: Dense) -> Dense:
        return scores - scores.mean(-1, keepdims=True)

    def covariance(self, mean: Dense) -> tuple[Dense, Dense]:
        mean = np.maximum(mean, 1e-13)
        return mean, mean

    def loss(self, Y: Dense, mean: Dense) -> Dense:
        return -np.log(np.vecdot(Y, mean))

    def objective(self, width: int) -> dict[str, object]:
        if width > 2:
            return {"objective": "multiclass", "num_class": width}
        return {"objective": "binary"}
