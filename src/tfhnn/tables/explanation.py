"""What a row's columns and ids do: the change in its prediction when one is replaced."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from tfhnn import thresholds
from tfhnn._typing import Dense
from tfhnn.io.guess.evidence import spread
from tfhnn.preprocessing import names
from tfhnn.tables.history import History
from tfhnn.tables.rows import Rows, Schema, column_of
from tfhnn.targets.attribution import Attribution, Output, adding_up, effects_of

LENDERS = 64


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
    """`frame` has a row itself, then that row without each of the `causes`, then without all.

    A cause has a kind, a name and a value, as in `Attribution.effects`. A column is made typical,
    and an id is dropped from its list. For a whole kind, other rows lend their ids.
    """

    frame: pl.DataFrame
    causes: list[tuple[str, str, object]]

    @classmethod
    def of(cls, row: pl.DataFrame, schema: Schema, typical: pl.DataFrame) -> Self:
        usual = [column for column in typical if column.name not in schema.key_names]
        cells = [key.split(column_of(row, key.name)) for key in schema.keys]
        row = _changed(row, *cells)
        found = [("feature", c.name, column_of(row, c.name).to_list()[0], [c]) for c in usual]
        for cell in cells:
            ids = cell.to_list()
            ids = list(dict.fromkeys(ids[0] or ())) if cell.dtype.is_nested() else ids
            found.append(("kind", cell.name, ids[0] if len(ids) == 1 else None, []))
            for one in ids if len(ids) > 1 else ():
                rest = pl.Series(cell.name, [[other for other in ids if other != one]])
                found.append(("group", cell.name, str(one).strip(), [rest]))
        rows = [row, *(_changed(row, *cause[3]) for cause in found), _changed(row, *usual)]
        return cls(pl.concat(rows, how="vertical_relaxed"), [cause[:3] for cause in found])

    def lent(self, history: History) -> tuple[pl.DataFrame, Rows]:
        """Each variant `LENDERS` times, with the ids of as many of the history's later rows."""
        which, past = np.repeat(np.arange(self.frame.height), LENDERS), history.own.rows
        lenders = np.linspace(len(past) // 2, len(past) - 1, LENDERS).astype(int)
        rows, keys = history.schema.read(self.frame), []
        for ids in rows.keys:
            lacks = np.array(
                [False, *(cause[:2] == ("kind", ids.name) for cause in self.causes), True]
            )
            both = pl.concat(
                [ids.to_frame(), past.keys[[ids.name]][lenders]], how="vertical_relaxed"
            )
            places = np.where(lacks[which], len(ids) + np.arange(len(which)) % LENDERS, which)
            keys.append(both[ids.name][places])
        return self.frame[which], history.placed(replace(rows[which], keys=pl.DataFrame(keys)))

    def attribution(
        self, row: int, predictions: Dense, output: Output, k: int | None
    ) -> Attribution:
        """From the `predictions` for the rows that `lent` gives."""
        whole, *others, baseline = output(predictions).reshape(-1, LENDERS).mean(1).tolist()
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
