"""The protocol of a learner, and choosing among learners by their held-out scores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Block, Dense
from tfhnn.features.matrices import map_rows
from tfhnn.features.node_features import Features
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.persistence.state import TAGS, stored
from tfhnn.targets.base import Target


class Skipped(Exception):
    """Raised by a learner that declines to be fitted. The summary shows the reason."""


class Learner(ABC):
    """A small model on rows of numbers, which knows nothing of hypergraphs."""

    flexible: ClassVar[bool] = False  # such a one is kept only if about as good as those before it
    complements: ClassVar[bool] = False  # or if its own trial has shown that it adds to them

    @classmethod
    def suits(cls, target: Target, width: int) -> bool:
        """Whether it is meant for this target, on so many columns."""
        return True

    @classmethod
    @abstractmethod
    def fit(cls, X: Block, folds: Folds, rival: Dense | None, rng: Generator) -> Sequence[Self]:
        """A learner for each of `folds.seen`. `rival` has the best held-out scores so far."""

    @abstractmethod
    def predict(self, X: Block) -> Dense:
        """A row of scores for each of X, relative to the target's offset."""

    @classmethod
    def predict_each(cls, learners: Sequence[Self], X: Block) -> Dense:
        """Their scores side by side. Override it where the folds can share work."""
        return np.hstack([learner.predict(X) for learner in learners], dtype=np.float32)


@dataclass(frozen=True)
class Linear(Learner):
    """A learner whose scores are linear in its `_inputs`."""

    weights: Dense
    bias: Dense

    def predict(self, X: Block) -> Dense:
        return self._inputs(X) @ self.weights + self.bias

    @classmethod
    def predict_each(cls, learners: Sequence[Self], X: Block) -> Dense:
        weights, bias = zip(*((each.weights, each.bias) for each in learners), strict=True)
        return cls(np.hstack(weights), np.hstack(bias)).predict(X)

    @staticmethod
    def _inputs(X: Block) -> Block:
        return X


class Presence(Linear):
    """One that reads only whether each value is there."""

    @staticmethod
    def _inputs(X: Block) -> sp.csr_array:
        return sp.csr_array(X != 0, dtype=np.float32)


LearnerTable = Mapping[str, Sequence[type[Learner]]]  # by the name of the feature that they read


@stored("base_model", "name", "feature", "learners")
@dataclass(frozen=True)
class BaseModel:
    """One kind of learner on one feature: one for each fold, and the final one last."""

    name: str
    feature: str
    learners: Sequence[Learner]

    def predict(self, features: Features, folds: slice, width: int) -> Dense:
        """Scores of shape (n_nodes, n_folds, width)."""
        if self.name in features.computed:
            return features[self.name][:, folds]
        learners = self.learners[folds]
        predict = partial(learners[0].predict_each, learners)
        scores = map_rows(predict, features[self.feature], len(learners) * width)
        return scores.reshape(-1, len(learners), width)


class Selection:
    """The base models that were worth keeping, their held-out scores, and why others were not.

    Unless `whole`, learners read a limited number of labels, and first compete on fewer still.
    """

    def __init__(self, folds: Folds, rng: Generator, whole: bool = False) -> None:
        most = None if whole else max(thresholds.LEARNER_ROWS, len(folds.held_out))
        self.folds, self.rng, self.whole = folds[:most], rng, whole
        self.models: list[BaseModel] = []
        self.scores: dict[str, Dense] = {}
        self.skipped: dict[str, str] = {}

    def fit(self, table: LearnerTable, features: Features) -> Self:
        for feature, kinds in table.items():
            if features[feature] is not None:
                self._add(feature, kinds, features.sample(feature, self.folds.labels.rows))
        return self

    def _add(self, feature: str, kinds: Sequence[type[Learner]], X: Block) -> None:
        kinds = [kind for kind in kinds if kind.suits(self.folds.labels.target, X.shape[1])]
        if len(kinds) > 1 and X.shape[0] > 2 * thresholds.TRIAL_ROWS and not self.whole:
            part = slice(None, None, -(-X.shape[0] // thresholds.TRIAL_ROWS))
            trial = Selection(self.folds[part], self.rng)
            trial._add(feature, kinds, X[part])
            self.skipped |= trial.skipped
        for kind in kinds:
            if (name := f"{feature}_{TAGS[kind]}") not in self.skipped:
                try:
                    learners, self.scores[name] = self._fit(kind, X)
                    self.models.append(BaseModel(name, feature, learners))
                except Skipped as why:
                    self.skipped[name] = str(why)

    def _fit(self, kind: type[Learner], X: Block) -> tuple[Sequence[Learner], Dense]:
        score = self.folds.score
        rival = max(self.scores.values(), key=score, default=None)
        learners = kind.fit(X, self.folds, rival, self.rng)
        scores = held_out_scores(learners, X, self.folds)
        competes = kind.flexible and not kind.complements
        if competes and rival is not None and score(scores) <= _nearly(score(rival)):
            raise Skipped("a simpler learner did better")
        return learners, scores


def _nearly(score: float) -> float:
    """The score that still counts as about as good."""
    return score - (1 - thresholds.KEEP) * abs(score)


def gain_over(rival: Dense, scores: Dense, labels: Labels) -> float:
    """The share of the rival's loss that the best mix of both saves."""
    Y, family, offset = labels.encoded, labels.target.family, labels.target.offset

    def loss(own: float) -> float:
        mixes = (offset + own * scores + other * rival for other in (0, 0.25, 0.5, 0.75, 1, 1.5, 2))
        return min(float(family.loss(Y, family.mean(mix)).mean()) for mix in mixes)

    return 1 - min(loss(0.3), loss(1)) / (loss(0) + 1e-12)


def held_out_scores(learners: Sequence[Learner], X: Block, folds: Folds) -> Dense:
    """Each held-out row's scores, by its own fold's learner."""
    pairs = zip(learners[:-1], folds.held_parts, strict=True)
    return np.vstack([learner.predict(X[part]) for learner, part in pairs], dtype=np.float32)
