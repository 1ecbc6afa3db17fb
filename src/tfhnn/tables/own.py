"""A row's own columns as features."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import polars as pl
from numpy.random import Generator

from tfhnn._typing import Block, Dense
from tfhnn.features.embedding import Embedding
from tfhnn.io.formats.values import MOSTLY
from tfhnn.io.guess.evidence import spread
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.columns import TextColumn
from tfhnn.preprocessing.encoder import FeatureEncoder, JoinedTable
from tfhnn.tables.keys import names_rows
from tfhnn.tables.rows import Rows, Schema, column_of
from tfhnn.tables.times import DAY, HOUR, NUMBERS, TimeColumn

MEASURE = r"^\s*(?<amount>-?\d+(?:\.\d+)?) ?(?<unit>\p{L}+?)s?\s*$"  # as in 90 min or 2 Seasons


@stored("own_columns", "used", "dates", "measures", "encoder", "embedding")
@dataclass(frozen=True)
class OwnColumns:
    """The columns `used`, encoded as a node's features are, beside the common ids.

    With a time, other `dates` count from it, since the future holds no date that was learnt from.
    `measures` hold a number and its unit.
    """

    used: tuple[str, ...]
    dates: tuple[TimeColumn, ...]
    measures: tuple[str, ...]
    encoder: FeatureEncoder
    embedding: Embedding | None

    @classmethod
    def fit(cls, frame: pl.DataFrame, schema: Schema, rows: Rows, rng: Generator) -> Self:
        """`frame` has only the columns that are free to use."""
        columns = [column for column in frame if column.count() and not names_rows(column)]
        dates = tuple(map(TimeColumn.fit, filter(TimeColumn.holds_dates, columns)))
        measures = tuple(column.name for column in columns if _holds_measures(column))
        self = cls(tuple(c.name for c in columns), dates, measures, FeatureEncoder(0, ()), None)
        table = self._table(frame, schema, rows)
        varying = {name: cells for name, cells in table.table.items() if cells.n_unique() > 1}
        if not (encoder := FeatureEncoder.of_table(table._replace(table=varying))).width:
            return replace(self, used=(), dates=(), measures=())
        words = [*chain(*encoder.spans(TextColumn))]  # "the" and "of" would only distract the trees
        embedding = Embedding.fit(encoder.encode(table), encoder, rng, 128, only_mixed=words)
        return replace(self, encoder=encoder, embedding=embedding)

    def __call__(self, frame: pl.DataFrame, schema: Schema, rows: Rows) -> tuple[Block, Dense]:
        """The encoded columns, and their embedding."""
        if self.embedding is None:
            return (np.empty((len(rows), 0), np.float32),) * 2
        X = self.encoder.encode(self._table(frame, schema, rows))
        return X, self.embedding.transform(X)

    @property
    def n_numeric(self) -> int:
        """The embedding's leading columns, which are no mixtures of words."""
        return self.embedding.scaler.width if self.embedding and self.embedding.scaler else 0

    @property
    def names(self) -> list[str]:
        if self.embedding is None:
            return []
        whole = self.embedding.names(self.encoder.names or ())
        return whole + [f"component {i + 1}" for i in range(self.embedding.width - len(whole))]

    def owners(self, schema: Schema) -> list[str]:
        """The column that each numeric feature comes from. For a common id, that is its key."""
        keys = {f"{key.name}={id}": key.name for key in schema.keys for id in key.common}
        every = [keys.get(c.name, c.name) for c in self.encoder.columns or () for _ in c.names]
        return (self.embedding and self.embedding.names(every)) or ["all columns"] * self.n_numeric

    def _table(self, frame: pl.DataFrame, schema: Schema, rows: Rows) -> JoinedTable:
        columns = {name: column_of(frame, name) for name in self.used}
        for name in self.measures:
            parts = columns.pop(name).cast(pl.String).str.extract_groups(MEASURE).struct
            columns |= {name: parts["amount"].cast(pl.Float64), f"unit of {name}": parts["unit"]}
        made, now = {}, np.zeros(1)
        if schema.time and schema.time.sort != NUMBERS:
            made[f"weekday of {schema.time.name}"] = ((now := rows.times) // DAY + 3) % 7
            made[f"hour of {schema.time.name}"] = now % DAY // HOUR
        made |= {date.name: (date.read(columns.pop(date.name)) - now) / DAY for date in self.dates}
        for key in schema.keys:
            made |= zip(
                (f"{key.name}={id}" for id in key.common), key.marks(rows.keys).T, strict=True
            )
        return JoinedTable.of(pl.DataFrame(made | columns), len(rows))


def _holds_measures(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    units = spread(column.drop_nulls()).str.extract(MEASURE, 2)
    return units.count() >= MOSTLY * len(units) and units.n_unique() <= 5
