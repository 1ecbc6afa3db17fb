"""From any source of groups to a row for each membership: open it, find its layout, check it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tfhnn._typing import Source
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.checks import advice
from tfhnn.io.checks.columns import check_columns
from tfhnn.io.checks.lines import are_lines
from tfhnn.io.checks.memberships import check_rows
from tfhnn.io.formats import cornell, hif
from tfhnn.io.formats.files import is_path
from tfhnn.io.formats.grid import ROW, Grid, columns_of, head_of
from tfhnn.io.formats.sources import declared_format, open_source
from tfhnn.io.groups import incidence
from tfhnn.io.groups.columns import memberships
from tfhnn.io.groups.filters import without_excluded
from tfhnn.io.groups.kinds import with_kinds
from tfhnn.io.groups.lines import cells_of, keeping_names_whole, line_memberships
from tfhnn.io.guess.bounds import candidate_layout, first_rows, group_layout, start_of, table_of
from tfhnn.io.guess.columns import group_columns
from tfhnn.io.options import COLUMN_OPTIONS, LEADING_CELLS, MATRIX_FORMATS, Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing import names

_TABLE_OPTIONS = (*COLUMN_OPTIONS, "exclude")
_TEXT_OPTIONS = ("separator", "header", "skip_rows")


class Extra(NamedTuple):
    """Another column to carry along with the memberships, as `kept`."""

    name: str | None
    divides: bool = False  # whether it splits the table into hypergraphs, each with its own ids


class Request(NamedTuple):
    """What to read for. `known` nodes mark a file of candidates."""

    account: Reading
    extra: Extra | None = None
    known: Hypergraph | None = None


def membership_rows(source: Source, said: Options, request: Request) -> pl.DataFrame:
    """The rows that `assemble` takes."""
    account, extra, _ = request
    if is_path(source):
        source = cornell.file_in(Path(source)) if Path(source).is_dir() else source
        if said.format is None and cornell.is_timed(source):
            said.refuse("a Cornell set", *_TABLE_OPTIONS, *_TEXT_OPTIONS, "sheet", "kind_column")
            account.layout.append("a timestamped Cornell set")
            return cornell.timed_memberships(source, extra is not None and not extra.divides)
        if said.format is None and not said.named:
            format = "lines" if cornell.is_hyperedges(source) else declared_format(source)
            said = replace(said, format=format)
    content = open_source(source, said, account)
    if isinstance(content, dict) or said.format == "hif":
        said.refuse("HIF", *_TABLE_OPTIONS, "missing", *["format"] * (said.format != "hif"))
        document = hif.as_hif(content)
        account.layout.append("HIF" if document is content else "lists in JSON")
        account.has_attributes = True
        keep = (extra.name or "hypergraph") if extra else None
        rows = hif.hif_memberships(document, said.weighted)
        if keep is not None:
            rows = rows.with_columns(kept=hif.by_row(document, keep, rows))
        if kind := hif.kind_attribute(document, said.kind_column):
            account.layout.append(f"kinds in {kind!r}")
            kinds = rows.select(ROW).with_columns(hif.by_row(document, kind, rows).alias(kind))
            rows = with_kinds(rows, kinds, kind)
        return rows
    read: Callable[..., pl.DataFrame] = _from_grid if isinstance(content, Grid) else _from_frame
    rows = read(content, said, request)
    if extra and "kept" not in rows:
        raise InputError("this layout leaves no room for another column. Give a table")
    if said.kind_column and "kind" not in rows:
        said.refuse("this layout", "kind_column")
    return rows


def _from_grid(grid: Grid, said: Options, request: Request) -> pl.DataFrame:
    account, _, known = request
    if said.format == "hmetis":
        said.refuse("hMETIS", *_TABLE_OPTIONS, *_TEXT_OPTIONS)
        return incidence.hmetis(grid, said, account)
    if grid.data.startswith(incidence.BANNER):
        unfit = ["format"] * (said.format not in MATRIX_FORMATS)
        said.refuse("Matrix Market", *_TABLE_OPTIONS, *_TEXT_OPTIONS, *unfit)
        return incidence.matrix_market(grid.data, said, account)
    if known is None:
        layout = group_layout(first_rows(grid, said), said, grid.separator)
    else:
        grid = grid if said.separator else keeping_names_whole(grid, known)
        layout = candidate_layout(first_rows(grid, said), said, grid.separator, known)
    said = replace(said, separator=grid.separator)
    if layout.format in LEADING_CELLS:
        cells = grid.cells(start_of(grid, layout, said, account))
        return _from_lines(cells, layout.format or "", said, request)
    if layout.unclear:
        raise advice.table_or_lines(grid, layout)
    table = table_of(grid, layout, said, account)
    return _from_table(table, said, request, layout.headed)


def _from_frame(table: pl.DataFrame, said: Options, request: Request) -> pl.DataFrame:
    # These are the names that pandas and Polars make up for a file with no header.
    unheaded = all(re.fullmatch(r"(column_)?\d+", name) for name in columns_of(table))
    free = not (said.format or said.named)
    if unheaded and free and (request.known or are_lines(head_of(table))):
        said = replace(said, format="lines")
    if said.format in LEADING_CELLS:
        return _from_lines(cells_of(table), said.format or "", said, request)
    if said.format == "hmetis":
        raise InputError("hMETIS is a format of text files. Leave the format out")
    return _from_table(table, said, request, headed=True)


def _from_lines(cells: pl.DataFrame, format: str, said: Options, request: Request) -> pl.DataFrame:
    if request.known is None:  # candidates share their options with a table of groups
        said.refuse("a file with a line for each group", *_TABLE_OPTIONS)
    rows = line_memberships(_with_gaps(cells, ["cell"], said), format, request.account)
    if request.known is None:
        check_rows(rows, said)
    return rows


def _from_table(table: pl.DataFrame, said: Options, request: Request, headed: bool) -> pl.DataFrame:
    account, extra, known = request
    every = columns_of(table)
    own = every[:2] == ["group", "node"]  # as written by tfhnn, for any hypergraph at all
    if own and known is not None:  # candidates need not have the columns of the main file
        said = replace(said, group_column=(), member_column=(), lists=None)
    if known is not None and len(every) == 1:  # a row is a candidate, if only of one member
        said = replace(said, format="lists", group_column=(), member_column=every)
    if table.is_empty() and not own:
        raise InputError("it has no rows of data. Check that it is the right file")
    table = without_excluded(_with_gaps(table, every, said), said, account)
    if said.format in MATRIX_FORMATS:
        said.refuse("a matrix", "weight_column", "list_separator", "lists")
        rows = incidence.matrix_memberships(table, said, account)
        check_rows(rows, replace(said, missing=""))
        return rows
    keep = _extra_column(every, extra)
    aside, scope = [keep] if keep else [], [keep] if keep and extra and extra.divides else []
    columns = group_columns(table, said, aside, scope)
    if columns is None and said.format == "memberships" and not said.named:
        third = 3 if said.weighted and len(every) == 3 + len(aside) else None
        weight = said.weight_column or third
        said = replace(said, group_column=every[0], member_column=every[1:2], weight_column=weight)
        columns = group_columns(table, said, aside, scope)
    if columns is None:
        raise advice.unclear_columns(table, said, headed)
    check_columns(table, columns, said, scope)
    rows = memberships(table, columns, said, account, keep, scope)
    _report_gaps(rows, account)
    if known is None and not (own and columns.members == ["node"]):
        check_rows(rows, said, table, headed)
    return rows


def _extra_column(every: list[str], extra: Extra | None) -> str | None:
    if extra is None:
        return None
    usual = names.HYPERGRAPH if extra.divides else ()
    if (found := names.find_column(every, extra.name, usual, "hypergraph_column")) is None:
        raise InputError(f"name the column of hypergraphs with {names.flag('hypergraph_column')}")
    return found


def _with_gaps(table: pl.DataFrame, columns: list[str], said: Options) -> pl.DataFrame:
    text = [table[name] for name in columns if any(said.missing) and table[name].dtype == pl.String]
    return table.with_columns(column.replace(said.missing, None) for column in text)


def _report_gaps(rows: pl.DataFrame, account: Reading) -> None:
    for column, why in (("group", "no group, though their nodes are kept"), ("node", "no member")):
        if rows[column].has_nulls():
            gaps = rows.filter(pl.col(column).is_null().all().over(ROW))[ROW].unique().sort()
            account.left_out(gaps, f"for naming {why}")
