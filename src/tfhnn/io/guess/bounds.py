"""Where the data of a grid starts and ends: by what the user said, or else by a checked guess."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.checks.lines import are_lines, check_first_line, check_separator
from tfhnn.io.formats.grid import ROW, Grid, Row
from tfhnn.io.guess import rows as guess
from tfhnn.io.guess.evidence import are_nodes, cells_in, fits
from tfhnn.io.options import LEADING_CELLS, MATRIX_FORMATS, Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing import names

GROUP_ROLES = names.GROUP, names.MEMBERS
NODE_ROLES = names.ID + names.MEMBER, names.LABEL


class Layout(NamedTuple):
    format: str | None  # None for a table whose columns are still to be found
    first: Row
    headed: bool  # whether `first` is a header
    unclear: bool = False  # whether it has no usual header, and is not plainly lines either


def group_layout(rows: list[Row], said: Options, mark: str) -> Layout:
    """How a file of groups is laid out. `mark` separates its cells."""
    if header := _named_header(rows, said, said.named, GROUP_ROLES):
        below = [row for row in rows if row.number > header.number]
        if said.format or said.named or not guess.runs_on(header, below):
            return Layout(said.format, header, True)
        if names.matching(header.cells[:1], names.KEY):
            return Layout("named-lines", header, True)
        if are_lines(below):
            return Layout("lines", header, True)
        return Layout(None, header, True, unclear=True)
    if given := [name for name in said.named if not names.is_position(name)]:
        found = f"The first row is {examples(rows[0].cells, 8)}. Check their spelling"
        raise InputError(f"no header has the columns {examples(given)}. {found}")
    top, *below = _below_titles(rows, said, table=True)
    if said.format in MATRIX_FORMATS:  # names differ from one another, and entries do not
        return _headed(top, said, len({*top.cells}) == len(top.cells))
    if said.named or said.format not in (None, *LEADING_CELLS):
        return _headed(top, said, guess.is_header(top, below))
    rows = _below_titles(rows, said)
    if not said.separator:
        check_separator(rows, mark)
    if said.format is None and not are_lines(rows[bool(said.header) :]):
        widest = all(len(row.cells) <= len(top.cells) for row in below)
        fresh = not any(fits(top.cells[:1], below))
        headed = fresh and (widest or bool(guess.is_header(top, below)))
        return _headed(top, said, headed)._replace(unclear=True)
    settled = said.format and any(fits(rows[0].cells, rows[1:]))
    if said.header is None and said.skip_rows is None and not settled:
        check_first_line(rows[0], rows[1:])
    return Layout(said.format or "lines", rows[0], bool(said.header))


def candidate_layout(rows: list[Row], said: Options, mark: str, known: Hypergraph) -> Layout:
    """Groups to be scored are lines, unless they have a header. Cells that are nodes are data."""
    if not are_nodes(known, rows[0].filled):
        if said.format or _named_header(rows, said, said.named, GROUP_ROLES):
            return group_layout(rows, said, mark)
        rows = _below_titles(rows, said)
    if not said.separator and not are_nodes(known, cells_in(rows)):
        check_separator(rows, mark)
    return Layout(said.format or "lines", rows[0], bool(said.header))


def node_layout(
    rows: list[Row], said: Options, given: Sequence[str], hg: Hypergraph | None
) -> Layout:
    """How a file with a row for each node is laid out."""
    if header := _named_header(rows, said, given, NODE_ROLES):
        return Layout(None, header, True)
    top, *below = _below_titles(rows, said, table=True)
    return _headed(top, said, guess.is_header_of_nodes(top, below, hg))


def _named_header(
    rows: list[Row], said: Options, given: Sequence[str], roles: Sequence[names.Usual]
) -> Row | None:
    if said.header is False:
        return None
    found = guess.named_header(rows, [name for name in given if not names.is_position(name)], roles)
    return found if found and (said.skip_rows is None or found.number == rows[0].number) else None


def _below_titles(rows: list[Row], said: Options, *, table: bool = False) -> list[Row]:
    return guess.below_titles(rows, table=table) if said.skip_rows is None else rows


def _headed(top: Row, said: Options, guessed: bool | None) -> Layout:
    if (headed := guessed if said.header is None else said.header) is None:
        why = f"row {top.number} ({examples(top.cells)}) could be a header or data"
        raise AmbiguityError(why, {"a header": {"header": True}, "data": {"header": False}})
    return Layout(said.format, top, headed)


def first_rows(grid: Grid, said: Options) -> list[Row]:
    """The rows to tell the layout from."""
    if not (rows := grid.head(said.skip_rows or 0)):
        raise InputError("the file is empty: it has no rows. Check that it is the right file")
    return rows


def start_of(grid: Grid, layout: Layout, said: Options, account: Reading) -> int:
    """The number of the first row of data."""
    above = takewhile(lambda number: number < layout.first.number, (r.number for r in grid.rows()))
    account.left_out(above, "as a title", warn=said.skip_rows is None and not layout.headed)
    account.details.append(f"header in row {layout.first.number}" if layout.headed else "no header")
    return layout.first.number + layout.headed


def table_of(
    grid: Grid, layout: Layout, said: Options, account: Reading, hg: Hypergraph | None = None
) -> pl.DataFrame:
    """A grid as a table. Columns with no header are numbered."""
    start, header = start_of(grid, layout, said, account), layout.first.cells
    if not layout.headed:
        return grid.table([""] * max(len(row.cells) for row in grid.head(start - 1)), start)
    if grid.data.startswith(b'"') and guess.lacks_first_title(layout.first, grid.head(start - 1)):
        header = ["", *header]
    table = grid.table(header, start)
    named = [pl.nth(i) == name for i, name in enumerate(header, 1) if name][:10]
    repeated = table.select(pl.all_horizontal(named).fill_null(False)).to_series()
    if repeated.any():
        account.left_out(table[ROW].filter(repeated), "as the header again", warn=False)
        table = table.filter(~repeated)
    first = [cell for row in table.head(1).rows() for cell in row[1:] if cell]
    if first and all(re.fullmatch(r":?[-=]{3,}:?", cell) for cell in first):
        account.left_out(table[ROW].head(1), "as a rule under the header", warn=False)
        table = table[1:]
    if table.height > 2 and guess.ends_in_totals(table, hg):
        account.left_out(table[ROW].tail(1), "as totals")
        return table[:-1]
    return table
