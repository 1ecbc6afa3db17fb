"""The conditional logit, and its kin in other families, fitted by Newton's method.

scikit-learn has no model whose weights are shared among the alternatives.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.targets.families import Family, Multinomial


@dataclass(frozen=True)
class ConditionalLogit:
    """Rows with outcomes `Y`, and ``scores = design @ shared + gates @ bias + offset``.

    `design` has shape (n_rows, n_outputs, n_shared), and `gates` may have no columns. The
    parameters are `shared`, then `bias` output by output.
    """

    design: Dense
    Y: Dense
    gates: Dense
    offset: Dense
    family: Family

    @classmethod
    def of_choices(cls, design: Dense, chosen: Indices, offered: Mask | bool = True) -> Self:
        """For rows that each chose one of the alternatives that were `offered`."""
        Y = (chosen[:, None] == np.arange(design.shape[1])).astype(np.float32)
        offset = np.where(offered, 0, -1e4).astype(np.float32)
        return cls(design, Y, Y[:, :0], offset, Multinomial())

    def predict(self, parameters: Doubles) -> Dense:
        """The mean outcomes, for one vector of parameters or one for each row."""
        n_rows, n_outputs, n_shared = self.design.shape
        shared, bias = np.split(parameters.astype(np.float32), [n_shared], -1)
        bias = bias.reshape(*bias.shape[:-1], n_outputs, self.gates.shape[1])
        if parameters.ndim == 2:
            scores = (self.design @ shared[..., None] + bias @ self.gates[..., None])[..., 0]
        else:
            scores = (self.design.reshape(-1, n_shared) @ shared).reshape(n_rows, n_outputs)
            scores += self.gates @ bias.T
        return self.family.mean(scores + self.offset)

    def influence(self, parameters: Doubles, penalty: Doubles) -> Dense:
        """How far each row has moved the fitted parameters, to first order."""
        mean = self.predict(parameters)
        residual = -self.family.gradient(self.Y, mean)
        by_output = (residual[..., None] * self.gates[:, None]).reshape(len(mean), -1)
        gradients = np.hstack([(residual[:, None] @ self.design)[:, 0], by_output])
        return gradients @ np.linalg.inv(self._hessian(mean, penalty)).astype(np.float32)

    def maximise(self, start: Doubles, centre: Doubles, penalty: Doubles) -> Doubles:
        """The most probable parameters under a Gaussian prior around `centre`."""
        if not len(self.Y):
            return centre

        def loss(parameters: Doubles) -> tuple[float, Dense]:
            mean = self.predict(parameters)
            misfit = self.family.loss(self.Y, mean).sum(dtype=np.float64)
            return float(misfit + penalty @ (parameters - centre) ** 2 / 2), mean

        parameters, (current, mean) = start, loss(start)
        for _ in range(40):
            residual = self.family.gradient(self.Y, mean)
            shared = residual.ravel() @ self.design.reshape(residual.size, -1)
            gradient = np.append(shared, residual.T @ self.gates) + penalty * (parameters - centre)
            step = np.linalg.solve(self._hessian(mean, penalty), gradient)
            promised = gradient @ step / 2
            for size in 0.5 ** np.arange(12):
                trial, trial_mean = loss(parameters - size * step)
                if trial < current - 0.2 * size * promised:
                    break
            else:
                break
            parameters, current, mean = parameters - size * step, trial, trial_mean
            # The gain itself is no guide, since a step that overshoots gains little too.
            if promised < 0.02 + 1e-3 * current:  # the next promise is about its square
                break
        return parameters

    def _hessian(self, mean: Dense, penalty: Doubles) -> Doubles:
        # Blocks stay in cache, unless the Hessian is so large that adding them up would cost more.
        cells = max(2**17, 10 * len(penalty) ** 2)
        hessian = np.zeros((len(penalty), len(penalty)))
        for rows in row_blocks(len(mean), self.design[0].size, cells):
            hessian += self._curvature(rows, mean[rows])
        # The damping covers float32's rounding, where inputs nearly repeat each other.
        return hessian + np.diag(penalty + 1e-5 * np.abs(hessian.diagonal()))

    def _curvature(self, rows: slice, mean: Dense) -> Dense:
        design, gates = self.design[rows], self.gates[rows]
        n_rows, n_outputs, n_shared = design.shape
        n_gates, n_biases, each = gates.shape[1], n_outputs * gates.shape[1], np.arange(n_outputs)
        diagonal, factor = self.family.curvature(self.Y[rows], mean)
        centred = design - factor[:, None] @ design
        weighted = centred * diagonal[..., None]
        shared = weighted.reshape(-1, n_shared).T @ centred.reshape(-1, n_shared)
        by_gate = (gates.T @ weighted.reshape(n_rows, -1)).reshape(n_gates, n_outputs, n_shared)
        cross = by_gate.transpose(1, 0, 2).reshape(n_biases, n_shared)
        gated = (factor[..., None] * gates[:, None]).reshape(n_rows, n_biases)
        biases = -(gated.T @ gated).reshape(n_outputs, n_gates, n_outputs, n_gates)
        pairs = (gates[..., None] * gates[:, None]).reshape(n_rows, -1)
        biases[each, :, each] += (diagonal.T @ pairs).reshape(n_outputs, n_gates, n_gates)
        return np.block([[shared, cross.T], [cross, biases.reshape(n_biases, n_biases)]])
