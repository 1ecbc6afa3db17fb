"""Ridge regression with a Gaussian kernel, with every fold's fit derived from shared work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, cholesky, lapack

from tfhnn.embedding import unit_rows
from tfhnn.jit import shares
from tfhnn.learners.folds import Folds
from tfhnn.learners.pools import quiet_scipy
from tfhnn.memory import row_blocks

Array = NDArray[np.float32]

LANDMARKS = 2000  # labels from which a large kernel is approximated
EXACT = 1.7  # up to this many times as many, the exact kernel is the quicker to fit
LOGITS = 5.0  # about the factor from a least-squares score to a log-odds
ANGULAR_WIDTH = 32  # from here on, a row's direction says more than its length


@dataclass(frozen=True)
class KernelRidge:
    """`weights` has shape (n_landmarks, n_slots, n_classes)."""

    landmarks: Array
    angular: bool
    gamma: float
    penalty: float
    weights: Array

    @classmethod
    def fit(
        cls, X: Array, folds: Folds, *, angular: bool, sharpness: float = 2.5, penalty: float = 0.7
    ) -> tuple[Self, Array]:
        """The learner, and its held-out scores.

        Two typical rows have a similarity of ``exp(-sharpness)``. Where `angular`, only their
        directions count. A tenth of `penalty` is tried too.
        """
        exact = len(X) <= EXACT * LANDMARKS
        landmarks = X[np.linspace(0, len(X) - 1, len(X) if exact else LANDMARKS).astype(int)]
        landmarks = unit_rows(landmarks) if angular else landmarks
        gamma = sharpness / max(2 * float(landmarks.var(0).sum()), 1e-12)
        blank = cls(landmarks, angular, gamma, 0.0, np.empty(0, np.float32))
        K, targets = blank.similarity(X), folds.targets()
        solve = (_exact if exact else _approximate)(K, targets, folds, blank)
        best, least = (blank, K), np.inf
        for tried in (penalty, penalty / 10):
            weights = solve(tried)
            held = folds.held_out(K, weights)
            error = np.square(held - targets[: len(held)]).mean()
            if error < least:
                least = error
                best = replace(blank, penalty=tried, weights=LOGITS * weights), LOGITS * held
            if error > 0.2 * targets.var():  # only nearly clean data repays a lighter penalty
                break
        return best

    def similarity(self, X: Array) -> Array:
        X = unit_rows(X) if self.angular else X
        K = X @ (2 * self.gamma * self.landmarks).T
        K -= self.gamma * np.einsum("ij,ij->i", self.landmarks, self.landmarks)
        K -= self.gamma * np.einsum("ij,ij->i", X, X)[:, None]
        # The floor avoids subnormal numbers, on which processors are slow.
        return np.exp(np.clip(K, -30, 0, out=K), out=K)

    def only(self, slots: slice) -> Self:
        return replace(self, weights=self.weights[:, slots].copy())

    def scores(self, X: Array) -> Array:
        weights = self.weights.reshape(len(self.weights), -1)
        blocks = row_blocks(len(X), len(weights), 2**20)
        return np.concatenate([self.similarity(X[rows]) @ weights for rows in blocks])


def _inverse_root(A: Array) -> Array:
    """The lower triangle R with ``R^T R = A^-1``. It overwrites A."""
    with quiet_scipy():
        lower = cholesky(A, lower=True, overwrite_a=True, check_finite=False)
        return lapack.strtri(lower, lower=True, overwrite_c=True)[0]


def _exact(K: Array, targets: Array, folds: Folds, _: Any) -> Callable[[float], Array]:
    def solve(penalty: float) -> Array:
        A = K.copy().T
        A[np.diag_indices(len(A))] += penalty
        root = _inverse_root(A)
        half = root @ targets
        # Leaving a fold out removes from `half` what the fold's columns of `root` can explain.
        halves = []
        for part in folds.parts[:-1]:
            columns = root[:, part]
            halves.append(half - columns @ np.linalg.solve(columns.T @ columns, columns.T @ half))
        weights = (root.T @ np.hstack([*halves, half])).reshape(len(K), folds.count + 1, -1)
        for slot, part in enumerate(folds.parts):
            weights[part, slot] = 0  # they are zero already, but for rounding
        return weights

    return solve


def _approximate(
    K: Array, targets: Array, folds: Folds, learner: KernelRidge
) -> Callable[[float], Array]:
    """Nystroem's method: linear ridge on the similarities to the landmarks, whitened."""
    inner = learner.similarity(learner.landmarks)
    inner[np.diag_indices(len(inner))] += 0.02
    root = _inverse_root(inner.T)
    basis = np.empty_like(K)
    for start, stop in shares(len(root), 5):  # in blocks, to skip most of the triangle's zeros
        np.matmul(K[:, :stop], root[start:stop, :stop].T, out=basis[:, start:stop])
    grams = [basis[part].T @ basis[part] for part in folds.parts]
    gram = sum(grams, basis[folds.n_held :].T @ basis[folds.n_held :])
    moment = basis.T @ targets

    def solve(penalty: float) -> Array:
        weights = []
        for part, unseen in zip(folds.parts, grams, strict=True):
            A = gram - unseen
            A[np.diag_indices(len(A))] += penalty + 1e-6 * len(K)  # above the Gram's rounding
            right = moment - basis[part].T @ targets[part]
            with quiet_scipy():
                factor = cho_factor(A.T, overwrite_a=True, check_finite=False)
                solved = cho_solve(factor, right, check_finite=False)
            weights.append(root.T @ solved)
        return np.stack(weights, 1)

    return solve
