"""One group a line, and telling that from a table whose columns we could not name."""

import re

import polars as pl

from tfhnn.errors import InputError, examples
from tfhnn.inputs import names
from tfhnn.inputs.names import flag
from tfhnn.io.grid import ROW, Grid

SAMPLE_CELLS = 200_000
UNIFORM = 0.8  # the share of rows of one length that makes a file look like a table
FEW_ROWS = 8  # too few to show that the first cells are of another kind than the rest


def line_memberships(grid: Grid, format: str | None) -> pl.DataFrame:
    """The rows that `assemble` takes. With no `format`, refuse what could be another layout."""
    cells = grid.cells()
    cells = cells.filter(pl.col(ROW) >= _first_row(grid, cells))
    if format is None:
        _check_layout(cells.head(SAMPLE_CELLS), cells)
    if format != "named-lines":
        return cells.select(ROW, group=pl.col(ROW).rle_id(), node="cell")
    first = pl.col(ROW).is_first_distinct()
    cell = pl.col("cell")
    return cells.select(
        ROW, group=pl.when(first).then(cell).forward_fill(), node=pl.when(~first).then(cell)
    )


def _first_row(grid: Grid, cells: pl.DataFrame) -> int:
    """Where the groups start, below any title, comment or `item 1, item 2, ...` header."""
    sample = cells.head(SAMPLE_CELLS)
    lines = grid.data[:65_536].decode(errors="ignore").split("\n")
    for row, following in zip(grid.head[:10], grid.head[1:], strict=False):
        below = sample.filter(pl.col(ROW) > row.number)["cell"]
        first = row.cells[0]
        comment = row.number <= len(lines) and lines[row.number - 1].startswith(("# ", "% "))
        lone = row.n_filled == 1 and first not in below
        set_apart = " " in first and following.number > row.number + 1
        sentence = first.count(" ") > 1 and below.str.contains(" ").mean() < 0.5  # type: ignore[operator]
        if not (comment or (lone and (set_apart or sentence)) or _is_counting(row.cells, below)):
            return row.number
    return grid.head[:11][-1].number


def _is_counting(cells: list[str], below: pl.Series) -> bool:
    spelled = [names.spelling(cell) for cell in cells]
    word = re.sub(r"\d+$", "", spelled[0])
    counts = [[f"{word}{i + start}" for i in range(len(cells))] for start in (0, 1)]
    usual = len(cells) > 1 and bool(names.matching([word], names.MEMBER))
    return usual and spelled in counts and not below.str.to_lowercase().str.starts_with(word).any()


def _check_layout(sample: pl.DataFrame, cells: pl.DataFrame) -> None:
    sizes = cells[ROW].rle().struct.field("len")
    if len(sizes) < 2:
        return
    place = pl.int_range(pl.len()).over(ROW)
    sample = sample.with_columns(place=place, number=pl.col("cell").str.contains(r"^-?[\d.,]+$"))
    top, below = (sample.filter((pl.col(ROW) == sample[ROW][0]) == side) for side in (True, False))
    leading, others = (
        sample.filter((pl.col("place") == 0) == side)["cell"] for side in (True, False)
    )
    # Members turn up in any place of a line. A table's columns hold different things.
    mingles = leading.is_in(others.implode()).any()
    recurs = top["cell"].is_in(below["cell"].implode()).any()
    repeats = sample["cell"].is_duplicated().any()
    width = sizes.mode().max()
    uniform = width != 1 and (sizes == width).mean() >= UNIFORM  # type: ignore[operator]
    exact = uniform and sizes.max() == width
    numbered = below.filter(pl.col("place") == width - 1)["number"].all()
    shown = examples(top["cell"], 6)
    if exact and width == 2:
        raise InputError(
            f"its two columns ({shown}) could be a group and a member, or a pair of nodes. Add the "
            f"header group,node, or say {flag('format', 'memberships')} or --format lines. "
            "If that row is a header, use --group-column and --member-column"
        )
    headed = (
        not recurs
        and sizes[0] == sizes.max()
        and sizes[0] > 1
        and (
            (repeats and not mingles) or (below["number"].mean() > 0.5 and not top["number"].any())  # type: ignore[operator]
        )
    )
    if headed or (uniform and (repeats and not mingles or exact and numbered and width <= 4)):  # type: ignore[operator]
        raise InputError(
            f"it could be a table, or one group a line. The first row is {shown}. If that is a "
            f"header, name its columns with {flag('group_column')} and --member-column. Otherwise "
            "say --format memberships (group, member, weight) or --format lines"
        )
    if len(leading) >= FEW_ROWS and repeats and not mingles and leading.is_unique().all():
        raise InputError(
            f"the first cell of each line ({examples(leading)}) is found nowhere else, so it could "
            f"be the group's name. Say {flag('format', 'named-lines')} if so, or --format lines"
        )
