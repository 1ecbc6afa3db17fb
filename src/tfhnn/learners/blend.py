"""Blending several opinions into probabilities: a conditional logit, fitted by Newton's method.

    logit[node, class] = log share[class]
        + sum over gates of gate[node] * (bias[gate, class]
            + sum over opinions of weight[opinion, gate] * opinion[node, class])

The first gate is 1. The others let the weights vary, for example with a node's degree.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

Array = NDArray[np.float32]

PENALTY = 1.0  # on a weight, in units of its opinion's spread
FEW = 100  # labels at which the penalty has doubled
BIAS_PENALTY = 3.0
# Leaving a fold out moves a huge group's label shares slightly against the fold. The floor keeps
# such tiny differences from being magnified into a way to read the label.
SPREAD_FLOOR = 0.05
N_CHECKS = 4


@dataclass(frozen=True)
class Blend:
    names: tuple[str, ...]
    weights: Array
    bias: Array
    shares: Array

    @classmethod
    def fit(
        cls,
        opinions: Mapping[str, Array],
        expected: Mapping[str, float],
        gates: Array,
        y: NDArray[np.intp],
        shares: Array,
        usable: NDArray[np.bool_],
    ) -> tuple[Self, Array]:
        """The blend, and each row's probabilities under a blend fitted without that row.

        With few rows the weights stay near `expected`. Only `usable` rows are learnt from.
        """
        stacked = np.stack(list(opinions.values()), -1)
        stacked -= stacked.mean(1, keepdims=True)
        spread = np.sqrt(np.einsum("nco,nco->o", stacked, stacked) / stacked[..., 0].size)
        spread = np.maximum(spread, SPREAD_FLOOR)
        design = (stacked[..., None] * gates[:, None, None]).reshape(*stacked.shape[:2], -1)
        n_gates, n_classes, n_shared = gates.shape[1], len(shares), design.shape[2]
        centre = np.zeros(n_shared + n_classes * n_gates)
        centre[:n_shared:n_gates] = [expected.get(name, 0.0) for name in opinions]
        penalty = np.full(len(centre), BIAS_PENALTY)
        penalty[:n_shared] = PENALTY * np.repeat(spread**2, n_gates)
        penalty *= 1 + FEW / len(y)

        def problem(rows: Any) -> _Likelihood:
            return _Likelihood(design[rows], gates[rows], y[rows], np.log(shares))

        best = problem(usable).maximise(np.zeros(len(centre)), centre, penalty)
        proba, check = np.empty((len(y), n_classes), np.float32), np.arange(len(y)) % N_CHECKS
        for part in range(min(N_CHECKS, len(y))):
            others = problem(usable & (check != part)).maximise(best, centre, penalty)
            proba[check == part] = softmax(problem(check == part).logits(others), 1)
        weights, bias = np.split(best.astype(np.float32), [n_shared])
        shaped = weights.reshape(-1, n_gates), bias.reshape(-1, n_gates).T.copy()
        return cls(tuple(opinions), *shaped, shares), proba

    def proba(self, opinions: Iterable[tuple[str, Array]], gates: Array) -> Array:
        """Opinions are used up one at a time. Each has shape (n, n_classes) or (n, k, n_classes)."""
        logits: Any = None
        for name, opinion in opinions:
            across = (slice(None), *[None] * (opinion.ndim - 2))
            if logits is None:
                logits = np.zeros(opinion.shape, np.float32)
                logits += (np.log(self.shares) + gates @ self.bias)[across]
            logits += (gates @ self.weights[self.names.index(name)])[:, None][across] * opinion
        logits -= logits.max(-1, keepdims=True)
        np.exp(np.maximum(logits, -60, out=logits), out=logits)
        logits /= logits.sum(-1, keepdims=True)
        return logits


@dataclass(frozen=True)
class _Likelihood:
    design: Array
    gates: Array
    y: NDArray[np.intp]
    offset: Array

    def logits(self, parameters: NDArray[np.float64]) -> Array:
        n_rows, n_classes, n_shared = self.design.shape
        shared, bias = np.split(parameters.astype(np.float32), [n_shared])
        mixed = (self.design.reshape(-1, n_shared) @ shared).reshape(n_rows, n_classes)
        return mixed + self.gates @ bias.reshape(n_classes, -1).T + self.offset

    def maximise(self, start: Any, centre: Any, penalty: Any) -> NDArray[np.float64]:
        if not len(self.y):
            return centre

        def loss(parameters: Any) -> tuple[float, Array]:
            logs = log_softmax(self.logits(parameters), 1)
            misfit = -logs[np.arange(len(logs)), self.y].sum(dtype=np.float64)
            return misfit + penalty @ (parameters - centre) ** 2 / 2, logs

        parameters, (current, logs) = start, loss(start)
        for _ in range(40):
            gradient, hessian = self._derivatives(np.exp(np.maximum(logs, -30)))
            gradient += penalty * (parameters - centre)
            # The damping covers float32's rounding, where opinions nearly repeat each other.
            hessian[np.diag_indices(len(hessian))] += penalty + 1e-5 * np.abs(hessian.diagonal())
            step = np.linalg.solve(hessian, gradient)
            for size in 0.5 ** np.arange(12):
                trial, trial_logs = loss(parameters - size * step)
                if trial < current:
                    break
            else:
                break
            gain, current, logs = current - trial, trial, trial_logs
            parameters = parameters - size * step
            if size == 1 and gain < 0.02 + 1e-3 * current:  # the next gain is about its square
                break
        return parameters

    def _derivatives(self, proba: Array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        (n_rows, n_classes, n_shared), gates = self.design.shape, self.gates
        centred = self.design - proba[:, None] @ self.design
        weighted = centred * proba[..., None]
        by_class = (proba[..., None] * gates[:, None]).reshape(n_rows, -1)
        residual = proba.copy()
        residual[np.arange(n_rows), self.y] -= 1
        shared_gradient = -centred[np.arange(n_rows), self.y].sum(0, dtype=np.float64)
        gradient = np.concatenate([shared_gradient, (residual.T @ gates).ravel()])
        shared = weighted.reshape(-1, n_shared).T @ centred.reshape(-1, n_shared)
        cross = (gates.T @ weighted.reshape(n_rows, -1)).reshape(-1, n_classes, n_shared)
        cross = cross.transpose(1, 0, 2).reshape(-1, n_shared)
        biases = -(by_class.T @ by_class).reshape(n_classes, -1, n_classes, gates.shape[1])
        each = np.arange(n_classes)
        biases[each, :, each] += (by_class.T @ gates).reshape(n_classes, -1, gates.shape[1])
        hessian = np.block([[shared, cross.T], [cross, biases.reshape(len(cross), -1)]])
        return gradient, hessian.astype(np.float64)
