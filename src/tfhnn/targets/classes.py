"""One class for each item."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc

from tfhnn import thresholds
from tfhnn._typing import Dense, Indices
from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.persistence.state import stored
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial
from tfhnn.targets.summary import ClassSummary

FEW_CLASSES = 20  # so few distinct numbers may well be grades
_EXACT = {"a class for each as it stands": {"exact_labels": True}}


@stored("classes", "classes", "prior", "lone")
@dataclass(frozen=True)
class Classes(Target):
    """``y`` is a position in `classes`, and a prediction is a row of probabilities."""

    classes: np.ndarray
    prior: Dense
    lone: tuple[int, ...] = ()  # the classes with one label or none to learn from

    family = Multinomial()
    summary = ClassSummary

    @classmethod
    def fit(cls, values: Sequence[Any], n_train: int) -> tuple[Self, Indices]:
        if len(trained := set(_single(values)[:n_train])) < 2:
            found = f"only {examples(trained)}" if trained else "none"
            raise InputError(f"labels of at least two classes are needed, but found {found}")
        classes, y = numbered(values)
        counts = np.bincount(y[:n_train], minlength=len(classes)) + 0.5
        lone = tuple(np.flatnonzero(counts < 2).tolist())
        return cls(classes, (counts / counts.sum()).astype(np.float32), lone), y

    def recognise(self, values: Sequence[Any]) -> Indices:
        return positions_among(self.classes, _single(values))

    def encode(self, y: Indices) -> Dense:
        return (y[:, None] == np.arange(self.width)).astype(np.float32)

    def decode(self, predictions: Dense) -> np.ndarray:
        return self.classes[predictions.argmax(1)]

    def score(self, y: Indices, predictions: Dense) -> float:
        return float(np.mean(predictions.argmax(1) == y))

    @property
    def legend(self) -> dict[str, Any]:
        rare = int(self.prior[1] <= self.prior[0])
        two = {"classes": self.classes, "positive": rare} if self.width == 2 else {}
        return two | {"lone": self.lone}

    def strata(self, y: Indices) -> Indices:
        return y

    def shift(self, y: Indices, sample: Indices) -> Dense | None:
        if len(sample) < 20 * self.width:
            return None
        counts = np.stack([np.bincount(part, minlength=self.width) for part in (y, sample)]) + 0.5
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        chance = chdtrc(self.width - 1, np.sum((counts - expected) ** 2 / expected))
        # Equal counts come from a quota, and need no proof that they are no random sample.
        by_quota = np.ptp(counts[0]) == 0 and len(sample) >= len(y)
        if not by_quota and chance > thresholds.SHIFT_CHANCE:
            return None
        return np.log(counts[1] / counts[1].sum(), dtype=np.float32) - self.offset

    @classmethod
    def check(cls, values: Sequence[Hashable]) -> None:
        distinct = list(dict.fromkeys(_single(values)))
        if _are_amounts(Counter(values)):
            raise AmbiguityError(
                f"the labels look like amounts, not classes: {len(values):,} hold "
                f"{len(distinct):,} different numbers, such as {examples(distinct)}. To "
                "predict a continuous number, use TableRegressor, NodeRegressor or `tfhnn regress`"
                ", and to check one, `tfhnn audit --numbers`",
                _EXACT,
            )
        if several := _lists([label for label in distinct if isinstance(label, str)]):
            raise AmbiguityError(
                f"{examples(several, 1)} looks like several labels. For that, give each node a "
                "list, or read the file with --label-separator (in Python, label_separator=...)",
                _EXACT,
            )


def _single(values: Sequence[Any]) -> Sequence[Hashable]:
    if list in set(map(type, values)):
        many = examples((value for value in values if isinstance(value, list)), 1)
        raise InputError(
            f"this model takes one label for each, not {many}. Keep one, or for nodes use "
            "NodeClassifier (--model auto)"
        )
    return values


def numbered(values: Sequence[Hashable]) -> tuple[np.ndarray, Indices]:
    """The distinct labels in order, and the position of each value among them."""
    try:
        distinct = sorted(set(values))  # type: ignore[type-var]
    except TypeError:
        distinct = sorted(set(values), key=repr)
    position = {label: index for index, label in enumerate(distinct)}
    y = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
    # NumPy would turn a mix of numbers and text into text, and tuples into a second axis.
    kinds = set(map(type, distinct))
    classes = np.array(distinct) if kinds in ({bool}, {int}, {float}, {str}) else None
    if classes is None or classes.tolist() != distinct:
        classes = np.fromiter(distinct, object)
    return classes, y


def positions_among(classes: np.ndarray, values: Sequence[Hashable]) -> Indices:
    """A class 1 is also known as "1", as a file spells it."""
    position = {spelled: i for i, one in enumerate(classes.tolist()) for spelled in (str(one), one)}
    found = [position.get(value, position.get(str(value))) for value in values]
    if None in found:
        new = dict.fromkeys(value for value, i in zip(values, found, strict=True) if i is None)
        raise InputError(
            f"the model has no class {examples(new)}, but {examples(classes.tolist(), 8)}. Check "
            "the spelling. A new class needs a new fit"
        )
    return np.array(found, np.intp)


def _are_amounts(counts: Counter[Hashable]) -> bool:
    if len(counts) <= FEW_CLASSES:
        fractions = [label for label in counts if isinstance(label, float) and label % 1]
        return len(fractions) > max(4, 0.7 * counts.total())
    pairs = sorted((x, n) for label, n in counts.items() if math.isfinite(x := _as_number(label)))
    if len(pairs) < 0.9 * len(counts):
        return False
    numbers, often = np.transpose(pairs)
    span = numbers[-1] - numbers[0]
    if (numbers % 1).any() or (len(counts) > 0.7 * counts.total() and span > 3 * len(counts)):
        return True
    # Whole numbers may be codes. Those are far apart, or count from 0 or 1 with no hump.
    if np.median(np.diff(numbers)) > 1:
        return False
    smooth = np.square(np.diff(often)).mean() < 0.6 * often.var()
    hump = smooth and min(often.argmax(), often[::-1].argmax()) > 0.1 * len(often)
    return bool(hump or numbers[0] > 1 + 0.1 * span)


def _as_number(label: Hashable) -> float:
    """Near enough for this purpose, whichever of point and comma is the decimal mark."""
    text = re.sub(r"[$€£¥%\s]|[.,](?=\d{3}[.,])", "", str(label)).replace(",", ".")
    return float(text) if re.fullmatch(r"[+-]?\d*\.?\d+(e[+-]?\d+)?", text) else math.nan


def _lists(labels: list[str]) -> list[str]:
    """Commas are common in names, so their parts must also be found in other labels."""
    parts = {label: [part.strip() for part in label.split(",")] for label in labels}
    count = Counter(part for found in parts.values() for part in {*found})
    return [
        label
        for label, found in parts.items()
        if re.search(r"\w\s*[|;]\s*\w|^\[['\"].*,.*\]$", label)
        or (len(found) > 1 and all(count[part] > 1 for part in found) and {*found} & parts.keys())
    ]
