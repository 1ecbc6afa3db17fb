"""Guesses about rows: what separates cells, and which rows are a title, a header or totals."""

import csv
import math
import re
from collections.abc import Sequence
from io import StringIO

import polars as pl

from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.grid import Row
from tfhnn.io.formats.values import as_numbers
from tfhnn.io.guess.evidence import NUMBER, are_nodes, cells_in, clashes, fits, mostly, shape
from tfhnn.preprocessing import names

SEPARATORS = ["\t", ";", ",", "|"]  # a tie goes to the one least likely to be inside a cell
SAMPLE_BYTES = 8192
TITLE_ROWS = 10  # the most that may stand above a header, besides comments
COMMENT = re.compile(r"[#%]( |$)")


def guess_separator(data: bytes) -> str:
    """The usual separator that gives the most regular rows. Where none occurs, :: or a space."""
    # Comments say nothing, and neither does a long run of groups of one.
    telling = re.search(rb"(?m)^(?![#%] )[^\n]*?([\t;,| ]|::)", data)
    window = data[telling.start() : telling.start() + 4 * SAMPLE_BYTES] if telling else b""
    sample = window[: window.find(b"\n", SAMPLE_BYTES) + 1 or None].decode(errors="ignore")
    marks = [mark for mark in SEPARATORS if mark in sample]
    if not marks:
        return "::" if mostly("::" in word for word in sample.split()) else " "
    if len(marks) == 1:
        return marks[0]
    for mark in marks:  # the only mark in a header, if every row keeps to the header's width
        if re.match(rf'"?\w+"?({re.escape(mark)}"?\w+"?)+\n', sample):
            rows = list(csv.reader(StringIO(sample), delimiter=mark))
            if len({len(row) for row in rows[:-1]}) == 1:  # the sample may cut the last short
                return mark
    from clevercsv.consistency import ConsistencyDetector  # slow to import, and seldom needed
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, '"', "") for mark in marks]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def is_quoted(data: bytes, separator: str) -> bool:
    """Tab-separated files often quote nothing. Then a mark closes mid-cell or swallows a row."""
    if separator != "\t" or b'"' not in data:
        return True
    quoted_header = re.match(rb'"[^"\t\n]*"(\t"[^"\t\n]*")*\n', data)
    for cell in re.finditer(rb'(?m)(?:^|\t)"((?:[^"]|"")*+)(" *(?=\t|$))?', data):
        if not cell[2]:
            return False
        if b"\n" in cell[1] and b"\t" in cell[1] and not quoted_header:
            span = data[data.rfind(b"\n", 0, cell.start()) + 1 : data.find(b"\n", cell.end())]
            n_tabs = {line.count(b"\t") for line in span.split(b"\n")}
            if len(n_tabs) == 1:
                return False
    return True


def below_titles(rows: list[Row], *, table: bool = False) -> list[Row]:
    """A title is a comment, or words found nowhere else that stand alone or apart."""
    for i, row in enumerate(rows[:-1]):
        if COMMENT.match(row.cells[0]):
            continue
        below, spaces = rows[i + 1 :], "".join(row.cells).count(" ")
        sentence = spaces > max([1, *(cell.count(" ") for cell in cells_in(below))])
        above_table = table and any(other.cells[1:] for other in below)
        alone = len(row.filled) == 1 and (sentence or above_table)
        apart = below[0].number > row.number + 1 and (spaces > 0 or clashes(row, below))
        if not (alone or apart) or any(fits(row.cells[:1], below)):
            return rows[i:]
    return rows[-1:]


def named_header(rows: list[Row], given: list[str], roles: Sequence[names.Usual]) -> Row | None:
    """The row with the `given` names, or else with usual names for the `roles`.

    A single name is enough only in the first row, and if that spans the others.
    """
    first = below_titles(rows, table=True)[0]
    for row in _uncommented(rows)[: TITLE_ROWS + 1]:
        n_names = sum(bool(names.spelled(row.cells, name)) for name in given)
        if n_names == len(given) > 0:
            return row
        n_names += sum(bool(names.matching(row.cells, role)) for role in roles)
        n_names += 2 * bool(names.numbered(row.cells))
        others = [r for r in rows if r.number != row.number and r.cells != row.cells]
        width = max((len(other.cells) for other in others), default=0)
        spans = row.number <= first.number and (len(row.cells) >= width or runs_on(row, others))
        if n_names + spans > 1 and not _is_data(row, others):
            return row
    return None


def _is_data(row: Row, others: list[Row]) -> bool:
    """In a file of tags, "group" and "users" are just words, and turn up in other rows too."""
    echoes = fits((cell for cell in row.cells if shape(cell) != NUMBER), others)
    return 2 * sum(echoes) > len(echoes)


def runs_on(header: Row, below: list[Row]) -> bool:
    """Whether a header ends in members, and the rows go on past it."""
    members = names.numbered(header.cells) or names.matching(header.cells, names.MEMBER_LIST)
    is_last = len(header.cells) - 1 <= len(members) > 0 and members[-1] == header.cells[-1]
    return is_last and any(len(row.cells) > len(header.cells) for row in below)


def is_header(top: Row, below: list[Row]) -> bool | None:
    """A header is unlike its columns, and data is like them. None if it is both, or neither."""
    unlike = clashes(top, below)
    return None if unlike == any(fits(top.cells, below)) else unlike


def is_header_of_nodes(top: Row, below: list[Row], hg: Hypergraph | None) -> bool | None:
    """A row that is neither is a header if it is no node, or unlike values that keep recurring."""
    if are_nodes(hg, top.cells[:1]):
        return False
    if clashes(top, below):
        return True
    if len(top.cells) == 1 or any(fits(top.cells, below)):
        return False
    return hg is not None or 2 * len({row.cells[-1] for row in below}) <= len(below) or None


def lacks_first_title(header: Row, below: list[Row]) -> bool:
    """Whether each row has a name of its own with no cell in the header, as R writes them."""
    wider = all(len(row.cells) == len(header.cells) + 1 for row in below)
    return wider and len({row.cells[0] for row in below}) == len(below) > 1


def ends_in_totals(table: pl.DataFrame, hg: Hypergraph | None) -> bool:
    """Whether the last row says that it is a total, adds up, and is no node called Total."""
    last = [(column, cell) for column, cell in zip(table, table.row(-1), strict=True) if cell][1:]
    (titles, word), sums = last[0], [column for column, _ in last[1:]]
    if names.spelling(word) not in ("total", "totals", "grandtotal", "sum") or word in titles[:-1]:
        return False
    could_be_node = len(last) == table.width - 1 and not word.startswith(("T", "G"))
    if could_be_node if hg is None else are_nodes(hg, [word]):
        return False
    return not sums or any(
        numbers[-1] is not None and math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=1e-3)
        for numbers in (as_numbers(column, mark) for column in sums for mark in ".,")
    )


def _uncommented(rows: list[Row]) -> list[Row]:
    """The rows below the comments, after the last comment if that is as wide as they are."""
    start = next((i for i, row in enumerate(rows) if not COMMENT.match(row.cells[0])), 0)
    number, cells = rows[start - 1]
    cells = list(filter(None, [cells[0][1:].strip(), *cells[1:]]))
    is_header = start > 0 and len(cells) == len(rows[start].cells)
    return [Row(number, cells), *rows[start:]] if is_header else rows[start:]
