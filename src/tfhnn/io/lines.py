"""One group a line, and telling that from a table whose columns we could not name."""

import re
import warnings

import polars as pl

from tfhnn.errors import DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.inputs.names import flag
from tfhnn.io.grid import ROW, TITLE_ROWS, Grid, Row
from tfhnn.io.memberships import as_ids

SAMPLE_CELLS = 50_000
UNIFORM = 0.8  # the share of rows of one length that makes a file look like a table
FEW_ROWS = 8  # too few to show that the first cells are of another kind than the rest
PAIR_HEADERS = (["source", "target"], ["from", "to"], ["src", "dst"])
_NUMBER = r"^-?[\d.,]+$"


def keeping_names_whole(grid: Grid, known: Hypergraph) -> Grid:
    """`grid`, with one cell a line if its spaces are within the names of `known` nodes."""
    if grid.separator != " ":
        return grid
    lines = as_ids(pl.read_lines(grid.data).to_series().str.strip_chars(), text=True)
    spaced = lines.filter(lines.str.contains(" "))
    whole = spaced.filter(known.find(spaced.to_list()) >= 0)
    if whole.is_empty():
        return grid
    if _are_nodes(known, " ".join(spaced).split()):
        raise InputError(
            f"{examples(whole, 1)} could be one member or several. Put commas between members, or "
            "quotation marks around a name"
        )
    return Grid(grid.data, "\0")  # no text holds a zero byte


def _are_nodes(known: Hypergraph | None, ids: list[str]) -> bool:
    return known is not None and bool((known.find(ids) >= 0).all())


def line_memberships(
    grid: Grid, format: str | None, known: Hypergraph | None = None
) -> pl.DataFrame:
    """The rows that `assemble` takes. With no `format`, refuse what could be another layout.

    Cells that are `known` nodes need no guessing: they are no title, and were rightly separated.
    """
    cells = grid.cells()
    cells = cells.with_columns(as_ids(cells["cell"], text=True))
    for row, following in zip(grid.head[:TITLE_ROWS], grid.head[1:], strict=False):
        if _are_nodes(known, row.cells):
            break
        below = cells.slice(row.n_filled, SAMPLE_CELLS)["cell"]
        implied = _format_under(row.cells, below, forced=format is not None)
        if not implied and not _is_title(grid, row, following, below):
            break
        cells, format = (
            cells.slice(row.n_filled),
            implied if implied == "named-lines" else format or implied,
        )
        if implied:
            break
        message = f"row {row.number} is read as a title, not a group: {examples(row.cells)}"
        warnings.warn(message, DataWarning, stacklevel=2)
    settled = _are_nodes(known, cells["cell"].head(SAMPLE_CELLS).to_list())
    if grid.guessed and not settled and b'"' not in grid.data:
        _check_separator(grid)
    if format is None:
        _check_layout(cells)
    if format != "named-lines":
        return cells.select(ROW, group=pl.col(ROW).rle_id(), node="cell")
    first, cell = pl.col(ROW).diff().ne_missing(0), pl.col("cell")
    return cells.select(
        ROW, group=pl.when(first).then(cell).forward_fill(), node=pl.when(~first).then(cell)
    )


def _is_title(grid: Grid, row: Row, following: Row, below: pl.Series) -> bool:
    lines = grid.data[:65_536].split(b"\n")[row.number - 1 :]
    if lines and lines[0].startswith((b"# ", b"% ")):
        return True
    set_apart = following.number > row.number + 1
    if grid.separator == " ":  # a title has been cut into words
        words = not re.match(_NUMBER, row.cells[0])
        return words and set_apart and below.str.contains(_NUMBER).all()
    title = row.cells[0]
    sentence = title.count(" ") > 1 and (below.str.count_matches(" ") < title.count(" ")).all()
    return row.n_filled == 1 and title not in below and (sentence or (set_apart and " " in title))


def _format_under(cells: list[str], below: pl.Series, forced: bool) -> str | None:
    """The format that a header such as `basket, item 1, item 2` implies. None for any other row."""
    if below.is_in(cells).any():
        return None
    spelled = [names.spelling(cell) for cell in cells]
    if spelled in PAIR_HEADERS:
        return "lines"
    for format, members in (("lines", spelled), ("named-lines", spelled[1:])):
        word = re.sub(r"\d+$", "", "".join(members[:1]))
        counts = [[f"{word}{i + start}" for i in range(len(members))] for start in (0, 1)]
        counted = len(members) > 1 and members in counts and names.matching([word], names.MEMBER)
        listed = len(members) == 1 and names.matching(members, names.MEMBER_LIST)
        if listed or (counted and not below.str.to_lowercase().str.starts_with(word).any()):
            return format
    words = not any(re.match(_NUMBER, cell) for cell in cells)
    return "lines" if forced and words and below.str.contains(_NUMBER).all() else None


def _share(marks: pl.Series) -> float:
    return int(marks.sum()) / max(1, len(marks))


def _check_separator(grid: Grid) -> None:
    """Refuse a separator that is only the more regular one, as commas are in "Li, J.; Ng, A."."""
    unsplit = [row for row in grid.head if row.n_filled == 1]
    rivals = {"\t": grid.head, ";": grid.head} if grid.separator == "," else {}
    if len(grid.head) >= FEW_ROWS and grid.separator != " ":
        rivals[" "] = unsplit
    for mark, suspects in rivals.items():
        rows = [row for row in suspects if any(mark in cell for cell in row.cells)]
        if 2 * len(rows) > len(grid.head):
            raise InputError(
                f"either {grid.separator!r} or {mark!r} could separate the members, as in row "
                f"{rows[0].number}. Say which with {flag('separator')}"
            )


def _check_layout(cells: pl.DataFrame) -> None:
    sizes = cells[ROW].rle().struct.field("len")
    if len(sizes) < 2:
        return
    width, widest = int(sizes.mode().sort()[-1]), int(sizes.top_k(1)[0])
    sample = cells.head(SAMPLE_CELLS)
    place = sample.select(pl.int_range(pl.len()).over(ROW)).to_series()
    text, numbers = sample["cell"], sample["cell"].str.contains(_NUMBER)
    top, below = slice(sizes[0]), slice(sizes[0], None)
    leading, shown = text.filter(place == 0), examples(text[top], 6)
    if widest == 1:
        raise InputError(
            f"no line has two members: the first is {shown}. Check that no column is missing, or "
            f"say what separates them with {flag('separator')}"
        )
    uniform = width > 1 and _share(sizes == width) >= UNIFORM
    if uniform and widest == 2:
        raise InputError(
            f"its two columns ({shown}) could be a group and a member, or a pair of nodes. Add the "
            f"header group,node, or say {flag('format', 'memberships')} or --format lines. "
            "If that row is a header, use --group-column and --member-column"
        )
    # Members turn up in any place of a line, while a table's columns hold different things.
    n_repeats = len(text) - text.n_unique()
    apart = n_repeats > 0 and not leading.is_in(text.filter(place > 0).implode()).any()
    numeric = [_share(numbers[below].filter(place[below] == i)) for i in range(min(width, 50))]
    typed = max(numeric) == 1 and min(numeric) == 0
    # A header is as wide as any row, and unlike the rest.
    fresh = sizes[0] == widest and not text[top].is_in(text[below].implode()).any()
    words_over_numbers = max(numeric) == 1 and not numbers[top].any()
    others_repeat = (apart and n_repeats > 2) or (uniform and 2 * n_repeats > len(text))
    # Numbers mingle by accident, so they prove nothing about (group, member, weight, time).
    weighed = widest == width <= 4 and numeric[-1] == 1
    if (fresh and (words_over_numbers or others_repeat)) or (
        uniform and (apart or typed or weighed)
    ):
        raise InputError(
            f"it could be a table, or one group a line. The first row is {shown}. If that is a "
            f"header, name its columns with {flag('group_column')} and --member-column. Otherwise "
            "say --format memberships (group, member, weight) or --format lines"
        )
    if apart and min(len(leading), n_repeats) >= FEW_ROWS and leading.is_unique().all():
        raise InputError(
            f"the first cell of each line ({examples(leading)}) is found nowhere else, so it could "
            f"be the group's name. Say {flag('format', 'named-lines')} if so, or --format lines"
        )
