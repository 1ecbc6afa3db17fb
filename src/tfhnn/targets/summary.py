"""What to expect of a fitted model, from labels that it did not train on."""

import warnings
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from tfhnn._typing import Dense, Indices
from tfhnn.persistence.state import stored

KEYS: tuple[str, ...] = "method", "settings", "skipped", "score", "baseline", "features_only"
KEYS += "kinds", "rows", "truth", "predictions"


@stored("summary", *KEYS)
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
    kinds : dict
        Where there are several, the share of the loss that each saves a model with no groups.
    rows, truth, predictions : ndarray
        The evidence: the positions of the held-out items, their labels, and what was predicted.
    """

    method: str
    settings: dict[str, Any]
    rows: Indices = field(repr=False)
    truth: np.ndarray = field(repr=False)
    predictions: np.ndarray = field(repr=False)
    score: float
    baseline: float
    features_only: float | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def _shown(score: float) -> str:
        return f"{score:.1%}"

    def _figures(self) -> dict[str, str]:
        return {"score": self._shown(self.score), "baseline": self._shown(self.baseline)}

    def __str__(self) -> str:
        lines = [f"On {len(self.truth):,} labels ({self.method}):"]
        figures = self._figures()
        if self.features_only is not None:
            figures["features only"] = self._shown(self.features_only)
        lines += [f"  {name:16} {text}" for name, text in figures.items()]
        if self.kinds:
            lines.append("Share of the error that each kind of group removes on its own:")
            lines += [f"  {kind:16} {max(part, 0):.1%}" for kind, part in self.kinds.items()]
        lines.append("Settings: " + ", ".join(f"{k}={v}" for k, v in self.settings.items()))
        return "\n".join(lines + [f"Skipped {step}: {why}" for step, why in self.skipped.items()])


class SetSummary(Summary):
    """A `Summary` of probabilities, which can give sets of possible labels."""

    proba = property(lambda self: self.predictions)

    @property
    def _of_true_labels(self) -> Dense:
        return self.predictions[np.arange(len(self.truth)), self.truth]

    def threshold(self, coverage: float) -> float:
        """The conformal threshold: a set holds every class that is at least this probable."""
        count = len(proba := np.sort(self._of_true_labels))
        rank = ceil(round((count + 1) * coverage, 9))
        return 0.0 if rank > count else float(proba[count - rank])


@stored("class_summary", *KEYS)
class ClassSummary(SetSummary):
    """A `Summary` whose scores are accuracies, between 0 and 1."""

    accuracy = property(lambda self: self.score)
    majority_accuracy = property(lambda self: self.baseline)
    features_only_accuracy = property(lambda self: self.features_only)

    @property
    def macro_f1(self) -> float:
        with warnings.catch_warnings(action="ignore"):  # that many classes may be numbers
            return float(f1_score(self.truth, self.predictions.argmax(1), average="macro"))

    def _figures(self) -> dict[str, str]:
        count = len(self.truth)
        smoothed = (self.score * count + 2) / (count + 4)  # so that a perfect few are not certain
        margin = 1.96 * (smoothed * (1 - smoothed) / (count + 4)) ** 0.5
        return {
            "accuracy": f"{self.score:.1%} +/- {100 * margin:.1f}",
            "macro-F1": self._shown(self.macro_f1),
            "majority class": self._shown(self.baseline),
        }
