"""What to expect of a fitted classifier, from labels that it did not train on."""

from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Summary:
    """Held-out figures, as shares between 0 and 1. Print it to read them.

    Attributes
    ----------
    method : str
        How the labels were held out.
    settings : dict
        What the fit chose.
    features_only_accuracy : float or None
        The accuracy of the same learners with the hypergraph left out.
    majority_accuracy : float
        The accuracy of always naming the commonest class.
    rows, truth, proba : ndarray
        The evidence: the positions of the held-out items, their classes, and their predictions.
    """

    method: str
    settings: dict[str, Any]
    features_only_accuracy: float | None
    majority_accuracy: float
    rows: NDArray[np.intp] = field(repr=False)
    truth: NDArray[np.intp] = field(repr=False)
    proba: NDArray[np.float32] = field(repr=False)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.proba.argmax(1) == self.truth))

    @property
    def macro_f1(self) -> float:
        guess, count = self.proba.argmax(1), self.proba.shape[1]
        hits = np.bincount(self.truth[guess == self.truth], minlength=count)
        seen = np.bincount(self.truth, minlength=count) + np.bincount(guess, minlength=count)
        return float(np.mean(2 * hits[seen > 0] / seen[seen > 0]))

    def threshold(self, coverage: float) -> float:
        """The conformal threshold: a set holds every class that is at least this probable."""
        count = len(self.truth)
        rank = ceil(round((count + 1) * coverage, 9))
        if rank > count:
            return 0.0
        return float(np.sort(self.proba[np.arange(count), self.truth])[count - rank])

    def __str__(self) -> str:
        count, accuracy = len(self.truth), self.accuracy
        smoothed = (accuracy * count + 2) / (count + 4)  # so that a perfect few are not certain
        margin = 1.96 * (smoothed * (1 - smoothed) / (count + 4)) ** 0.5
        lines = [
            f"On {count:,} labels ({self.method}):",
            f"  accuracy        {accuracy:6.1%} +/- {100 * margin:.1f}",
            f"  macro-F1        {self.macro_f1:6.1%}",
            f"  majority class  {self.majority_accuracy:6.1%}",
        ]
        if self.features_only_accuracy is not None:
            lines.append(f"  features only   {self.features_only_accuracy:6.1%}")
        chosen = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        return "\n".join([*lines, f"Settings: {chosen}"])
