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
        groups, changes, singly = [], [], []
        for usual in (column for column in typical if column.name not in schema.key_names):
            causes.append(("feature", usual.name, column_of(row, usual.name).to_list()[0]))
            changes.append(usual)
        for key in schema.keys:
            cell = key.split(column_of(row, key.name))
            row, ids = _changed(row, cell), cell.to_list()
            ids = list(dict.fromkeys(ids[0] or ())) if cell.dtype.is_nested() else ids
            causes.append(("kind", key.name, ids[0] if len(ids) == 1 else None))
            changes.append(cell.clear(1))
            for one in ids if len(ids) > 1 else ():
                groups.append(("group", key.name, one.strip() if isinstance(one, str) else one))
                singly.append(pl.Series(key.name, [[other for other in ids if other != one]]))
        rows = [row, *(_changed(row, one) for one in changes + singly), _changed(row, *changes)]
        return cls(pl.concat(rows, how="vertical_relaxed"), causes + groups)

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


def _changed(row: pl.DataFrame, *cells: pl.Series) -> pl.DataFrame:
    return row.with_columns(cell.alias(names.spelled(row.columns, cell.name)[0]) for cell in cells)
