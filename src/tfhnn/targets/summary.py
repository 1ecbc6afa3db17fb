"""What to expect of a fitted model, from labels that it did not train on."""

import warnings
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from tfhnn._typing import Dense, Indices
from tfhnn.persistence.state import stored

_KEYS = "method", "settings", "skipped", "score", "baseline", "features_only"
_EVIDENCE = "rows", "truth", "predictions"


@stored("summary", *_KEYS, *_EVIDENCE)
@dataclass(frozen=True)
class Summary:
    """Held-out scores. Print it to read them.

    Attributes
    ----------
    method : str
        How the labels were held out.
    settings, skipped : dict
        What the fit chose, and each step that it left out with the reason.
    score, baseline, features_only : float, float, float or None
        Of the model, of always predicting the prior, and of the same learners with no hypergraph.
    rows, truth, predictions : ndarray
        The evidence: the positions of the held-out items, their labels, and what was predicted.
    """

    method: str
    settings: dict[str, Any]
    rows: Indices = field(repr=False)
    truth: np.ndarray = field(repr=False)
    predictions: Dense = field(repr=False)
    score: float
    baseline: float
    features_only: float | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def _figures(self) -> dict[str, str]:
        return {"score": f"{self.score:6.1%}", "baseline": f"{self.baseline:6.1%}"}

    def __str__(self) -> str:
        lines = [f"On {len(self.truth):,} labels ({self.method}):"]
        lines += [f"  {name:16}{text}" for name, text in self._figures().items()]
        if self.features_only is not None:
            lines.append(f"  features only   {self.features_only:6.1%}")
        lines.append("Settings: " + ", ".join(f"{k}={v}" for k, v in self.settings.items()))
        return "\n".join(lines + [f"Skipped {step}: {why}" for step, why in self.skipped.items()])


@stored("class_summary", *_KEYS, *_EVIDENCE)
class ClassSummary(Summary):
    """A `Summary` whose scores are accuracies, between 0 and 1."""

    accuracy = property(lambda self: self.score)
    majority_accuracy = property(lambda self: self.baseline)
    features_only_accuracy = property(lambda self: self.features_only)
    proba = property(lambda self: self.predictions)

    @property
    def macro_f1(self) -> float:
        with warnings.catch_warnings(action="ignore"):  # that many classes may be numbers
            return float(f1_score(self.truth, self.predictions.argmax(1), average="macro"))

    def threshold(self, coverage: float) -> float:
        """The conformal threshold: a set holds every class that is at least this probable."""
        count = len(self.truth)
        rank = ceil(round((count + 1) * coverage, 9))
        if rank > count:
            return 0.0
        return float(np.sort(self.predictions[np.arange(count), self.truth])[count - rank])

    def _figures(self) -> dict[str, str]:
        count = len(self.truth)
        smoothed = (self.score * count + 2) / (count + 4)  # so that a perfect few are not certain
        margin = 1.96 * (smoothed * (1 - smoothed) / (count + 4)) ** 0.5
        return {
            "accuracy": f"{self.score:6.1%} +/- {100 * margin:.1f}",
            "macro-F1": f"{self.macro_f1:6.1%}",
            "majority class": f"{self.baseline:6.1%}",
        }
