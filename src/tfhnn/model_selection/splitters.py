"""Ways to split labels into folds."""

from math import ceil

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Indices, Mask
from tfhnn.model_selection.folds import Labels, all_but_own


class StratifiedSplitter:
    """Random folds that keep the strata in proportion. Each sees all the others."""

    method = "cross-validated"

    def split(self, labels: Labels, rng: Generator) -> tuple[Indices, Mask]:
        count, strata = len(labels), labels.strata
        wanted = min(thresholds.HELD_OUT_ROWS, thresholds.HELD_OUT_CELLS // labels.target.width)
        # With 5 labels a class, 10 folds would leave only the held-out classes short of labels,
        # and that shortage would give them away.
        typical = np.median(np.bincount(strata)[strata])
        n_folds = max(int(np.clip(typical, 2, thresholds.MAX_FOLDS)), count // wanted)
        n_held = min(n_folds, ceil(wanted * n_folds / count))
        rank = np.lexsort((rng.random(count), strata)).argsort()
        return np.minimum(rank % n_folds, n_held), all_but_own(n_held)
