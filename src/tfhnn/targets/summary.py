"""What to expect of a fitted model, from labels that it did not train on."""

import warnings
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from tfhnn._typing import Dense, Indices, Mask
from tfhnn.exceptions import InputError, check_number, examples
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

    def beside(self, score: float, predictions: Dense) -> Self:
        """With the score of the `predictions` from features only."""
        return replace(self, features_only=score)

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
        check_number("coverage", coverage, 0, 1, "()")
        count = len(proba := np.sort(self._of_true_labels))
        rank = ceil(round((count + 1) * coverage, 9))
        return 0.0 if rank > count else float(proba[count - rank])


@stored("class_summary", *KEYS, "classes", "positive", "features_only_auc")
@dataclass(frozen=True)
class ClassSummary(SetSummary):
    """A `Summary` whose scores are accuracies, between 0 and 1.

    Of two `classes`, it also tells how well the one at position `positive` is ranked first. That
    is the rarer, unless `about` names the other. With more classes those figures are None.
    """

    classes: np.ndarray | None = field(default=None, repr=False)
    positive: int | None = None
    features_only_auc: float | None = None

    accuracy = property(lambda self: self.score)
    majority_accuracy = property(lambda self: self.baseline)
    features_only_accuracy = property(lambda self: self.features_only)

    @property
    def macro_f1(self) -> float:
        with warnings.catch_warnings(action="ignore"):  # that many classes may be numbers
            return float(f1_score(self.truth, self.predictions.argmax(1), average="macro"))

    @property
    def margin(self) -> float:
        """Half the width of the accuracy's 95% interval."""
        count = len(self.truth)
        smoothed = (self.score * count + 2) / (count + 4)  # so that a perfect few are not certain
        return 1.96 * (smoothed * (1 - smoothed) / (count + 4)) ** 0.5

    def beside(self, score: float, predictions: Dense) -> Self:
        auc = replace(self, predictions=predictions).auc
        return replace(self, features_only=score, features_only_auc=auc)

    def about(self, label: object) -> Self:
        """The same, with `label` as the positive class."""
        if self.classes is None:
            raise InputError("a positive class is one of two, and there are more. Leave it out")
        if str(label) not in (names := [*map(str, self.classes)]):
            raise InputError(f"no class is named {label!r}. Choose from {examples(names)}")
        return replace(self, positive=names.index(str(label)))

    @property
    def auc(self) -> float | None:
        return float(roc_auc_score(*self._ranking)) if self._ranking else None

    @property
    def average_precision(self) -> float | None:
        return float(average_precision_score(*self._ranking)) if self._ranking else None

    def precision_at(self, share: float) -> float | None:
        """The positives' share among that `share` of the labels which seem likeliest to be such."""
        check_number("share", share, 0, 1, "(]")
        if not self._ranking:
            return None
        truth, proba = self._ranking
        cut = np.sort(proba)[-(count := ceil(share * len(proba)))]
        above = truth[proba > cut]
        return float(above.sum() + (count - len(above)) * truth[proba == cut].mean()) / count

    @property
    def _ranking(self) -> tuple[Mask, Dense] | None:
        if self.positive is None or not np.ptp(self.truth):
            return None
        return self.truth == self.positive, self.predictions[:, self.positive]

    def _figures(self) -> dict[str, str]:
        figures = {
            "accuracy": f"{self.score:.1%} +/- {100 * self.margin:.1f}",
            "macro-F1": self._shown(self.macro_f1),
            "majority class": self._shown(self.baseline),
        }
        if not self._ranking or self.classes is None:
            return figures
        rate, name = self._ranking[0].mean(), examples([self.classes.tolist()[self.positive]])
        top = 0.01 if rate < 0.05 and len(self.truth) >= 5000 else 0.1
        chance = f"are {name}, against {rate:.1%} by chance"
        alone = f" and {auc:.1%} from features only" if (auc := self.features_only_auc) else ""
        return figures | {
            "AUC": f"{self.auc:.1%}, against 50.0% by chance{alone}",
            "avg. precision": f"{self.average_precision:.1%} for {name}, against {rate:.1%}",
            f"top {top:.0%}": f"{self.precision_at(top):.1%} {chance}",
        }
