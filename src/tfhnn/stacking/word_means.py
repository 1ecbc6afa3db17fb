"""For targets other than one class: the mean label of each word, where it is beyond chance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tfhnn._typing import Block
from tfhnn.model_selection.folds import Folds
from tfhnn.persistence.state import stored
from tfhnn.stacking.learner import Presence
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial


@stored("means", "weights", "bias")
@dataclass(frozen=True)
class WordMeans(Presence):
    @classmethod
    def suits(cls, target: Target, width: int) -> bool:
        return not isinstance(target.family, Multinomial)

    @classmethod
    def fit(cls, X: Block, folds: Folds, *_: object) -> list[Self]:
        target, X = folds.labels.target, cls._inputs(X)
        Y = np.c_[folds.labels.encoded - target.prior, np.ones(X.shape[0], np.float32)]
        by_fold = np.stack([X[part].T @ Y[part] for part in folds.parts])
        luckiest = np.float32(2 * np.log(X.shape[1])) * Y[:, :-1].var(0)
        learners = []
        for visible, seen in zip(folds.visible, folds.seen, strict=True):
            sums, counts = np.split(by_fold[visible].sum(0), [-1], 1)
            share = counts / np.float32(max(seen.sum(), 1))
            sums *= np.maximum(0, 1 - luckiest * (counts * (1 - share) + 1) / (sums**2 + 1e-9))
            present = target.family.link(target.prior + sums / (counts + 2))
            absent = target.family.link(target.prior - sums / (int(seen.sum()) - counts + 2))
            learners.append(cls(present - absent, (absent - target.offset).sum(0)))
        return learners
