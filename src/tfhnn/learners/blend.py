"""Blending several opinions into probabilities with a conditional logit.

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
from scipy.special import softmax

from tfhnn.learners.folds import Folds
from tfhnn.learners.logit import Choices

Array = NDArray[np.float32]

PENALTY = 1.0  # on a weight, in units of its opinion's spread
FEW = 500  # labels at which the penalty has doubled
BIAS_PENALTY = 3.0
PINNED = 1e12  # a penalty that holds a weight at 0
# Leaving a fold out moves a huge group's label shares slightly against the fold. The floor keeps
# such tiny differences from being magnified into a way to read the label.
SPREAD_FLOOR = 0.05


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
        folds: Folds,
        positive: bool = False,
    ) -> tuple[Self, Array]:
        """The blend, and each row's probabilities with its label's influence taken out.

        There is a row for each held-out label. With few, the weights stay near `expected`. Where
        `positive`, an opinion that would get a negative weight gets none.
        """
        y, shares, usable = folds.y[: folds.n_held], folds.shares, folds.fair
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

        every = Choices(design, gates, y, np.log(shares))
        fair = every
        if not usable.all():
            fair = Choices(design[usable], gates[usable], y[usable], every.offset)
        while True:
            best = fair.maximise(np.zeros(len(centre)), centre, penalty)
            negative = np.flatnonzero(((best < 0) & (penalty < PINNED))[:n_shared])
            if not (positive and len(negative)):
                break
            centre[negative], penalty[negative] = 0, PINNED
        # A label pulls on the opinions' weights twice: through its own row, and as much again
        # through the rows whose opinions it shaped. Undoing one pull would still flatter chance.
        pulls = every.pulls(best, penalty) * usable[:, None]
        pulls[:, :n_shared] *= 2
        pulls[:, n_shared::n_gates] = 0  # with no evidence, this alone would break ties wrongly
        proba = softmax(every.logits(best - pulls), 1)
        weights, bias = np.split(best.astype(np.float32), [n_shared])
        shaped = weights.reshape(-1, n_gates), bias.reshape(-1, n_gates).T.copy()
        return cls(tuple(opinions), *shaped, shares), proba

    def proba(self, opinions: Iterable[tuple[str, Array]], gates: Array) -> Array:
        """Uses up opinions one at a time, each of shape (n, n_classes) or (n, k, n_classes)."""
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
