"""Ridge regression with a Gaussian kernel.

Here every fold's fit is derived from one factorisation. scikit-learn's needs one for each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, lapack

from tfhnn import thresholds
from tfhnn._runtime.memory import row_blocks
from tfhnn._runtime.threads import even_ranges, quiet_scipy
from tfhnn._typing import Block, Dense
from tfhnn.features.embedding import unit_rows
from tfhnn.model_selection.folds import Folds
from tfhnn.persistence.state import stored
from tfhnn.stacking.learner import Learner

LANDMARKS = 2000  # rows from which a large kernel is approximated

Solver = Callable[[float], Dense]  # from a penalty to the weights of each fold


@stored("kernel_ridge", "landmarks", "cosine", "gamma", "weights")
@dataclass(frozen=True)
class KernelRidge(Learner):
    """With `cosine`, only the directions of rows count."""

    landmarks: Dense
    cosine: bool
    gamma: float
    weights: Dense

    flexible = True
    exact_factor: ClassVar[int] = 1  # times the usual limit on the rows of an exact kernel

    @classmethod
    def fit(
        cls,
        X: Block,
        folds: Folds,
        *_: object,
        cosine: bool | None = None,
        sharpness: float = 2.5,
        penalty: float = 0.7,
    ) -> list[Self]:
        """Two typical rows have a similarity of ``exp(-sharpness)``."""
        target, exact = (
            folds.labels.target,
            len(X) <= cls.exact_factor * thresholds.EXACT_KERNEL_ROWS,
        )
        cosine = X.shape[1] >= thresholds.COSINE_WIDTH if cosine is None else cosine
        landmarks = X if exact else X[np.linspace(0, len(X) - 1, LANDMARKS).astype(int)]
        landmarks = unit_rows(landmarks) if cosine else landmarks
        gamma = sharpness / max(2 * float(landmarks.var(0).sum()), 1e-12)
        blank = cls(landmarks, cosine, gamma, np.empty(0, np.float32))
        K, Y = blank.similarity(X), folds.labels.encoded - target.prior
        solve = _exact(K, Y, folds) if exact else _nystroem(K, Y, folds, blank)

        def error(weights: Dense) -> float:
            held = np.vstack([K[part] @ weights[k] for k, part in enumerate(folds.held_parts)])
            return float(np.square(held - Y[: len(held)]).mean())

        best = solve(penalty)
        if error(best) <= thresholds.CLEAN_ERROR * Y.var():
            best = min(best, solve(penalty / 10), key=error)
        slope = target.family.slope(target.prior)
        return [replace(blank, weights=slope * weights) for weights in best]

    def similarity(self, X: Block) -> Dense:
        X = unit_rows(X) if self.cosine else X
        K = (2 * self.gamma * X) @ self.landmarks.T
        K -= self.gamma * np.einsum("ij,ij->i", self.landmarks, self.landmarks)
        K -= self.gamma * np.einsum("ij,ij->i", X, X)[:, None]
        # The floor avoids subnormal numbers, on which processors are slow.
        return np.exp(np.clip(K, -30, 0, out=K), out=K)

    def predict(self, X: Block) -> Dense:
        blocks = list(row_blocks(len(X), len(self.weights), 2**20)) or [slice(0)]
        return np.vstack([self.similarity(X[rows]) @ self.weights for rows in blocks])

    @classmethod
    def predict_each(cls, learners: Sequence[Self], X: Block) -> Dense:
        weights = np.hstack([learner.weights for learner in learners])
        return replace(learners[0], weights=weights).predict(X)


@stored("text_kernel", "landmarks", "cosine", "gamma", "weights")
class TextKernel(KernelRidge):
    """Texts differ in so many ways that landmarks lose much, so the exact kernel is worth more."""

    exact_factor = 2


def _inverse_root(A: Dense, penalty: float) -> Dense:
    """The lower triangle R with ``R^T R = (A + penalty I)^-1``. It overwrites A."""
    A[np.diag_indices(len(A))] += penalty
    with quiet_scipy():
        lower = cholesky(A.T, lower=True, overwrite_a=True, check_finite=False)
        return lapack.strtri(lower, lower=True, overwrite_c=True)[0]


def _exact(K: Dense, Y: Dense, folds: Folds) -> Solver:
    def solve(penalty: float) -> Dense:
        root = _inverse_root(K.copy(), penalty)
        half, halves = root @ Y, []
        # Hiding labels removes from `half` what their columns of `root` can explain.
        for seen in folds.seen:
            columns = root[:, ~seen]
            halves.append(half - columns @ np.linalg.solve(columns.T @ columns, columns.T @ half))
        weights = np.stack(np.hsplit(root.T @ np.hstack(halves), len(halves)))
        weights[~folds.seen] = 0  # they are zero already, but for rounding
        return weights

    return solve


def _nystroem(K: Dense, Y: Dense, folds: Folds, kernel: KernelRidge) -> Solver:
    """Linear ridge on the similarities to the landmarks, whitened."""
    root, basis = _inverse_root(kernel.similarity(kernel.landmarks), 0.02), np.empty_like(K)
    for start, stop in even_ranges(len(root), 5):  # to skip most of the triangle's zeros
        np.matmul(K[:, :stop], root[start:stop, :stop].T, out=basis[:, start:stop])
    grams = [basis[part].T @ basis[part] for part in folds.parts]
    moments = np.stack([basis[part].T @ Y[part] for part in folds.parts])
    whole = sum(grams[1:], grams[0])

    def solve(penalty: float) -> Dense:
        weights = []
        for visible in folds.visible:
            A = whole - sum(grams[k] for k in np.flatnonzero(~visible))
            A[np.diag_indices(len(A))] += penalty + 1e-6 * len(K)  # above the Gram's rounding
            with quiet_scipy():
                factor = cho_factor(A.T, overwrite_a=True, check_finite=False)
                solved = cho_solve(factor, moments[visible].sum(0), check_finite=False)
            weights.append(root.T @ solved)
        return np.stack(weights)

    return solve
