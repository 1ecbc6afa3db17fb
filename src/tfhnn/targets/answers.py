"""What a model says of some items, in each form that a user may want."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.exceptions import DataWarning, InputError, check_number
from tfhnn.preprocessing.series import as_column
from tfhnn.targets.base import Target
from tfhnn.targets.classes import positions_among
from tfhnn.targets.label_sets import LabelSets
from tfhnn.targets.summary import Summary


@dataclass(frozen=True)
class Answers:
    """`predictions` are as the target encodes them. The items at `known` came with labels `y`.

    Nothing is known of the `uninformed` items, and no label resembles the `unrepresented`.
    """

    target: Any
    summary: Any
    predictions: Dense
    known: Indices
    y: np.ndarray
    uninformed: Mask
    unrepresented: Mask
    further: Any = None  # a summary of these very items. Sets and intervals satisfy it too

    @classmethod
    def plain(cls, target: Target, summary: Summary | None, predictions: Dense) -> "Answers":
        none = np.zeros(len(predictions), bool)
        return cls(target, summary, predictions, np.arange(0), np.empty(0), none, none)

    def reordered(self, rows: Indices) -> "Answers":
        moved = {
            key: vars(self)[key][rows] for key in ("predictions", "uninformed", "unrepresented")
        }
        return replace(self, known=rows.argsort()[self.known], **moved)

    @property
    def decoded(self) -> np.ndarray:
        values = self.target.decode(self.predictions)
        if self.target.numeric:  # with every digit, which the float32 predictions lack
            values[self.known] = self.y
        return values

    def sets(self, coverage: float) -> Mask:
        check_number("coverage", coverage, 0, 1, "()")
        if self.summary is None:
            return np.ones(self.predictions.shape, bool)
        if (unseen := getattr(self.summary, "unseen_share", 0)) > 1 - coverage:
            message = (
                f"about {unseen:.0%} are of a class that has no label yet, so even sets of all "
                f"classes hold the truth less than {coverage:.0%} of the time. Label more"
            )
            warnings.warn(message, DataWarning, stacklevel=3)
        sets = np.empty(self.predictions.shape, bool)
        for rows, wanted in self._coverages(coverage):
            each = (summary.threshold(share) for summary, share in wanted)
            sets[rows] = self.predictions[rows] >= reduce(np.minimum, each)
        if self.summary.scope and self.summary.scope.doubts_shares:
            sets[self.uninformed] = True  # they have only the shares to go by
        return sets

    def intervals(self, coverage: float) -> Doubles:
        numbers, bounds = self.decoded, np.empty((len(self.predictions), 2))
        for rows, wanted in self._coverages(coverage):
            each = np.hstack(
                [self.target.interval(one, numbers[rows], share) for one, share in wanted]
            )
            bounds[rows] = np.c_[each.min(1), each.max(1)]
        if self.uninformed.any():  # no error of the model's describes these, but the labels do
            ends = (1 - coverage) / 2, (1 + coverage) / 2
            bounds[self.uninformed] = np.quantile(
                self.y if len(self.y) > 1 else self.summary.truth, ends
            )
        bounds[self.known] = self.y[:, None]
        return bounds

    def _coverages(self, coverage: float) -> Iterator[tuple[Mask, list[tuple[Any, float]]]]:
        """Some rows, and what to ask of each summary for them.

        Where the evidence is indirect, half the misses are kept in reserve.
        """
        check_number("coverage", coverage, 0, 1, "()")
        stricter, scope = (1 + coverage) / 2, self.summary.scope
        further = [(self.further, stricter)] if self.further else []
        doubtful = self.unrepresented | bool(scope and not scope.is_firm)
        yield ~doubtful, [(self.summary, coverage), *further]
        yield doubtful, [(self.summary, stricter), *further]

    def columns(
        self, title: str, coverage: float | None = None, positive: object = None
    ) -> dict[str, pl.Series]:
        """For a table. `title` names the column of predicted classes."""
        if self.target.numeric:
            values = np.c_[self.decoded, self.intervals(coverage or 0.9)]
            values[self.uninformed] = np.nan
            named = zip(("prediction", "low", "high"), values.T, strict=True)
            columns = {name: pl.Series(column, nan_to_null=True) for name, column in named}
        else:
            columns = self._of_classes(title, coverage, positive)
        if self.unrepresented.any():
            columns["unlike the labelled"] = pl.Series(self.unrepresented)
        return columns

    def positive(self, named: object = None) -> int | None:
        """Of two classes, the one that is `named`, or was at the fit, or else the rarer."""
        if "positive" not in (legend := self.target.legend):
            if named is not None:
                raise InputError("a positive class (--positive) is one of two. Leave it out")
            return None
        if named is not None:
            return int(positions_among(legend["classes"], [named])[0])
        chosen = getattr(self.summary, "positive", None)
        return legend["positive"] if chosen is None else chosen

    def _of_classes(
        self, title: str, coverage: float | None, named: object
    ) -> dict[str, pl.Series]:
        proba, informed = self.predictions, pl.Series(~self.uninformed)
        classes = as_column(self.target.classes.astype(object))

        def known(column: pl.Series) -> pl.Series:
            return column.zip_with(informed, column.clear(len(column)))

        def rounded(values: Dense) -> pl.Series:
            return pl.Series(np.where(self.uninformed, 0, values.astype(float).round(4)))

        if isinstance(self.target, LabelSets):
            columns = {f"{title}s": known(_as_lists(proba > 0.5, classes))}
            titles = (f"probability of {label}" for label in classes)
            columns |= dict(zip(titles, map(rounded, proba.T), strict=True))
        else:
            best = known(classes.gather(proba.argmax(1)))
            columns = {title: best, "probability": rounded(proba.max(1))}
        if coverage is not None:
            columns["possible_labels"] = _as_lists(self.sets(coverage), classes)
        if (positive := self.positive(named)) is not None:
            risk = proba[:, positive].astype(float).round(6)
            columns[f"probability of {self.target.classes.tolist()[positive]}"] = pl.Series(risk)
        return columns


def _as_lists(sets: Mask, classes: pl.Series) -> pl.Series:
    keys = np.packbits(sets, 1).view(f"V{-(-sets.shape[1] // 8)}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)  # few differ
    names = np.array(classes.to_list(), object)
    distinct = [names[row].tolist() for row in sets[first]]
    return pl.Series(distinct, dtype=pl.List(classes.dtype)).gather(which)
