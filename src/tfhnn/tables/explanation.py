"""What a row's columns and ids do: the change in its prediction when one is taken away."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tfhnn import thresholds
from tfhnn._typing import Dense
from tfhnn.io.guess.evidence import spread
from tfhnn.preprocessing import names
from tfhnn.tables.rows import Schema, column_of
from tfhnn.targets.attribution import Attribution, Output, adding_up, effects_of


def typical_row(frame: pl.DataFrame) -> pl.DataFrame:
    """Each column's median or commonest value. It is empty where no value is common."""
    return pl.DataFrame([_typical(spread(column.drop_nulls())) for column in frame])


def _typical(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Object or column.is_empty():
        return pl.Series(column.name, [None])
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        column = column.fill_nan(None).drop_nulls() if column.dtype.is_float() else column
        return column.sort()[len(column) // 2 :].head(1).append(column.clear(1)).head(1)
    commonest = column.cast(pl.String) if column.dtype != pl.Boolean else column
    share = (commonest == (mode := commonest.mode().sort().head(1))).mean()
    return mode if share >= thresholds.TYPICAL_SHARE else mode.clear(1)  # type: ignore[operator]


@dataclass(frozen=True)
class Variants:
    """`rows` has a row itself, then that row without each of the `causes`, then without all.

    A cause has a kind, a name and a value, as in `Attribution.effects`.
    """

    rows: pl.DataFrame
    causes: list[tuple[str, str, object]]

    @classmethod
    def of(cls, row: pl.DataFrame, schema: Schema, typical: pl.DataFrame) -> Self:
        causes: list[tuple[str, str, object]] = []
        changes, singly = [], []
        for usual in (column for column in typical if column.name not in schema.key_names):
            causes.append(("feature", usual.name, column_of(row, usual.name).to_list()[0]))
            changes.append(usual)
        for key in schema.keys:
            cell = column_of(row, key.name)
            causes.append(("kind", key.name, None if cell.dtype.is_nested() else cell[0]))
            changes.append(cell.clear(1))
        for key in schema.keys:
            ids = key.split(cell := column_of(row, key.name))
            if ids.dtype.is_nested():
                row = row.with_columns(ids.alias(names.spelled(row.columns, key.name)[0]))
                changes = [ids.clear(1) if one.name == key.name else one for one in changes]
                for one in dict.fromkeys(ids.to_list()[0] or ()):
                    causes.append(("group", key.name, one))
                    singly.append(ids.cast(pl.List(ids.dtype.inner)).list.set_difference([one]))  # type: ignore[attr-defined]

        def changed(*columns: pl.Series) -> pl.DataFrame:
            return row.with_columns(c.alias(names.spelled(row.columns, c.name)[0]) for c in columns)

        rows = [row, *map(changed, changes + singly), changed(*changes)]
        return cls(pl.concat(rows, how="vertical_relaxed"), causes)

    def attribution(
        self, row: int, predictions: Dense, output: Output, k: int | None
    ) -> Attribution:
        """From the `predictions` for `rows`."""
        whole, *others, baseline = output(predictions).tolist()
        kinds, titles = (np.array([cause[i] for cause in self.causes], str) for i in (0, 1))
        effects, values = whole - np.array(others), [value for *_, value in self.causes]
        main = kinds != "group"
        effects[main] = adding_up(effects[main], whole - baseline)
        for key in dict.fromkeys(titles[~main]):
            ids, total = ~main & (titles == key), effects[(kinds == "kind") & (titles == key)]
            effects[ids] = adding_up(effects[ids], total.item())
        parts = []
        for kind in ("feature", "kind", "group"):
            some = np.flatnonzero((kinds == kind) & (np.abs(effects) > 1e-9))
            parts.append(
                effects_of(kind, titles[some], effects[some], k, [values[i] for i in some])
            )
        return Attribution(row, output.label, whole, baseline, pl.concat(parts))
