"""Given labels beside what a model says without them, and the most doubtful of those."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tfhnn._typing import Dense, Indices
from tfhnn.exceptions import DataWarning
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.series import as_column
from tfhnn.targets.base import Target
from tfhnn.targets.classes import Classes


@stored("held_out", "rows", "truth", "predictions")
@dataclass(frozen=True)
class HeldOut:
    rows: Indices
    truth: np.ndarray
    predictions: Dense

    def warn_if_partial(self, n_labels: int, call: str) -> None:
        if len(self.rows) < n_labels:
            message = (
                f"the fit held out {len(self.rows):,} of the {n_labels:,} labels, and only those "
                f"are checked. To check all, give the data again: {call}"
            )
            warnings.warn(message, DataWarning, stacklevel=3)

    def issues(self, target: Target, ids: Callable[[int], Hashable] = int) -> pl.DataFrame:
        """The most doubtful first. `ids` names a row."""
        y, predicted = self.truth, target.decode(self.predictions)
        columns: dict[str, Sequence | np.ndarray]
        if target.numeric:
            columns, key = {"given": y, "predicted": predicted}, -np.abs(y - predicted)
            columns["difference"] = y - predicted
        else:
            given, proba = target.encode(y), self.predictions.astype(float)
            if isinstance(target, Classes):
                key, ours = np.vecdot(given, proba), proba.max(1)
            else:  # a set is as doubtful as its least likely yes or no
                key, ours = np.abs(1 - given - proba).min(1), np.maximum(proba, 1 - proba).min(1)
            columns = {"given": target.decode(given), "predicted": predicted}
            columns |= {"probability of given": key.round(6), "probability": ours.round(4)}
        named = {"node": [ids(row) for row in self.rows.tolist()]} | columns
        frame = pl.DataFrame({name: as_column(values) for name, values in named.items()})
        return frame[np.argsort(key, kind="stable")]
