"""The meta-learner, which weighs the base predictions.

    score[node, output] = offset[output]
        + sum over gates of gate[node] * (bias[gate, output]
            + sum over base predictions of weight[base, gate] * base[node, output])

The first gate is 1. The others let the weights vary, for example with a node's degree.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tfhnn._typing import Dense, Doubles
from tfhnn.model_selection.folds import Folds
from tfhnn.persistence.state import stored
from tfhnn.stacking.logit import ConditionalLogit

PENALTY = 1.0  # on a weight, in units of its base prediction's spread
FEW = 500  # labels at which the penalty has doubled
VERY_FEW = 135  # and at which it has doubled again, for a weight that is not expected
BIAS_PENALTY = 3.0
PINNED = 1e12  # a penalty that holds a weight at 0
# Leaving a fold out moves a huge hyperedge's mean label slightly against the fold. The floor keeps
# such tiny differences from being magnified into a way to read the label.
SPREAD_FLOOR = 0.05


@stored("meta_learner", "names", "weights", "bias", "offset")
@dataclass(frozen=True)
class MetaLearner:
    names: tuple[str, ...]
    weights: Dense
    bias: Dense
    offset: Dense

    @classmethod
    def fit(
        cls,
        base: Mapping[str, Dense],
        prior_weights: Mapping[str, float],
        folds: Folds,
        gates: Dense | None = None,
        non_negative: bool = False,
        firmness: float = 0.0,
    ) -> tuple[Self, Dense]:
        """From held-out base predictions. Also predicts each row, with its influence undone.

        With `firmness`, the prior weights count for about that share of the labels, however many.
        """
        held, fair, target = folds.held_out, folds.fair, folds.labels.target
        gates = np.ones((len(held), 1), np.float32) if gates is None else gates
        stacked = np.stack([target.family.centred(scores) for scores in base.values()], -1)
        spread = np.sqrt(np.einsum("nob,nob->b", stacked, stacked) / stacked[..., 0].size)
        design = (stacked[..., None] * gates[:, None, None]).reshape(*stacked.shape[:2], -1)
        n_gates, n_shared = gates.shape[1], design.shape[2]
        centre = np.zeros(n_shared + target.width * n_gates)
        centre[:n_shared:n_gates] = [prior_weights.get(name, 0.0) for name in base]
        penalty = np.full(len(centre), BIAS_PENALTY)
        penalty[:n_shared] = PENALTY * np.repeat(np.maximum(spread, SPREAD_FLOOR) ** 2, n_gates)
        penalty[:n_shared] *= 1 + firmness * len(held) * min(held.encoded.var(0).sum(), 0.5)
        penalty *= 1 + FEW / len(held)
        penalty[:n_shared] *= 1 + (centre[:n_shared] == 0) * (VERY_FEW / len(held)) ** 4

        every = usable = ConditionalLogit(design, held.encoded, gates, target.offset, target.family)
        if not fair.all():
            usable = replace(every, design=design[fair], Y=every.Y[fair], gates=gates[fair])
        while True:
            best = usable.maximise(np.zeros(len(centre)), centre, penalty)
            negative = np.flatnonzero(((best < 0) & (penalty < PINNED))[:n_shared])
            if not (non_negative and len(negative)):
                break
            centre[negative], penalty[negative] = 0, PINNED
        # A label moves the weights twice: through its own row, and as much again through the rows
        # whose base predictions it shaped. Undoing only the first would still flatter chance.
        influence = every.influence(best, penalty) * fair[:, None]
        influence[:, :n_shared] *= 2
        influence[:, n_shared::n_gates] = 0  # with no evidence, this alone would break ties wrongly
        weights, bias = np.split(best.astype(np.float32), [n_shared])
        shaped = weights.reshape(-1, n_gates), bias.reshape(-1, n_gates).T.copy()
        return cls(tuple(base), *shaped, target.offset), every.predict(best - influence)

    def predict(self, base: Iterable[tuple[str, Dense]], gates: Dense | None = None) -> Dense:
        """Scores. The base predictions are used up one at a time, to save memory."""
        gates = np.ones((1, 1), np.float32) if gates is None else gates
        total = self.offset + gates @ self.bias
        weights = dict(zip(self.names, self.weights, strict=True))
        for name, scores in base:
            if name in weights:  # a saved model may be older than a feature
                total = total + (gates @ weights.pop(name))[:, None] * scores
        if weights:
            raise LookupError(f"the base predictions {list(weights)} are missing")
        return total


@stored("degree_gate", "mean", "spread", "low", "high")
@dataclass(frozen=True)
class DegreeGate:
    """Lets the weights follow the log degree, within the range that had labels."""

    mean: float
    spread: float
    low: float
    high: float

    @classmethod
    def fit(cls, degrees: Doubles) -> Self:
        logs = np.log1p(degrees)
        return cls(*map(float, (logs.mean(), max(logs.std(), 0.1), logs.min(), logs.max())))

    def __call__(self, degrees: Doubles) -> Dense:
        slope = 0.3 * (np.clip(np.log1p(degrees), self.low, self.high) - self.mean) / self.spread
        return np.stack([np.ones_like(slope), slope], 1, dtype=np.float32)
