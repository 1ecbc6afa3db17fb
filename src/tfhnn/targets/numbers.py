"""A number for each node."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np

from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.exceptions import InputError, check_choice, check_number, examples
from tfhnn.persistence.state import stored
from tfhnn.targets.base import Target
from tfhnn.targets.families import Laplace
from tfhnn.targets.summary import KEYS, Summary, figure

BIN_ROWS = 200  # held-out labels that tell the size of the errors around one level of prediction


@stored("number_summary", *KEYS)
class NumberSummary(Summary):
    """A `Summary` whose scores are R², and whose predictions are in the labels' own units."""

    title = "R2"

    @figure
    def r2(self) -> float:
        return _saved(self.rmse**2, self.truth.var())

    @figure
    def margin(self) -> float:
        """Half the width of the score's 95% interval, by the delta method."""
        ours, theirs = self._losses()
        shares = (ours - (1 - (self.score or 0)) * theirs) / max(theirs.mean(), 1e-300)
        return float(1.96 * shares.std() / self.n_independent**0.5)

    def _losses(self) -> tuple[Doubles, Doubles]:
        """Of the model, and of the baseline."""
        return np.square(self.truth - self.predictions), np.square(self.truth - self.truth.mean())

    @figure
    def mae(self) -> float:
        return float(np.abs(self.truth - self.predictions).mean())

    @figure
    def rmse(self) -> float:
        return float(np.sqrt(np.square(self.truth - self.predictions).mean()))

    @figure
    def baseline_mae(self) -> float:
        """Of always predicting the median."""
        return float(np.abs(self.truth - np.median(self.truth)).mean())

    def interval(self, predicted: Doubles, coverage: float) -> Doubles:
        """Conformal bounds, from errors relative to the usual one at their level of prediction."""
        errors, order = self.truth - self.predictions, np.argsort(self.predictions)
        bins = np.array_split(order, int(np.clip(self.n_effective // BIN_ROWS, 1, 20)))
        levels = [self.predictions[rows].mean() for rows in bins]
        sizes = [
            np.abs(errors[rows]).mean() + 0.02 * np.abs(errors).mean() + 1e-300 for rows in bins
        ]
        relative = np.r_[
            -np.inf, np.sort(errors / np.interp(self.predictions, levels, sizes)), np.inf
        ]
        repeats = len(errors) / self.n_effective
        outside = max(int(round((len(errors) + repeats) * (1 - coverage) - repeats + 1, 9)), 0)
        bounds = relative[[outside // 2, -1 - (outside + 1) // 2]]
        return predicted[:, None] + np.interp(predicted, levels, sizes)[:, None] * bounds

    def _figures(self) -> dict[str, str]:
        by_mean, by_median = amount(self.truth.std()), amount(self.baseline_mae)
        squares = np.square(self.truth - self.truth.mean())
        share, note = squares.max() / max(squares.sum(), 1e-300), {}
        if share > 0.3 and len(squares) >= 50:
            note = {
                "outlier": f"one number is {share:.0%} of the variance. Consider the absolute loss"
            }
        return note | {
            "R2": self._with_margin,
            "RMS error": f"{amount(self.rmse)}, against {by_mean} for the mean",
            "absolute error": f"{amount(self.mae)}, against {by_median} for the median",
        }


@stored("median_summary", *KEYS)
class MedianSummary(NumberSummary):
    """A `NumberSummary` whose scores are the share of the median's absolute error that is saved."""

    title = "error saved"

    def _losses(self) -> tuple[Doubles, Doubles]:
        return np.abs(self.truth - self.predictions), np.abs(self.truth - np.median(self.truth))

    def _figures(self) -> dict[str, str]:
        errors = {name: text for name, text in super()._figures().items() if "error" in name}
        return errors | {"error saved": self._with_margin}


@stored("numbers", "centre", "spread", "cap", "floor", "cuts")
@dataclass(frozen=True)
class Numbers(Target):
    """Predicts the mean. Encoded labels are standardised, and at most `cap` from 0.

    No prediction is below `floor`, and `cuts` divide the labels into strata.
    """

    centre: float
    spread: float
    cap: float
    floor: float
    cuts: Doubles

    summary = NumberSummary
    numeric = True
    prior = np.zeros(1, np.float32)

    @classmethod
    def fit(cls, values: Sequence[Any], n_train: int) -> tuple[Self, Doubles]:
        y = _as_numbers(values)
        if len(known := np.sort(y[:n_train])) < 2 or known[0] == known[-1]:
            found = f"only {known[0]:g}" if n_train else "none"
            raise InputError(f"labels with at least two values are needed, but found {found}")
        step = max(20, n_train // 10)
        least = 0.0 if known[0] >= 0 and n_train >= 20 else -1e300
        return cls(*cls._scale(known), least, np.unique(known[step:-step:step])), y

    def recognise(self, values: Sequence[Any]) -> Doubles:
        return _as_numbers(values)

    @staticmethod
    def _scale(y: Doubles) -> tuple[float, float, float]:
        """No label may be over a twentieth of the variance, or the fit would be about it."""
        cap, capped = max(6, (len(y) / 20) ** 0.5), y
        for _ in range(12):
            centre, spread = float(capped.mean()), float(capped.std())
            capped = y.clip(centre - cap * spread, centre + cap * spread)
        return centre, spread, cap

    def encode(self, y: Doubles) -> Dense:
        return (
            ((y[:, None] - self.centre) / self.spread).clip(-self.cap, self.cap).astype(np.float32)
        )

    def decode(self, predictions: Dense) -> Doubles:
        return np.maximum(predictions[:, 0].astype(float) * self.spread + self.centre, self.floor)

    def interval(self, summary: NumberSummary, predicted: Doubles, coverage: float) -> Doubles:
        check_number("coverage", coverage, 0, 1, "()")
        bounds = summary.interval(predicted, coverage)
        return bounds.clip(0) if self.floor == 0 else bounds

    def evidence(self, predictions: Dense) -> Doubles:
        return self.decode(predictions)

    def score(self, y: Doubles, predictions: Dense) -> float:
        return _saved(np.square(y - self.decode(predictions)).mean(), y.var())

    def strata(self, y: Doubles) -> Indices:
        return np.searchsorted(self.cuts, y)


@stored("medians", "centre", "spread", "cap", "floor", "cuts")
class Medians(Numbers):
    """Predicts the median. That survives any rising map, so long tails are pulled in."""

    family = Laplace()
    summary = MedianSummary

    @staticmethod
    def _scale(y: Doubles) -> tuple[float, float, float]:
        distances = np.abs(y - (centre := np.median(y)))
        return float(centre), float(np.median(distances[distances > 0])), 1e30

    def encode(self, y: Doubles) -> Dense:
        return np.arcsinh(super().encode(y))

    def decode(self, predictions: Dense) -> Doubles:
        return super().decode(np.sinh(predictions, dtype=np.float64))

    def score(self, y: Doubles, predictions: Dense) -> float:
        return _saved(np.abs(y - self.decode(predictions)).mean(), np.abs(y - np.median(y)).mean())


def numbers_for(loss: str) -> type[Numbers]:
    check_choice("loss", loss, losses := {"squared": Numbers, "absolute": Medians})
    return losses[loss]


def _saved(error: float, baseline: float) -> float:
    return float(1 - error / baseline) if baseline else 0.0


def amount(value: float) -> str:
    if 1000 <= abs(value) < 10_000:  # perhaps a year
        return f"{value:.5g}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _as_numbers(values: Sequence[Any]) -> Doubles:
    """Text counts only where it cannot be misread: 1.200 beside 950 may be over a thousand."""
    texts = [value for value in values if isinstance(value, str)]
    bad = [value for value in values if not isinstance(value, Real | Decimal | str)]
    bad += [text for text in texts if not re.fullmatch(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?", text)]
    dotted = [text for text in texts if "." in text]
    if len(dotted) < len(texts) and all(re.fullmatch(r"-?[1-9]\d?\d?\.\d{3}", t) for t in dotted):
        bad += dotted
    if bad:
        raise InputError(
            f"a regressor's labels are numbers, not {examples(bad)}. Read a file with "
            "read_labels(path, numbers=True). For classes, use NodeClassifier"
        )
    y = np.array(values, np.float64)
    if len(huge := y[~(np.abs(y) < 1e100)]):
        raise InputError(f"labels must be finite, not {examples(huge.tolist())}. Leave those out")
    return y
