"""The conditional logit: choosing one of several alternatives. Fitted by Newton's method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from tfhnn.memory import row_blocks

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Choices:
    """Rows that each chose class `y`, with ``logits = design @ shared + gates @ bias + offset``.

    `design` has shape (n_rows, n_classes, n_shared), and `gates` may have no columns. The
    parameters are `shared`, then `bias` class by class.
    """

    design: Array
    gates: Array
    y: NDArray[np.intp]
    offset: Array | float

    def logits(self, parameters: NDArray[np.float64]) -> NDArray[Any]:
        """For one vector of parameters, or one for each row."""
        n_rows, n_classes, n_shared = self.design.shape
        shared, bias = np.split(parameters.astype(np.float32), [n_shared], -1)
        bias = bias.reshape(*bias.shape[:-1], n_classes, self.gates.shape[1])
        if parameters.ndim == 2:
            mixed = self.design @ shared[..., None] + bias @ self.gates[..., None]
            return mixed[..., 0] + self.offset
        mixed = (self.design.reshape(-1, n_shared) @ shared).reshape(n_rows, n_classes)
        return mixed + self.gates @ bias.T + self.offset

    def pulls(self, parameters: NDArray[np.float64], penalty: Any) -> Array:
        """How far each row has moved the fitted parameters, to first order."""
        proba = np.maximum(softmax(self.logits(parameters), 1), 1e-13)
        surprise = -proba
        surprise[np.arange(len(proba)), self.y] += 1
        by_class = (surprise[..., None] * self.gates[:, None]).reshape(len(proba), -1)
        gradients = np.hstack([(surprise[:, None] @ self.design)[:, 0], by_class])
        return gradients @ np.linalg.inv(self._derivatives(proba, penalty)[1]).astype(np.float32)

    def maximise(self, start: Any, centre: Any, penalty: Any) -> NDArray[np.float64]:
        """The most probable parameters under a Gaussian prior around `centre`."""
        if not len(self.y):
            return centre

        def loss(parameters: Any) -> tuple[float, Array]:
            logs = log_softmax(self.logits(parameters), 1)
            misfit = -logs[np.arange(len(logs)), self.y].sum(dtype=np.float64)
            return misfit + penalty @ (parameters - centre) ** 2 / 2, logs

        parameters, (current, logs) = start, loss(start)
        for _ in range(40):
            gradient, hessian = self._derivatives(np.exp(np.maximum(logs, -30)), penalty)
            gradient += penalty * (parameters - centre)
            step = np.linalg.solve(hessian, gradient)
            promised = gradient @ step / 2
            for size in 0.5 ** np.arange(12):
                trial, trial_logs = loss(parameters - size * step)
                if trial < current - 0.2 * size * promised:
                    break
            else:
                break
            parameters, current, logs = parameters - size * step, trial, trial_logs
            # The gain itself is no guide, since a step that overshoots gains little too.
            if promised < 0.02 + 1e-3 * current:  # the next promise is about its square
                break
        return parameters

    def _derivatives(self, proba: Array, penalty: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """The gradient of the misfit, and the Hessian with the penalty added."""
        # Blocks stay in cache, unless the Hessian is so large that adding them up would cost more.
        cells = max(2**17, 10 * len(penalty) ** 2)
        blocks = row_blocks(len(proba), self.design[0].size, cells)
        gradient, hessian = np.zeros(len(penalty)), np.zeros((len(penalty), len(penalty)))
        for rows in blocks:
            slope, curvature = self._block(proba[rows], rows)
            gradient += slope
            hessian += curvature
        # The damping covers float32's rounding, where inputs nearly repeat each other.
        return gradient, hessian + np.diag(penalty + 1e-5 * np.abs(hessian.diagonal()))

    def _block(self, proba: Array, rows: slice) -> tuple[NDArray[Any], NDArray[Any]]:
        design, gates = self.design[rows], self.gates[rows]
        n_rows, n_classes, n_shared = design.shape
        n_gates, n_biases = gates.shape[1], n_classes * gates.shape[1]
        chosen, each = (np.arange(n_rows), self.y[rows]), np.arange(n_classes)
        centred = design - proba[:, None] @ design
        weighted = centred * proba[..., None]
        by_class = (proba[..., None] * gates[:, None]).reshape(n_rows, n_biases)
        residual = proba.copy()
        residual[chosen] -= 1
        gradient = [-centred[chosen].sum(0, dtype=np.float64), (residual.T @ gates).ravel()]
        shared = weighted.reshape(-1, n_shared).T @ centred.reshape(-1, n_shared)
        by_gate = (gates.T @ weighted.reshape(n_rows, -1)).reshape(n_gates, n_classes, n_shared)
        cross = by_gate.transpose(1, 0, 2).reshape(n_biases, n_shared)
        biases = -(by_class.T @ by_class).reshape(n_classes, n_gates, n_classes, n_gates)
        biases[each, :, each] += (by_class.T @ gates).reshape(n_classes, n_gates, n_gates)
        hessian = np.block([[shared, cross.T], [cross, biases.reshape(n_biases, n_biases)]])
        return np.concatenate(gradient), hessian
