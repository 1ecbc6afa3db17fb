"""Any number of labels for each node."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from tfhnn._runtime.memory import check_available
from tfhnn._typing import Dense, Mask
from tfhnn.exceptions import InputError
from tfhnn.persistence.state import stored
from tfhnn.targets.base import Target
from tfhnn.targets.classes import Classes, numbered, positions_among
from tfhnn.targets.families import Bernoulli
from tfhnn.targets.summary import KEYS, SetSummary, figure


@stored("label_set_summary", *KEYS)
class LabelSetSummary(SetSummary):
    """A `Summary` whose scores are micro-F1. The baseline gives all nodes the same labels."""

    title = "micro-F1"
    micro_f1 = property(lambda self: self.score)

    def draw(self, predictions: np.ndarray, rng: Generator) -> Mask:
        return rng.random(predictions.shape) < predictions

    @figure
    def macro_f1(self) -> float:
        return float(np.mean(_f1(self.truth, self.predictions, 0)[self.truth.any(0)]))

    @property
    def _of_true_labels(self) -> Dense:
        return self.predictions[self.truth]

    def _figures(self) -> dict[str, str]:
        shares = {
            "micro-F1": self.score,
            "macro-F1": self.macro_f1,
            "commonest labels": self.baseline,
        }
        return {name: self._shown(share) for name, share in shares.items()}


@stored("label_sets", "classes", "prior")
@dataclass(frozen=True)
class LabelSets(Target):
    """``y`` is a row that marks some of `classes`, and a prediction has a probability for each."""

    classes: np.ndarray
    prior: Dense

    family = Bernoulli()
    summary = LabelSetSummary

    @classmethod
    def fit(cls, values: Sequence[Any], n_train: int) -> tuple[Self, Mask]:
        lists = [value if isinstance(value, list) else [value] for value in values]
        lengths, flat = np.array([*map(len, lists)]), list(chain.from_iterable(lists))
        # As sets, equally long lists of 0 and 1 would say nothing. They are rows of a matrix.
        if lengths.min() == lengths.max() > 1 and {*flat} <= {0, 1}:
            classes, y = np.arange(lengths[0]), np.array(lists, bool)
        else:
            classes, codes = numbered(flat)
            what = f"{len(classes):,} labels for {len(lists):,} nodes"
            check_available(8 * len(lists) * len(classes), what, "Leave out the rare labels")
            y = np.zeros((len(lists), len(classes)), bool)
            y[np.repeat(np.arange(len(lists)), lengths), codes] = True
        if (y[:n_train] == y[:1]).all():
            raise InputError("all labelled nodes have the same labels. Add some that differ")
        return cls(classes, ((y[:n_train].sum(0) + 0.5) / (n_train + 1)).astype(np.float32)), y

    def recognise(self, values: Sequence[Any]) -> Mask:
        lists = [value if isinstance(value, list) else [value] for value in values]
        lengths, flat = [*map(len, lists)], list(chain.from_iterable(lists))
        if {*lengths} == {self.width} and {*flat} <= {0, 1}:
            return np.array(lists, bool)
        y = np.zeros((len(lists), self.width), bool)
        y[np.repeat(np.arange(len(lists)), lengths), positions_among(self.classes, flat)] = True
        return y

    def encode(self, y: Mask) -> Dense:
        return y.astype(np.float32)

    def decode(self, predictions: Dense) -> np.ndarray:
        return np.fromiter((self.classes[row].tolist() for row in predictions > 0.5), object)

    def score(self, y: Mask, predictions: Dense) -> float:
        return float(_f1(y, predictions))

    def baseline(self, y: Mask) -> float:
        hits = np.cumsum(y.sum(0)[np.argsort(-self.prior)])
        return float(np.max(2 * hits / (y.sum() + len(y) * np.arange(1, self.width + 1))))


def classes_or_sets(values: Sequence[object]) -> type[Target]:
    return LabelSets if list in set(map(type, values)) else Classes


def _f1(y: Mask, predictions: Dense, axis: int | None = None) -> np.ndarray:
    # A fit asks for this often, and scikit-learn's takes a hundred times as long.
    chosen = predictions > 0.5
    return 2 * (y & chosen).sum(axis) / np.maximum(y.sum(axis) + chosen.sum(axis), 1)
