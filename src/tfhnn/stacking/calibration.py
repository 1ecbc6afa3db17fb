"""A last correction of the scores, for items that are unlike those the learners were fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tfhnn._typing import Dense, Doubles
from tfhnn.model_selection.folds import Labels
from tfhnn.persistence.state import stored
from tfhnn.stacking.logit import ConditionalLogit
from tfhnn.stacking.meta_learner import PINNED
from tfhnn.targets.base import Target

PENALTY = 3.0


@stored("calibration", "slopes", "bias")
@dataclass(frozen=True)
class Calibration:
    """Temperature scaling, with a bias for each output. Both are linear in a row's gates."""

    slopes: Dense
    bias: Dense

    @classmethod
    def fit(cls, predictions: Dense, truth: Labels, gates: Dense) -> Self:
        return cls._fit(predictions, truth, gates, np.full(truth.target.width + 1, PENALTY))

    @classmethod
    def tempering(
        cls, predictions: Dense, truth: Labels, n_effective: float, most: float = 1
    ) -> Self:
        """One slope, of at `most` that."""
        penalties = np.r_[2 * PENALTY * len(truth) / n_effective, [PINNED] * truth.target.width]
        fitted = cls._fit(predictions, truth, np.ones((len(truth), 1), np.float32), penalties)
        return cls(np.minimum(fitted.slopes, most), fitted.bias)

    @classmethod
    def _fit(cls, predictions: Dense, truth: Labels, gates: Dense, penalties: Doubles) -> Self:
        target, n_gates = truth.target, gates.shape[1]
        scores = target.family.centred(target.family.link(predictions) - target.offset)
        design = scores[..., None] * gates[:, None]
        model = ConditionalLogit(design, truth.encoded, gates, target.offset, target.family)
        centre = np.eye(1, n_gates * (1 + target.width))[0]
        best = model.maximise(centre, centre, np.repeat(penalties, n_gates))
        slopes, bias = np.split(best.astype(np.float32), [n_gates])
        return cls(slopes, bias.reshape(-1, n_gates).T.copy())

    @classmethod
    def shifting(cls, shift: Dense, after: Self | None = None) -> Self:
        return cls(after.slopes if after else np.ones(1, np.float32), shift[None])

    def capped(self, predictions: Dense, target: Target, confidence: float) -> Self:
        """Scaled down until the mean probability of the likeliest class is at most that."""
        while self(predictions, target).max(1).mean() > confidence and self.slopes[0] > 0.2:
            self = type(self)(0.9 * self.slopes, 0.9 * self.bias)
        return self

    def __call__(self, predictions: Dense, target: Target, gates: Dense | None = None) -> Dense:
        gates = np.ones((1, 1), np.float32) if gates is None else gates
        scores = target.family.link(predictions) - target.offset
        scores *= np.maximum(gates @ self.slopes, 0.05)[:, None]
        return target.family.mean(scores + gates @ self.bias + target.offset)
