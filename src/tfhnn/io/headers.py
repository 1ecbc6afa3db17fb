"""Finding where a table starts and ends, and whether a table of nodes has a header."""

import math
import re

import polars as pl

from tfhnn.errors import InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.inputs.tables import locate
from tfhnn.io.grid import TITLE_ROWS, Grid, Row
from tfhnn.io.values import as_numbers


def under_header(grid: Grid, header: Row) -> pl.DataFrame:
    """The table below a header row, less any repeats of that row and any closing row of totals."""
    frame = grid.table(header.cells, header.number + 1)
    same = [pl.nth(i) == name for i, name in enumerate(header.cells, 1) if name]
    repeated = frame.select(pl.all_horizontal(same).fill_null(False)).to_series()
    frame = frame.filter(~repeated) if repeated.any() else frame
    return frame[:-1] if frame.height > 2 and _ends_in_totals(frame) else frame


def _ends_in_totals(frame: pl.DataFrame) -> bool:
    """Whether the last row says it is a total, and is one: a node might be called Total."""
    filled = [column for column in frame.get_columns()[1:] if column[-1]]
    if names.spelling(filled[0][-1]) not in ("total", "totals", "grandtotal", "sum"):
        return False
    readings = (as_numbers(column, mark) for column in filled[1:] for mark in ".,")
    return len(filled) == 1 or any(
        numbers[-1] is not None and math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=1e-3)
        for numbers in readings
    )


def node_rows(
    grid: Grid, given: list[str], header: bool | None, hg: Hypergraph | None
) -> pl.DataFrame:
    """A grid with a row for each node as a table. Columns with no header are numbered."""
    if not grid.head:
        raise InputError("the file is empty. Check that it is the right one")
    rows = grid.head[_titles(grid.head, given) :]
    if header is None:
        header = _is_header(rows, given, hg)
    if header:
        return under_header(grid, rows[0])
    return grid.table([""] * max(len(row.cells) for row in rows), rows[0].number)


def _n_named(cells: list[str], given: list[str]) -> int:
    usual = names.matching(cells, names.ID + names.MEMBER) + names.matching(cells, names.LABEL)
    wanted = {names.spelling(name) for name in given}
    return len({*usual, *(cell for cell in cells if names.spelling(cell) in wanted)})


def _titles(head: list[Row], given: list[str]) -> int:
    """How many rows stand above the table."""
    for i, row in enumerate(head[: TITLE_ROWS + 1]):
        narrower = all(above.n_filled < row.n_filled for above in head[:i])
        set_apart = i > 0 and row.number > head[i - 1].number + 1
        if len(row.cells) > 1 and _n_named(row.cells, given) >= 2 - (narrower or set_apart):
            return i
    return next((i for i, row in enumerate(head[: TITLE_ROWS + 1]) if len(row.cells) > 1), 0)


def _is_header(rows: list[Row], given: list[str], hg: Hypergraph | None) -> bool:
    top = rows[0].cells
    columns = [[row.cells[i] for row in rows[1:] if row.cells[i:]] for i in range(len(top))]
    pairs = [(cell, list(filter(None, below))) for cell, below in zip(top, columns, strict=True)]
    fresh = [cell for cell, below in pairs if cell not in below]
    is_node = hg is not None and len(top) > 1 and locate(hg, top[:1])[0] >= 0
    if _n_named(fresh, given) > is_node or not top[0]:  # pandas leaves its index unnamed
        return True
    if is_node:
        return False
    if any(below and all(map(is_number, below)) > is_number(cell) for cell, below in pairs):
        return True
    if len(top) == 1 or len(fresh) < len(top) or any(map(is_number, top)):
        return False
    # A first row that is like no other in a column whose values keep coming back.
    if hg is not None or any(len(set(below)) * 2 <= len(below) > 0 for _, below in pairs):
        return True
    raise InputError(
        f"its first row ({examples(top)}) could be a header or a node. Add a header that starts "
        "with `node`, or pass header=True or header=False"
    )


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?", cell))
