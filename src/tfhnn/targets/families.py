"""Exponential families: how a target's mean relates to the scores that learners add up.

A mean or a score has a target's outputs along its last axis.
"""

import numpy as np

from tfhnn._typing import Dense


class Family:
    """The Gaussian family, for numbers of about unit variance. The others override it."""

    low = -np.inf  # the least that an encoded value can be

    def slope(self, prior: Dense) -> Dense | float:
        """About the change in a score for a unit change in the mean."""
        return 1.0

    def link(self, mean: Dense) -> Dense:
        return mean

    def mean(self, scores: Dense) -> Dense:
        """The inverse of `link`."""
        return scores

    def centred(self, scores: Dense) -> Dense:
        """Scores less any part that has no effect on their mean."""
        return scores

    def gradient(self, Y: Dense, mean: Dense) -> Dense:
        """Of the loss, by the scores."""
        return mean - Y

    def curvature(self, Y: Dense, mean: Dense) -> tuple[Dense, Dense]:
        """``d`` and ``f`` in each row's Hessian, ``diag(d) - f f^T``. `f` is 0 or equals `d`."""
        return np.ones_like(mean), np.zeros_like(mean)

    def loss(self, Y: Dense, mean: Dense) -> Dense:
        """Each row's negative log-likelihood."""
        return np.square(Y - mean).sum(-1) / 2

    def objective(self, width: int) -> dict[str, object]:
        """The same loss, as LightGBM's parameters."""
        return {"objective": "l2"}


class Laplace(Family):
    """Absolute error, so that the "mean" is a median. Its corner is rounded for Newton's method."""

    corner = 0.05

    def gradient(self, Y: Dense, mean: Dense) -> Dense:
        return (mean - Y) / np.hypot(mean - Y, self.corner)

    def curvature(self, Y: Dense, mean: Dense) -> tuple[Dense, Dense]:
        # The true one vanishes away from the corner. This is reweighted least squares.
        return 1 / np.hypot(mean - Y, 5 * self.corner), np.zeros_like(mean)

    def loss(self, Y: Dense, mean: Dense) -> Dense:
        return np.hypot(mean - Y, self.corner).sum(-1) - self.corner

    def objective(self, width: int) -> dict[str, object]:
        return {"objective": "l1"}


class Bernoulli(Family):
    """A yes or no for each output."""

    low = 0.0

    def slope(self, prior: Dense) -> Dense:
        return 2.5 / np.sqrt(np.maximum(prior * (1 - prior), 0.02))

    def link(self, mean: Dense) -> Dense:
        odds = np.maximum(mean, 1e-7) / np.maximum(1 - mean, 1e-7)
        return np.log(odds, out=odds)

    def mean(self, scores: Dense) -> Dense:
        return 1 / (1 + np.exp(-np.clip(scores, -30, 15)))  # float32 could not tell more from 1

    def curvature(self, Y: Dense, mean: Dense) -> tuple[Dense, Dense]:
        return mean * (1 - mean), np.zeros_like(mean)

    def loss(self, Y: Dense, mean: Dense) -> Dense:
        return -np.log(np.abs(1 - Y - mean)).sum(-1)

    def objective(self, width: int) -> dict[str, object]:
        return {"objective": "binary"}


class Multinomial(Family):
    """One of several classes."""

    low = 0.0

    def slope(self, prior: Dense) -> float:
        return 5.0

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

    def curvature(self, Y: Dense, mean: Dense) -> tuple[Dense, Dense]:
        mean = np.maximum(mean, 1e-13)
        return mean, mean

    def loss(self, Y: Dense, mean: Dense) -> Dense:
        return -np.log(np.vecdot(Y, mean))

    def objective(self, width: int) -> dict[str, object]:
        if width > 2:
            return {"objective": "multiclass", "num_class": width}
        return {"objective": "binary"}
