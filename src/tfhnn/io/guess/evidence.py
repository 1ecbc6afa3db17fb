"""Measures of a file's contents, on which guesses and checks both rest. Long ones are sampled."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest

import polars as pl

from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.grid import HEAD_ROWS, ROW, Row
from tfhnn.io.formats.values import GAPS, NO, YES
from tfhnn.preprocessing.tables import locate

SAMPLE_ROWS = 20_000
MOST = 0.8  # a share that stands for all, so that a few odd cells decide nothing
UNLIKELY = 1e-3  # the chance below which a pattern is no accident
FEW = 5  # rows; fewer show no pattern
NUMBER = "9"  # the shape of every number


def mostly(flags: Iterable[bool]) -> bool:
    count = Counter(map(bool, flags))
    return count[True] >= MOST * count.total() > 0


@lru_cache(2**17)
def shape(cell: str) -> str:
    """What `sku-17` and `sku-204` have in common."""
    return re.sub(r"(^[+-])?\d([\d.,]*\d)?([eE][+-]?\d+$)?", NUMBER, cell)


def shapes(cells: Iterable[str]) -> set[str]:
    return {shape(cell) for cell in cells if cell not in GAPS} - {""}


def are_codes(cells: Iterable[str]) -> bool:
    """Whether cells are all numbers, or all codes of one shape."""
    return [NUMBER in found for found in shapes(cells)] == [True]


def are_nodes(hg: Hypergraph | None, ids: Iterable[str]) -> bool:
    return hg is not None and bool((locate(hg, list(ids)) >= 0).all())


def cells_in(rows: Iterable[Row]) -> list[str]:
    return [cell for row in rows for cell in row.filled]


def places(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    """The first cells of the rows, the second cells, and so on while most rows have one."""
    found = zip_longest(*(row.cells[:50] for row in rows))
    return [tuple(filter(None, cells)) for cells in found if mostly(c is not None for c in cells)]


def fits(cells: Iterable[str], rows: Iterable[Row]) -> list[bool]:
    """For each filled cell, whether the rows have one of the same shape."""
    known = set(map(shape, cells_in(rows)))
    return [shape(cell) in known for cell in cells if cell]


def clashes(top: Row, below: Sequence[Row]) -> bool:
    """Whether a row is unlike a column of codes below it, or starts with pandas' empty cell."""
    pairs = zip(top.cells, places(below), strict=False)
    return not top.cells[0] or any(are_codes(c) and not are_codes([cell, *c]) for cell, c in pairs)


def chance_unseen(cells: Iterable[str]) -> float:
    """The chance that a cell like these does not recur."""
    counts = Counter(cells)
    return (sum(count == 1 for count in counts.values()) + 1) / (counts.total() + 2)


def places_apart(rows: Sequence[Row]) -> list[int]:
    """The places whose cells keep to themselves, as a column's do. Members turn up anywhere."""
    everywhere, apart = Counter(cells_in(rows)), []
    # Sorting each line keeps the smallest members in the first place.
    orders = (str, lambda cell: (len(cell), cell))
    in_order = any(all(row.filled == sorted(row.filled, key=key) for row in rows) for key in orders)
    for place, own in enumerate(places(rows)):
        others = everywhere - Counter(own)
        unseen, own = chance_unseen(others.elements()), tuple(c for c in own if c not in GAPS)
        n_strays = sum(cell in others for cell in own)
        few_strays = not in_order and 20 * n_strays <= len(own) * (1 - unseen)
        coded = len(own) > FEW and are_codes(own[1:]) and shapes(own[1:]).isdisjoint(shapes(others))
        apart += [place] * (coded or (few_strays and unseen ** len(own) < UNLIKELY))
    return apart


def firsts_differ(rows: Sequence[Row]) -> bool:
    """Whether no first cell repeats, though one would by chance if they were members too."""
    counts = Counter(cell for row in rows for cell in row.filled[1:])
    same = sum(n * (n - 1) for n in counts.values()) / max(1, counts.total()) ** 2
    expected = same * len(rows) * (len(rows) - 1) / 2
    return len({row.cells[0] for row in rows}) == len(rows) and expected > -2 * math.log(UNLIKELY)


def leading_numbers(rows: Sequence[Row]) -> str | None:
    """The format in which the first numbers of the rows would mean something, if there is one."""
    firsts = [int(row.cells[0]) for row in rows if re.fullmatch(r"[0-9]{1,18}", row.cells[0])]
    if len(firsts) < max(FEW, MOST * len(rows)):
        return None
    if mostly(row.cells[0] == str(len(row.filled) - 1) for row in rows):
        return "counted-lines"
    if firsts == sorted({*firsts}) and 2 * sum(b == a + 1 for a, b in pairwise(firsts)) > len(rows):
        return "named-lines"
    sizes = re.fullmatch(r"([0-9]{1,18}) ([0-9]{1,18})( 0| 1| 1[01])?", " ".join(rows[0].cells))
    if sizes is None or not all(map(str.isdecimal, cells_in(rows))):
        return None
    n_lines = 1 + int(sizes[1]) + int(sizes[2]) * (len(sizes[3] or "") > 2)
    largest = max(int(row.cells[-1]) for row in rows[1 : 1 + int(sizes[1])] or rows)
    return "hmetis" if min(n_lines, HEAD_ROWS) == len(rows) and largest <= int(sizes[2]) else None


def is_matrix(rows: Sequence[Row]) -> bool:
    """Whether the cells past the first row and column say yes and no."""
    body = [cell.lower() in YES + NO for row in rows[1:] for cell in row.cells[1:] if cell]
    return len(body) > FEW and max(len(row.cells) for row in rows) > 2 and mostly(body)


def mingles(cells: Iterable[str], mark: str) -> bool | None:
    """Whether what follows `mark` also comes before it or alone, as the items of lists do.

    Given names and `TX` never do. None if too few parts recur to tell.
    """
    lists = [[part.strip(" .") for part in cell.split(mark)] for cell in cells]
    leading = {part for parts in lists for part in parts[::2]}
    following = Counter(part for parts in lists for part in parts[1::2])
    recurring = [part in leading for part, n in following.items() if n > 1 or part in leading]
    return 3 * sum(recurring) >= len(recurring) if 10 * len(recurring) > len(following) else None


def varies(rows: pl.DataFrame, key: Sequence[str], column: str) -> bool:
    """Whether a column takes several values within groups, in more than a few odd ones."""
    several = _by_group(rows, key, pl.col(column).drop_nulls().n_unique() > 1)
    return several.sum() > (1 - MOST) * len(several)


def stand_together(rows: pl.DataFrame, key: Sequence[str]) -> bool:
    """Whether the rows of each group follow one another."""
    return mostly(_by_group(rows, key, pl.col(ROW).max() - pl.col(ROW).min() < pl.len()))


def _by_group(rows: pl.DataFrame, key: Sequence[str], test: pl.Expr) -> pl.Series:
    """A test of each group that has several rows."""
    verdict = pl.when(pl.len() > 1).then(test).alias("\0verdict")
    return rows.drop_nulls(key).group_by(key).agg(verdict)["\0verdict"].drop_nulls()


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
