"""Reading groups, whatever the file's layout."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tfhnn.errors import InputError, check_choice, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.io import cornell, hif
from tfhnn.io.columns import Columns, Extra, memberships
from tfhnn.io.files import is_path, reading
from tfhnn.io.grid import ROW, TITLE_ROWS, Grid, Row, open_table
from tfhnn.io.headers import is_number, under_header
from tfhnn.io.lines import keeping_names_whole, line_memberships
from tfhnn.io.memberships import as_ids, assemble, factorise
from tfhnn.io.values import as_dates, decimal_mark, numbers_in, refuse

FORMATS = ("memberships", "lines", "named-lines", "hif")


def read_hypergraph(
    source: Any,
    *,
    format: str | None = None,
    group_column: str | None = None,
    member_column: str | None = None,
    weight_column: str | None = None,
    weighted: bool = True,
    list_separator: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Hypergraph:
    """Read groups from a file or a table. Most need no options.

    Ids from a file are text, as typed. Nodes come in order of first appearance, or in numerical
    order if all are whole numbers. Groups keep the file's order.

    Parameters
    ----------
    source : path, or a pandas, Polars or Arrow table
        Delimited text, Parquet, a workbook, HIF or a Cornell data set. A file may be gzipped.
    format : {"memberships", "lines", "named-lines", "hif"}, optional
        A row for each group and member; a line for each group; the same with the group's name
        first; or HIF. Needed only where a file could be read in two ways.
    group_column, member_column : str, optional
        Needed where the columns have unusual names. A member cell may hold a list.
    weight_column : str, optional
        Weighs groups if it is constant within each, and members if it varies or is named like
        ``quantity``. By default, the columns named ``weight`` and ``quantity``.
    weighted : bool, default True
        False ignores all weights.
    list_separator : str, optional
        What separates the members within a cell.
    separator, decimal, encoding, sheet : str, optional
        The character between cells, the decimal mark, the text encoding and a workbook's sheet.

    Raises
    ------
    InputError
        If the source is damaged or ambiguous. The message names the option that settles it.

    Examples
    --------
    >>> import polars as pl
    >>> papers = pl.DataFrame({"paper": ["p1", "p2"], "authors": ["ann; bo; cy", "bo; di"]})
    >>> read_hypergraph(papers).hyperedges
    [('ann', 'bo', 'cy'), ('bo', 'di')]
    """
    columns = Columns(group_column, member_column, weight_column, weighted, list_separator, decimal)
    with reading(source):
        return assemble(_rows(source, columns, None, format, separator, encoding, sheet))


def read_candidates(
    source: Any, *, hg: Hypergraph | None = None, encoding: str | None = None, **columns: Any
) -> Hypergraph:
    """Read groups to be scored or completed, in the file's order and with no weights.

    These are often all pairs or all single nodes, so a file with no known header is one group a
    line. The nodes of `hg` tell whether a line such as ``New York`` is one member or two.
    `columns` are the options of `read_hypergraph` that name columns.
    """
    with reading(source):
        options = Columns(**columns, weighted=False)
        return assemble(_rows(source, options, encoding=encoding, assume_lines=True, known=hg))


def read_hypergraphs(
    source: Any, *, hypergraph_column: str | None = None, **options: Any
) -> dict[Any, Hypergraph]:
    """Read many hypergraphs from one table, by name and in order of first appearance.

    Parameters
    ----------
    source : path or table
    hypergraph_column : str, optional
        The column that says which hypergraph a row is in. By default ``hypergraph`` or ``graph``.
    **options
        As for `read_hypergraph`.
    """
    with reading(source):
        rows = _rows_with(source, Extra(hypergraph_column or "", divides=True), **options)
        rows = rows.with_columns(hypergraph=as_ids(rows["kept"], is_path(source)))
        refuse(rows, "hypergraph", rows["hypergraph"].is_null(), "names no hypergraph. Fill it in")
        parts = rows.partition_by("hypergraph", as_dict=True)
        return {name: assemble(part) for (name,), part in parts.items()}


def read_times(source: Any, column: str = "time", **options: Any) -> NDArray[np.float64]:
    """Read the time of each hyperedge, in the order that `read_hypergraph` gives them.

    Numbers are kept, and dates become seconds since 1970 in UTC. A group whose rows differ gets
    the latest, which is when it was complete.

    Parameters
    ----------
    source : path or table
    column : str
        A column, or an attribute of HIF's edges. A Cornell set has a file of times instead.
    **options
        As for `read_hypergraph`.
    """
    with reading(source):
        rows = _rows_with(source, Extra(column), **options).drop_nulls("group")
        table = rows.select(ROW, pl.col("kept").alias(column))
        times = as_dates(table, column) if table[column].dtype == pl.String else table[column]
        if times is not None and times.dtype in (pl.Date, pl.Datetime):
            times = times.dt.epoch("us") / 1e6
        else:
            decimal = decimal_mark([table[column]], options.get("decimal"), ",")
            times = numbers_in(table, column, decimal)
        groups, codes = factorise(rows["group"])
        latest = np.full(len(groups), np.nan)
        np.fmax.at(latest, codes, times.to_numpy())
        refuse(table, column, pl.Series(~np.isfinite(latest[codes])), "gives no time. Fill it in")
        return latest


def _rows_with(
    source: Any,
    extra: Extra,
    *,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    **columns: Any,
) -> pl.DataFrame:
    rows = _rows(source, Columns(**columns), extra, format, separator, encoding, sheet)
    if "kept" not in rows:
        raise InputError("one group a line leaves no room for another column. Give a table")
    return rows


def _rows(
    source: Any,
    columns: Columns,
    extra: Extra | None = None,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    assume_lines: bool = False,
    known: Hypergraph | None = None,
) -> pl.DataFrame:
    """A row for each membership, as `assemble` takes them."""
    if format is not None:
        check_choice("format", format, FORMATS)
    if is_path(source):
        source = cornell.file_in(Path(source)) if Path(source).is_dir() else source
        if format == "hif" or (format is None and hif.is_json(source)):
            attribute = (extra.name or "hypergraph") if extra else None
            return hif.hif_memberships(hif.load(source, encoding), columns.weighted, attribute)
        if format is None and cornell.is_timed(source):
            return cornell.timed_memberships(source, extra is not None and not extra.divides)
        format = format or ("lines" if cornell.is_hyperedges(source) else None)
    table = open_table(source, separator, encoding, sheet)
    if isinstance(table, Grid):
        grid = table if known is None else keeping_names_whole(table, known)
        separator = grid.separator
        if not grid.head:
            raise InputError("the file is empty. Check that it is the right one")
        header = None if format in ("lines", "named-lines") else _find_header(grid, columns)
        if header is not None:
            table = under_header(grid, header)
        elif assume_lines or format in ("lines", "named-lines"):
            return line_memberships(grid, format or "lines", known)
        elif columns.given:
            raise InputError(
                f"no header has the columns {examples(columns.given)}. The first row is "
                f"{examples(grid.head[0].cells, 8)}. Check their spelling"
            )
        elif format == "memberships":
            table = _unheaded(grid)
        else:
            return line_memberships(grid, None)
    elif format in ("lines", "named-lines"):
        raise InputError(f"format {format!r} is for text files. Name the table's columns instead")
    return memberships(table, columns, separator or ",", is_path(source), extra)


def _find_header(grid: Grid, columns: Columns) -> Row | None:
    given = columns.given
    for i, row in enumerate(grid.head[: TITLE_ROWS + 1]):
        above, width = grid.head[:i], len(row.cells)
        below = [other.cells for other in grid.head[i + 1 :] if other.cells != row.cells]
        widest = all(len(cells) <= width for cells in below)
        groups, lists = (names.matching(row.cells, n) for n in (names.GROUP, names.MEMBER_LIST))
        named = groups + names.matching(row.cells, names.MEMBERS)
        # In a file of tags, "group" and "users" are just words, and turn up in other rows too.
        unique = not any(name in cells for cells in below for name in named)
        lone = all(other.n_filled == 1 for other in above)
        if columns.is_header(row.cells):
            if lists == row.cells[-1:] and width <= 2 and not widest:
                return None  # lists that spill into the cells to the right: one group a line
            seen = {cell for cells in (row.cells, *below) for cell in cells if cell}
            titled = all(o.n_filled <= max(2, width - 1) and o.cells[0] not in seen for o in above)
            if given or (titled and (unique + widest + (not above)) >= 2):
                return row
        elif named and width == 2 and unique and widest and lone and not given:
            return row  # one name is enough to tell two columns apart
    return None


def _unheaded(grid: Grid) -> pl.DataFrame:
    """A table of group, member and perhaps weight, in that order, whatever its header says."""
    first, *below = [row for row in grid.head if row.n_filled > 1] or grid.head
    numbers = [all(is_number(row.cells[i]) for row in below) for i in (0, -1)]
    has_header = bool(below) and any(numbers) and not any(map(is_number, first.cells))
    columns = ["group", "member", "weight"][: max(2, *(len(row.cells) for row in grid.head))]
    return grid.table(columns, first.number + has_header)
