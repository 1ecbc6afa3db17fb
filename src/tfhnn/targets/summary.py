"""What to expect of a fitted model, from labels that it did not train on."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from itertools import islice
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from tfhnn._typing import Dense, Indices, Mask
from tfhnn.exceptions import InputError, check_number, examples
from tfhnn.persistence.state import stored
from tfhnn.targets.scope import Scope

KEYS: tuple[str, ...] = "method", "settings", "skipped", "score", "baseline", "features_only"
KEYS += "kinds", "rows", "truth", "predictions", "scope"
KEYS += ("partial",)

RARE = 0.1  # sets that are right on average could leave out a class with a smaller share


def figure(compute: Callable[[Any], float | None]) -> property:
    """A property of a summary that is None where its score is withheld."""
    return property(wraps(compute)(lambda self: None if self.score is None else compute(self)))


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
    score, baseline, features_only : float or None
        Of the model, of always predicting the prior, and of the same learners with no hypergraph.
        All figures are None where the labels cannot speak for the items to predict.
    scope : Scope or None
        How far they can. Where that is only for a part, `partial` is the score on that part.
    kinds : dict
        Where there are several, the share of the loss that each saves a model with no groups.
    rows, truth, predictions : ndarray
        The evidence: the positions of the held-out items, their labels, and what was predicted.
        An item repeats as often as its weight asks.
    """

    method: str
    settings: dict[str, Any]
    rows: Indices = field(repr=False)
    truth: np.ndarray = field(repr=False)
    predictions: np.ndarray = field(repr=False)
    score: float | None
    baseline: float | None
    features_only: float | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, float] = field(default_factory=dict)
    scope: Scope | None = None
    partial: float | None = None

    title: ClassVar[str] = "score"
    _scores: ClassVar[tuple[str, ...]] = "score", "baseline", "features_only"

    def within(self, scope: Scope) -> Self:
        """With no figures that the `scope` does not bear out."""
        if scope.is_whole:
            return replace(self, scope=scope)
        withheld: dict[str, Any] = dict.fromkeys(self._scores)
        return replace(self, scope=scope, partial=self.score if scope.is_firm else None, **withheld)

    def without(self, columns: Mapping[str, str]) -> Self:
        """Naming the first few `columns` that were left out, and why."""
        named = {f"the column {name!r}": f"it {why}" for name, why in islice(columns.items(), 8)}
        return replace(self, skipped=named | self.skipped)

    @property
    def n_labels(self) -> int:
        return (self.scope and self.scope.n_labels) or len(self.rows)

    @property
    def n_effective(self) -> float:
        return self.scope.n_effective if self.scope else len(self.truth)

    @property
    def n_independent(self) -> float:
        return self.scope.n_independent if self.scope else len(self.truth)

    @property
    def _with_margin(self: Any) -> str:
        return f"{self.score:.1%} +/- {100 * self.margin:.1f}"

    def draw(self, predictions: np.ndarray, rng: Generator) -> np.ndarray:
        """Labels that could be the true ones, if these `predictions` are as good as its own."""
        return predictions + rng.choice(self.truth - self.predictions, len(predictions))

    def beside(self, score: float, predictions: Dense) -> Self:
        """With the score of the `predictions` from features only."""
        return replace(self, features_only=score)

    @staticmethod
    def _shown(score: float | None) -> str:
        return f"{score:.1%}"

    def _figures(self) -> dict[str, str]:
        return {"score": self._shown(self.score), "baseline": self._shown(self.baseline)}

    def caveats(self) -> list[str]:
        perfect = (
            "The features alone are almost never wrong. Check that no column is filled in only "
            "once the label is known."
        )
        suspect = self.n_labels >= 200 and (self.features_only or 0) > 0.995 > 1.02 * (
            self.baseline or 0
        )
        return (self.scope.sentences() if self.scope else []) + [perfect] * suspect

    def __str__(self) -> str:
        lines = [f"On {self.n_labels:,} labels ({self.method}):"]
        figures = {self.title: "withheld"} if self.score is None else self._figures()
        if self.partial is not None:
            figures["in part"] = f"{self._shown(self.partial)} where the labels can speak"
        if self.features_only is not None:
            figures["features only"] = self._shown(self.features_only)
        lines += [f"  {name:16} {text}" for name, text in figures.items()]
        lines += self.caveats()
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
        raise NotImplementedError

    def threshold(self, coverage: float) -> Dense | float:
        """The conformal threshold: a set holds every class that is at least this probable."""
        check_number("coverage", coverage, 0, 1, "()")
        proba = self._of_true_labels
        return _quantile(proba, len(proba) * self.n_effective / len(self.truth), coverage)


def _quantile(proba: Dense, count: float, coverage: float) -> float:
    """Of probabilities that are worth `count` independent ones."""
    rank = ceil(round((count + 1) * coverage * len(proba) / max(count, 1e-9), 6))
    return float(np.sort(proba)[-rank]) if 0 < rank <= len(proba) else 0.0


@stored("class_summary", *KEYS, "classes", "positive", "features_only_auc", "lone")
@dataclass(frozen=True)
class ClassSummary(SetSummary):
    """A `Summary` whose scores are accuracies, between 0 and 1.

    Of two `classes`, it also tells how well the one at position `positive` is ranked first. That
    is the rarer, unless `about` names the other. With more classes those figures are None.
    """

    classes: np.ndarray | None = field(default=None, repr=False)
    positive: int | None = None
    features_only_auc: float | None = None
    lone: tuple[int, ...] = ()  # the classes that have a single label

    title = "accuracy"
    _scores = (*Summary._scores, "features_only_auc")

    accuracy = property(lambda self: self.score)
    majority_accuracy = property(lambda self: self.baseline)
    features_only_accuracy = property(lambda self: self.features_only)

    def draw(self, predictions: np.ndarray, rng: Generator) -> Indices:
        return (np.log(predictions) + rng.gumbel(size=predictions.shape)).argmax(1)

    @property
    def unseen_share(self) -> float:
        """Good and Turing's estimate of the items whose class no label has."""
        return float(self._is_alone.mean())

    @property
    def _is_alone(self) -> Mask:
        return np.isin(self.truth, self.lone)

    @property
    def _of_true_labels(self) -> Dense:
        """A class with one label stands for those with none, which no set can hold."""
        return self.predictions[np.arange(len(self.truth)), self.truth] * ~self._is_alone

    def threshold(self, coverage: float) -> Dense | float:
        """Each class has its own where the shares are in doubt, or one of two is rare."""
        common, width = super().threshold(coverage), self.predictions.shape[1]
        rare = width == 2 and RARE > min(share := self.truth.mean(), 1 - share) > 0
        if not (rare or (self.scope and self.scope.doubts_shares)):
            return common
        proba, each = self._of_true_labels, (self.truth == label for label in range(width))
        found = [_quantile(proba[one], len({*self.rows[one]}), coverage) for one in each]
        return np.array(found, np.float32)

    def caveats(self) -> list[str]:
        unseen = (
            f"About {self.unseen_share:.0%} of the others are of a class that has no label yet, "
            "which no answer or set can hold. Label more, or merge the rare classes."
        )
        return super().caveats() + [unseen] * (self.unseen_share > 0.05 and self.n_labels >= 40)

    @figure
    def macro_f1(self) -> float:
        with warnings.catch_warnings(action="ignore"):  # that many classes may be numbers
            return float(f1_score(self.truth, self.predictions.argmax(1), average="macro"))

    @figure
    def margin(self) -> float:
        """The distance to the further end of the accuracy's 95% interval, by Agresti and Coull."""
        count, score = self.n_independent, self.score or 0
        centre = (score * count + 2) / (count + 4)  # so that a perfect few are not certain
        return abs(centre - score) + 1.96 * (centre * (1 - centre) / (count + 4)) ** 0.5

    def beside(self, score: float, predictions: Dense) -> Self:
        auc = replace(self, predictions=predictions).auc
        return replace(self, features_only=score, features_only_auc=auc)

    def about(self, label: object) -> Self:
        """The same, with `label` as the positive class."""
        if self.classes is None:
            raise InputError("a positive class is one of two, and there are more. Leave it out")
        if str(label) not in (names := [*map(str, self.classes)]):
            raise InputError(f"the model has no class {label!r}. Choose from {examples(names)}")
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
    def top_share(self) -> float:
        """The share of the items whose precision is shown."""
        rare = np.mean(self.truth == self.positive) < 0.05
        return 0.01 if rare and self.n_labels >= 5000 else 0.1

    @property
    def positive_name(self) -> str:
        return "" if self.classes is None else examples([self.classes.tolist()[self.positive]])

    @property
    def _ranking(self) -> tuple[Mask, Dense] | None:
        if self.positive is None or self.score is None or not np.ptp(self.truth):
            return None
        return self.truth == self.positive, self.predictions[:, self.positive]

    def _figures(self) -> dict[str, str]:
        figures = {
            "accuracy": self._with_margin,
            "macro-F1": self._shown(self.macro_f1),
            "majority class": self._shown(self.baseline),
        }
        if not self._ranking:
            return figures
        rate, name, top = self._ranking[0].mean(), self.positive_name, self.top_share
        chance = f"are {name}, against {rate:.1%} by chance"
        alone = f" and {auc:.1%} from features only" if (auc := self.features_only_auc) else ""
        return figures | {
            "AUC": f"{self.auc:.1%}, against 50.0% by chance{alone}",
            "avg. precision": f"{self.average_precision:.1%} for {name}, against {rate:.1%}",
            f"top {top:.0%}": f"{self.precision_at(top):.1%} {chance}",
        }
