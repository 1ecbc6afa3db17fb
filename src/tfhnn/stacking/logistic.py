"""Logistic regression, which places a sharp linear boundary better than least squares can.

Here all folds and penalties share each pass over the rows. scikit-learn's would take 15 fits.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from tfhnn import thresholds
from tfhnn._runtime.threads import quiet_scipy
from tfhnn._typing import Block, Dense, Doubles, Mask
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.persistence.state import stored
from tfhnn.stacking.learner import Linear, Skipped, held_out_scores
from tfhnn.stacking.ridge import Ridge, standardised
from tfhnn.targets.base import Target


@stored("logistic", "weights", "bias")
@dataclass(frozen=True)
class Logistic(Linear):
    flexible = True
    penalties: ClassVar[Doubles] = np.array([0.1, 0.5, 2.5, 12, 60])

    @classmethod
    def suits(cls, target: Target, width: int) -> bool:
        return not target.numeric and width * target.width <= thresholds.LOGISTIC_WEIGHTS

    @classmethod
    def fit(cls, X: Block, folds: Folds, rival: Dense | None, rng: Generator) -> list[Self]:
        if rival is not None and X.shape[1] > thresholds.COSINE_WIDTH:
            rough = held_out_scores(Ridge.fit(X, folds), X, folds)
            if folds.score(rough) <= folds.score(rival):
                raise Skipped("a trial did no better than the simpler learners")
        labels, (Z, centre, scale) = folds.labels, standardised(X)
        Z, seen = np.c_[Z, np.ones(len(Z), np.float32)], folds.seen
        tried = seen[:-1:3].all(0) if len(seen) > 3 else seen[0]
        weights = _minimise(Z, labels, np.tile(tried, (len(cls.penalties), 1)), cls.penalties)
        family, Y = labels.target.family, labels.encoded[~tried]
        losses = [
            family.loss(Y, family.mean(Z[~tried] @ w + labels.target.offset)) for w in weights
        ]
        penalty = np.full(len(seen), cls.penalties[np.sum(losses, 1).argmin()])
        learners = []
        for w in _minimise(Z, labels, seen, penalty):
            learners.append(cls(slopes := w[:-1] / scale[:, None], w[-1] - centre @ slopes))
        return learners


@stored("linear", "weights", "bias")
class TableLogistic(Logistic):
    """For many columns that repeat each other, and rows that err together."""

    complements = True
    penalties = np.array([0.3, 10, 150, 2000])

    @classmethod
    def suits(cls, target: Target, width: int) -> bool:
        return not target.numeric and width * target.width <= 4 * thresholds.LOGISTIC_WEIGHTS

    @classmethod
    def fit(cls, X: Block, folds: Folds, rival: Dense | None, rng: Generator) -> list[Self]:
        return super().fit(X, folds, None, rng)


def _minimise(Z: Dense, labels: Labels, seen: Mask, penalties: Doubles) -> Dense:
    """Weights of shape (n_models, n_columns, n_outputs), for each row of `seen` and its penalty."""
    target, Y, counted = labels.target, labels.encoded[:, None], seen.T.astype(np.float32)
    variances, axes = np.linalg.eigh((Z.T @ Z).astype(np.float64))
    # On whitened axes, L-BFGS needs few steps.
    stretch = 1 / np.sqrt(0.05 * np.maximum(variances, 0)[:, None, None] + penalties[:, None])
    Z, shape = Z @ axes.astype(np.float32), (Z.shape[1], len(seen), target.width)

    def loss(flat: Doubles) -> tuple[float, Doubles]:
        weights = stretch * flat.reshape(shape)
        scores = np.tensordot(Z, weights.astype(np.float32), 1)
        mean, shrunk = target.family.mean(scores + target.offset), penalties[:, None] * weights
        slopes = np.tensordot(Z.T, target.family.gradient(Y, mean) * counted[..., None], 1)
        misfit = np.sum(target.family.loss(Y, mean) * counted, dtype=np.float64)
        return misfit + np.vdot(shrunk, weights) / 2, (stretch * (slopes + shrunk)).ravel()

    with quiet_scipy():
        options = {"maxiter": 40, "ftol": 1e-3}
        best = minimize(
            loss, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options
        )
    return (axes @ (stretch * best.x.reshape(shape)).swapaxes(0, 1)).astype(np.float32)
