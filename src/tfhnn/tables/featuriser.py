"""A table's named features, on one scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.random import Generator

from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Dense, Doubles, Indices, Matrix
from tfhnn.exceptions import InputError
from tfhnn.features.embedding import SAMPLE_ROWS, Scaler
from tfhnn.features.matrices import take
from tfhnn.features.neighbourhood import telling_columns
from tfhnn.features.node_features import Features
from tfhnn.persistence.state import stored
from tfhnn.tables.history import History
from tfhnn.tables.keys import Kind
from tfhnn.tables.messages import Block, describe
from tfhnn.tables.own import OwnColumns
from tfhnn.tables.rows import Rows

TOPICS = 16  # the leading mixtures of words, which trees read too
AMOUNTS = 12  # the most columns that stay in their own units


@stored(
    "table_featuriser",
    "own",
    "scaler",
    "names",
    "with_labels",
    "amounts",
    "units",
    "sources",
    "bounds",
)
@dataclass(frozen=True)
class TableFeaturiser:
    """`scaler` takes the columns `names` from the history: mean labels only `with_labels`.

    Scaling pulls in long tails. Where the labels have one, the columns `amounts` keep theirs too,
    divided by `units`. `sources` has the `Block.source` of each of the `names`, and `bounds`
    their least and greatest scaled values.
    """

    own: OwnColumns
    scaler: Scaler | None
    names: tuple[str, ...]
    with_labels: bool
    amounts: Indices
    units: Dense
    sources: tuple[Kind, ...] = ()
    bounds: Dense | None = None

    @classmethod
    def fit(
        cls,
        history: History,
        free: pl.DataFrame,
        rows: Rows,
        rng: Generator,
        with_labels: bool = True,
        long_tailed: Dense | None = None,
    ) -> Self:
        """On some of the history's own rows, their `free` columns, and perhaps their labels."""
        own = OwnColumns.fit(free, history.schema, rows, rng)
        chosen = rng.permutation(len(rows))[:SAMPLE_ROWS]
        blocks = list(describe(history, rows[chosen], rows.times[chosen], among=True))
        self = cls(own, None, (), with_labels, np.arange(0), np.ones(0, np.float32))
        X = _side_by_side(kept := self._to_scale(blocks), len(chosen))
        if len(varying := np.flatnonzero(np.ptp(X, axis=0) > 1e-5 * np.abs(X).max(0))):
            every = [(name, block.source) for block in kept for name in block.names]
            names, sources = zip(*(every[i] for i in varying), strict=True)
            scaler = Scaler.fit(X, varying, len(varying), rng, reduce=False)
            self = replace(
                self, scaler=scaler, names=names, sources=sources, bounds=_bounds(scaler(X))
            )
        if not self.width and (with_labels or not history.own.kinds):
            raise InputError(
                "there is nothing to learn from: no column varies, and no id tells rows apart. "
                "Add columns, or check the groups"
            )
        if long_tailed is None:
            return self
        X = self._unscaled(own(free[chosen], history.schema, rows[chosen])[0], blocks)
        amounts = telling_columns(X, long_tailed[chosen], AMOUNTS)
        return replace(self, amounts=amounts, units=X[:, amounts].std(0) + np.float32(1e-30))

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
        """Also the mean labels that the features lack, by name. See `describe`."""
        encoded, own = self.own(frame, history.schema, rows)
        blocks, none = list(describe(history, rows, as_of, among)), own[:, :0]
        heard = none
        if self.scaler and self.bounds is not None:
            heard = self.scaler(_side_by_side(self._to_scale(blocks), len(rows)))
            heard.clip(*self.bounds, out=heard)
        numeric, topics = np.hsplit(own, [self.own.n_numeric])
        # The numbers share a variance of 1, and so do the topics. The others have about that each.
        columns = np.hstack([numeric * np.float32(numeric.shape[1] ** 0.5), heard])
        every = np.hstack([columns, topics * np.float32(max(columns.shape[1] / 2, 1) ** 0.5)])
        ids = np.isin(self.own.owners(history.schema), history.schema.key_names)
        own = np.delete(own, np.flatnonzero(ids), 1)  # these are to show what the groups add
        table = {
            "own": own,
            "own_columns": own[:, : np.count_nonzero(~ids) + TOPICS],
            "words": encoded if topics.size else none,
            "all": every,
            "columns": every[:, : columns.shape[1] + TOPICS],
            "amounts": none,
        }
        if len(self.amounts):
            table["amounts"] = self._unscaled(encoded, blocks)[:, self.amounts] / self.units
        means = {
            b.names[0]: b.values for b in blocks if b.role == "labels" and not self.with_labels
        }
        return Features({name: X if X.shape[1] else None for name, X in table.items()}), means

    def _to_scale(self, blocks: list[Block]) -> list[Block]:
        apart = ("sums",) if self.with_labels else ("sums", "labels")
        return [block for block in blocks if block.role not in apart]

    def _unscaled(self, encoded: Matrix, blocks: list[Block]) -> Dense:
        numbers = take(encoded[:, list(self.own.encoder.standardise)], slice(None))
        return np.hstack([numbers, _side_by_side(blocks, len(numbers))])


def _bounds(X: Dense) -> Dense:
    """Where all groups are large, a new id's count is far out, and a linear model would follow."""
    low, high = X.min(0), X.max(0)
    return np.stack([low - (high - low) / 10, high + (high - low) / 10])


def _side_by_side(blocks: list[Block], n_rows: int) -> Dense:
    return np.hstack([np.empty((n_rows, 0)), *(block.values for block in blocks)], dtype=np.float32)
