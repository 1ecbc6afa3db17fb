"""Ways to split labels into folds."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._runtime.progress import track
from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.model_selection.folds import Labels, all_but_own
from tfhnn.targets.held_out import HeldOut


@dataclass(frozen=True)
class StratifiedSplitter:
    """Random folds that keep the strata in proportion. Each sees all the others.

    `clusters` has a number for each item. Those that share one are held out together.
    """

    clusters: Indices | None = None
    most_folds: int | None = None
    method: str = "cross-validated"

    def split(self, labels: Labels, rng: Generator) -> tuple[Indices, Mask]:
        count, strata = len(labels), labels.strata
        wanted = min(thresholds.HELD_OUT_ROWS, thresholds.HELD_OUT_CELLS // labels.target.width)
        # With 5 labels a class, 10 folds would leave only the held-out classes short of labels,
        # and that shortage would give them away.
        typical = np.median(np.bincount(strata)[strata])
        most = self.most_folds or thresholds.MAX_FOLDS
        n_folds = max(int(np.clip(typical, 2, most)), count // wanted)
        clusters = np.arange(count) if self.clusters is None else self.clusters[labels.rows]
        _, first, which = np.unique(clusters, return_index=True, return_inverse=True)
        rank = np.lexsort((rng.random(len(first)), -np.bincount(which), strata[first])).argsort()
        n_folds = min(n_folds, len(first))
        n_held = min(n_folds, ceil(wanted * n_folds / count))
        return np.minimum(rank[which] % n_folds, n_held), all_but_own(n_held)


@dataclass(frozen=True)
class ForwardSplitter:
    """Folds that begin at `starts`. Each sees only the labels that had arrived by then.

    `times` has the time of every row, and a label arrives `delay` after it.
    """

    times: Doubles
    starts: Doubles
    delay: float
    method: str

    def split(self, labels: Labels, rng: Generator) -> tuple[Indices, Mask]:
        times, n_held = self.times[labels.rows], len(self.starts)
        fold = np.searchsorted(self.starts, times, "right") - 1
        # Two folds are never held out: the early labels, and those that were still on their way.
        fold = np.where(fold < 0, n_held + (times + self.delay > self.starts[0]), fold)
        visible = np.tri(n_held + 1, n_held + 2, -1, bool) & (self.delay == 0)
        visible[:, n_held] = visible[-1] = True
        return fold, visible


def cross_predicted(
    labels: Labels, predicted: Callable[[Labels, Indices], Dense], rng: Generator
) -> HeldOut:
    """Every label's prediction. `predicted` fits on some labels, and predicts the given rows."""
    fold = np.lexsort((rng.random(len(labels)), labels.strata)).argsort() % 3
    predictions = np.empty((len(labels), labels.target.width), np.float32)
    for k in track(np.unique(fold).tolist(), "Checking labels"):
        predictions[fold == k] = predicted(labels[fold != k], labels.rows[fold == k])
    return HeldOut(labels.rows, labels.y, predictions)
