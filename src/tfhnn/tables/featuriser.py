"""A table's named features, on one scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.random import Generator

from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Dense, Doubles
from tfhnn.exceptions import InputError
from tfhnn.features.embedding import SAMPLE_ROWS, Scaler
from tfhnn.features.node_features import Features
from tfhnn.persistence.state import stored
from tfhnn.tables.history import History
from tfhnn.tables.own import OwnColumns
from tfhnn.tables.rows import Rows

TOPICS = 16  # the leading mixtures of words, which trees read too


@stored("table_featuriser", "own", "scaler", "names", "with_labels")
@dataclass(frozen=True)
class TableFeaturiser:
    """`scaler` takes the columns `names` from the history: mean labels only `with_labels`."""

    own: OwnColumns
    scaler: Scaler | None
    names: tuple[str, ...]
    with_labels: bool

    @classmethod
    def fit(
        cls, history: History, free: pl.DataFrame, rows: Rows, with_labels: bool, rng: Generator
    ) -> Self:
        """On some of the history's own rows, and their `free` columns."""
        own = OwnColumns.fit(free, history.schema, rows, rng)
        some = rows[rng.permutation(len(rows))[:SAMPLE_ROWS]]
        blocks = [
            b for b in history.describe(some, some.times, True) if with_labels or not b.labels
        ]
        X = np.hstack([np.empty((len(some), 0)), *(b.values for b in blocks)], dtype=np.float32)
        if not len(varying := np.flatnonzero(np.ptp(X, axis=0) > 1e-5 * np.abs(X).max(0))):
            if own.embedding is None and (with_labels or not history.own.kinds):
                raise InputError(
                    "there is nothing to learn from: no column varies, and no id tells rows "
                    "apart. Add columns, or check the groups"
                )
            return cls(own, None, (), with_labels)
        names = [name for block in blocks for name in block.names]
        scaler = Scaler.fit(X, varying, len(varying), rng, reduce=False)
        return cls(own, scaler, tuple(names[i] for i in varying), with_labels)

    @property
    def width(self) -> int:
        return len(self.own.names) + len(self.names)

    def in_blocks(
        self, history: History, frame: pl.DataFrame, rows: Rows, among: bool = False
    ) -> Iterator[tuple[Features, dict[str, Dense]]]:
        width = self.width + len(history.own.kinds) * len(history.outputs)
        for block in row_blocks(len(rows), width, 2**24):
            yield self(history, frame[block], rows[block], rows.times[block], among)

    def __call__(
        self, history: History, frame: pl.DataFrame, rows: Rows, as_of: Doubles, among: bool = False
    ) -> tuple[Features, dict[str, Dense]]:
        """Also the mean labels that the features lack, by name. See `History.describe`."""
        encoded, own = self.own(frame, history.schema, rows)
        kept, means = [], {}
        for block in history.describe(rows, as_of, among):
            if block.labels and not self.with_labels:
                means[block.names[0]] = block.values
            else:
                kept.append(block.values)
        heard = self.scaler(np.hstack(kept, dtype=np.float32)) if self.scaler else own[:, :0]
        numeric, topics = np.hsplit(own, [self.own.n_numeric])
        # The numbers share a variance of 1, and so do the topics. The others have about that each.
        columns = np.hstack([numeric * np.float32(numeric.shape[1] ** 0.5), heard])
        every = np.hstack([columns, topics * np.float32(max(columns.shape[1] / 2, 1) ** 0.5)])
        table = {
            "own": own,
            "own_columns": own[:, : numeric.shape[1] + TOPICS],
            "words": encoded if topics.size else topics,
            "all": every,
            "columns": every[:, : columns.shape[1] + TOPICS],
        }
        return Features({name: X if X.shape[1] else None for name, X in table.items()}), means
