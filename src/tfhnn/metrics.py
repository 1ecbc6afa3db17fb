"""How well scores rank real groups above fake ones. scikit-learn's take a second to import."""

from typing import Any

import numpy as np


def auc(real: Any, fake: Any) -> float:
    """The chance that a real group outscores a fake one, with ties counting half."""
    fake = np.sort(fake)
    beaten = np.searchsorted(fake, real, "left") + np.searchsorted(fake, real, "right")
    return float(beaten.mean() / 2 / max(len(fake), 1))


def average_precision(real: Any, fake: Any) -> float:
    """The mean, over real groups, of the share of real ones among those that score as high."""
    hits, misses = (len(side) - np.searchsorted(np.sort(side), real) for side in (real, fake))
    return float(np.mean(hits / (hits + misses)))
