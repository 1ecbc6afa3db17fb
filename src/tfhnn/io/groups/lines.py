"""Groups from a line for each, perhaps after a name, a count or a description."""

import polars as pl

from tfhnn.exceptions import InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.grid import ROW, Grid, columns_of
from tfhnn.io.formats.values import refuse
from tfhnn.io.groups.memberships import as_ids, in_one_type
from tfhnn.io.options import LEADING_CELLS
from tfhnn.io.reading import Reading

_LEADS = {
    "lines": "",
    "named-lines": ", after its name",
    "counted-lines": ", after a count",
    "gmt": ", after its name and description",
}


def line_memberships(cells: pl.DataFrame, format: str, account: Reading) -> pl.DataFrame:
    """The rows that `assemble` takes, from each `cell` in reading order."""
    account.layout.append(f"a line of members for each group{_LEADS[format]}")
    cells = cells.with_columns(as_ids(cells["cell"], account.from_file))
    cell, number = pl.col("cell"), pl.col(ROW).rle_id()
    if format == "lines":
        rows = cells.drop_nulls().select(ROW, group=number, node=cell)
    else:
        first = pl.col(ROW).ne_missing(pl.col(ROW).shift())
        leading = pl.col(ROW).ne_missing(pl.col(ROW).shift(LEADING_CELLS[format]))
        cells = cells.filter(pl.col(ROW).is_in(cells.drop_nulls()[ROW].implode()))  # no empty lines
        if format != "counted-lines":
            _check_names(cells.filter(first).rename({"cell": "column 1"}), account)
        name = number if format == "counted-lines" else pl.when(first).then(cell).forward_fill()
        rows = cells.select(ROW, group=name, node=pl.when(~leading).then(cell))
    return rows.with_columns(in_one_type(rows.select("node")))


def _check_names(firsts: pl.DataFrame, account: Reading) -> None:
    titles = firsts["column 1"]
    refuse(firsts, "column 1", titles.is_null(), "should name the group. Fill it in")
    if (n_groups := titles.n_unique()) < len(titles):
        account.details.append(f"{len(titles):,} lines merged by name into {n_groups:,} groups")


def cells_of(table: pl.DataFrame) -> pl.DataFrame:
    """A table's cells, as `Grid.cells` gives them."""
    parts = in_one_type(table.select(columns_of(table)))
    return parts.select(table[ROW], cell=pl.concat_list(pl.all())).explode("cell")


def keeping_names_whole(grid: Grid, known: Hypergraph) -> Grid:
    """`grid`, with one cell a line if its spaces are within the names of `known` nodes."""
    if grid.separator != " ":
        return grid
    lines = as_ids(pl.read_lines(grid.data).to_series().str.strip_chars(), text=True)
    spaced = lines.filter(lines.str.contains(" "))
    whole = spaced.filter(known.find(spaced.to_list()) >= 0)
    if whole.is_empty():
        return grid
    if (known.find(" ".join(spaced).split()) >= 0).all():
        raise InputError(
            f"{examples(whole, 1)} could be one member or several. Put commas between members, or "
            "quotation marks around a name"
        )
    return Grid(grid.data, "\0")  # no text holds a zero byte
