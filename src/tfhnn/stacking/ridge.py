"""Linear ridge regression.

Here every fold's fit comes from one pass over the rows. scikit-learn's needs a pass for each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tfhnn._typing import Block, Dense
from tfhnn.model_selection.folds import Folds
from tfhnn.persistence.state import stored
from tfhnn.stacking.learner import Linear
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial

PENALTIES = 10.0 ** np.arange(-1, 4.5, 0.5)


@stored("ridge", "weights", "bias")
@dataclass(frozen=True)
class Ridge(Linear):
    """On standardised columns, with the penalty that generalised cross-validation prefers."""

    @classmethod
    def suits(cls, target: Target, width: int) -> bool:
        return not isinstance(target.family, Multinomial)

    @classmethod
    def fit(cls, X: Block, folds: Folds, *_: object) -> list[Self]:
        target, (Z, centre, scale) = folds.labels.target, standardised(X)
        Y = folds.labels.encoded - target.prior
        grams = np.stack([Z[part].T @ Z[part] for part in folds.parts])
        moments = np.stack([Z[part].T @ Y[part] for part in folds.parts])
        diagonal = _best_penalty(grams.sum(0, float), moments.sum(0), Y) * np.eye(Z.shape[1])
        learners = []
        for visible in folds.visible:
            solved = np.linalg.solve(grams[visible].sum(0) + diagonal, moments[visible].sum(0))
            weights = (target.family.slope(target.prior) * solved / scale[:, None]).astype(X.dtype)
            learners.append(cls(weights, -centre @ weights))
        return learners


def standardised(X: Dense) -> tuple[Dense, Dense, Dense]:
    """Also the centre and the scale. Columns with hardly any spread stay small."""
    centre, spread = X.mean(0), X.std(0)
    scale = np.maximum(spread, 0.2 * spread.mean() + 1e-6)
    return (X - centre) / scale, centre, scale


def _best_penalty(gram: np.ndarray, moments: Dense, Y: Dense) -> float:
    variances, axes = np.linalg.eigh(gram)
    variances = np.maximum(variances, 1e-6 * variances[-1] + 1e-12)
    explained = np.square(axes.T @ moments).sum(1) / variances
    kept = variances / (variances + PENALTIES[:, None])
    errors = np.square(Y).sum() - (1 - (1 - kept) ** 2) @ explained
    free = np.maximum(len(Y) - 1 - 1.2 * kept.sum(1), 1e-3)  # plain GCV favours interpolation
    return float(PENALTIES[np.argmin(np.maximum(errors, 1e-6) / free**2)])
