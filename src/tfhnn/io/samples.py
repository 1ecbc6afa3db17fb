"""Samples of a table, so that looking at its contents costs little however long it is."""

from collections.abc import Sequence

import polars as pl

from tfhnn.io.grid import ROW

SAMPLE_ROWS = 20_000


def spread(column: pl.Series) -> pl.Series:
    """Cells from all parts of a column."""
    return column.gather_every(len(column) // SAMPLE_ROWS + 1)


def whole_groups(table: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """All the rows of some groups, with each row's position as `ROW`."""
    table = table.with_columns(pl.int_range(pl.len()).alias(ROW))
    if len(table) <= SAMPLE_ROWS:
        return table
    codes = table.select(key).hash_rows()
    chosen = spread(codes).unique().sort()  # by hash, so that any part of it is a fair sample
    sample = table.filter(kept := codes.is_in(chosen.head(SAMPLE_ROWS // 5).implode()))
    codes = codes.filter(kept)
    return sample.filter(codes <= codes.sort().head(5 * SAMPLE_ROWS)[-1])
