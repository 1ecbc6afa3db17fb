"""Proposing options for a table whose columns could not be told. Nothing here decides."""

import re
from collections import Counter
from typing import Any

import polars as pl

from tfhnn.exceptions import AmbiguityError, examples
from tfhnn.io.formats.grid import ROW, Grid, Row, columns_of, head_of
from tfhnn.io.formats.values import DATE
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess import evidence
from tfhnn.io.guess.bounds import Layout
from tfhnn.io.guess.evidence import mostly, stand_together, varies
from tfhnn.io.guess.lists import POSSIBLE, lists_in
from tfhnn.io.options import Options
from tfhnn.preprocessing import names

Cures = dict[str, dict[str, Any]]

SAMPLE_ROWS = 50_000
MOST_COLUMNS = 80
BY_HAND = "Name the columns with --group-column and --member-column, by name or by position"
_LEADS = {
    "named-lines": "a name and then members in each row",
    "counted-lines": "a count and then members in each row",
    "gmt": "a name, a description and then members in each row",
    "hmetis": "hMETIS, whose first line counts the groups and the nodes",
}


def unclear_columns(table: pl.DataFrame, said: Options, headed: bool) -> AmbiguityError:
    why = f"cannot tell which columns to read ({examples(columns_of(table), 8)}). {BY_HAND}"
    return AmbiguityError(why, proposals(table, headed, said))


def table_or_lines(grid: Grid, layout: Layout) -> AmbiguityError:
    """For text with no usual header, whose cells do not plainly make one group a line."""
    top, headed = layout.first, layout.headed
    rows, header = grid.head(top.number - 1 + headed), {"header": True} if headed else {}
    width, apart = max(len(row.cells) for row in rows), evidence.places_apart(rows)
    as_lines = {"format": "lines", **header}
    lines = {f"{'a pair of nodes' if width == 2 else 'members alone'} in each row": as_lines}
    if formats := _lines_after(rows, apart, len(top.cells) if headed else 0):
        headers = {name: {} if name == "hmetis" else header for name in formats}
        cures = {_LEADS[name]: {"format": name, **headers[name]} for name in formats}
        why = f"not every cell seems to be a member (row {top.number} is {examples(top.cells, 6)})"
        return AmbiguityError(why, cures | lines)
    titles = top.cells if headed and width <= len({*top.cells}) == len(top.cells) else []
    cures = proposals(grid.table(titles or [""] * width, rows[0].number), bool(titles))
    cures = {meaning: cure | ({} if titles else header) for meaning, cure in cures.items()}
    weighed = width == 3 and evidence.shape(rows[0].cells[-1]) == evidence.NUMBER
    if (width == 2 or weighed) and not (headed and cures):
        row = "a group, a member and a weight" if weighed else "a group and a member"
        second = dict([*cures.items()][1:2])
        cures = {f"{row} in each row": {"format": "memberships", **header}} | second
    alike = apart in ([], [0]) or (headed and evidence.are_codes(top.cells))  # as V1, V2 and V3
    if (alike and not evidence.is_matrix(rows)) or not cures:
        cures |= lines
    why = f"it could be a table, or one group a line (row {top.number} is {examples(top.cells, 6)})"
    return AmbiguityError(f"{why}. {BY_HAND}", cures)


def _lines_after(rows: list[Row], apart: list[int], n_titles: int) -> list[str]:
    """The formats that fit in which only the first cells of each line are no members."""
    widths, format = [len(row.cells) for row in rows], evidence.leading_numbers(rows)
    if evidence.is_matrix(rows) or max(widths) < 3:
        return []
    if format == "counted-lines":
        return [format]
    runs_on = not mostly(width == widths[0] for width in widths) and n_titles < max(widths)
    if not (runs_on or (apart in ([], [0]) and len({row.cells[0] for row in rows}) == len(rows))):
        return []
    named = 0 in apart or evidence.firsts_differ(rows)
    blanks = sum(row.cells[1:2] in ([""], ["na"]) for row in rows)
    described = 1 in apart or 3 * blanks > len(rows)
    return [format] if format else ["gmt"] * described + ["named-lines"] if named else []


def proposals(table: pl.DataFrame, headed: bool, said: Options | None = None) -> Cures:
    """Options under which the contents make groups, the likeliest first. They add to `said`."""
    every, said = columns_of(table), said or Options()
    if not said.named and evidence.is_matrix(head_of(table)):
        return {
            "a row for each group and a column for each member": {"format": "matrix"},
            "the reverse": {"format": "incidence"},
        }
    key = names.select_all(every, said.group_column)
    members = names.select_all(every, said.member_column)
    usable = list(dict.fromkeys(key + members + every))[:MOST_COLUMNS]
    sample = table.head(SAMPLE_ROWS).select(usable).with_row_index(ROW)
    usable = [name for name in usable if sample[name].drop_nulls().n_unique() > 1]

    def spelled(columns: list[str]) -> object:
        titled = [name for name in columns if headed and not re.fullmatch(r"column \d+", name)]
        listed = [name if name in titled else every.index(name) + 1 for name in columns]
        return listed if listed[1:] else listed[0]

    def cure(groups: list[str], found: list[str]) -> dict[str, object]:
        options: dict[str, object] = {} if groups or key or said.format else {"format": "lists"}
        options |= {"group_column": spelled(groups)} if groups and not key else {}
        return options | ({"member_column": spelled(found)} if found and not members else {})

    listing = [n for n in usable if not members and n not in key and _has_lists(sample[n])]
    plain = [name for name in usable if name not in listing and not sample[name].dtype.is_nested()]
    listing.sort(key=lambda name: -_n_items(sample[name]))
    cures = {f"a group in each cell of {name!r}": cure([], [name]) for name in listing[:3]}
    if not said.named and (alike := _sharing_values(sample, plain)):
        cures[f"members in {examples(alike)}"] = cure([], alike)
    for groups, member in _pairs(sample, plain, key, members):
        if not listing or stand_together(sample, groups[:1]):
            meaning = f"a group of {member!r} for each {' and '.join(map(repr, groups))}"
            cures[meaning] = cure(groups, [member])
    return cures


def _has_lists(column: pl.Series) -> bool:
    try:
        return lists_in(column, (), POSSIBLE) is not None
    except AmbiguityError:  # of one kind or another
        return True


def _n_items(column: pl.Series) -> int:
    """How many items recur in a column of lists. The words of prose are mostly too long to."""
    lists = column if column.dtype.is_nested() else column.str.extract_all(r"[^;|,]+")
    return int(lists.explode().drop_nulls().is_duplicated().sum())


def _sharing_values(sample: pl.DataFrame, columns: list[str]) -> list[str]:
    """The columns of words whose values recur, and are largely found in one another."""
    words = [sample[name].drop_nulls() for name in columns if sample[name].dtype == pl.String]
    words = list({tuple(column): column for column in words}.values())  # a copy tells nothing
    words = [column for column in words if 2 < column.n_unique() < len(column)]
    words = [column for column in words if evidence.shape(column[0]) != evidence.NUMBER]
    values = {column.name: {*column} for column in words}
    count = Counter(value for found in values.values() for value in found)
    alike = [n for n, found in values.items() if 4 * sum(count[v] > 1 for v in found) > len(found)]
    shapes = {*map(evidence.shape, alike)}  # with V1 and V2 goes V9, though it is nearly empty
    return [name for name in columns_of(sample) if alike[1:] and evidence.shape(name) in shapes]


def _pairs(
    sample: pl.DataFrame, columns: list[str], key: list[str], members: list[str]
) -> list[tuple[list[str], str]]:
    """The likeliest key with the columns that vary within its groups, and that key with a date."""
    text = {name: as_ids(sample[name], text=True).drop_nulls() for name in columns}
    dates = [name for name in columns if mostly(text[name].head(100).str.contains(DATE))]
    measures = [name for name in columns if text[name].str.contains(r"^\d+[.,]\d+$").any()]
    measures += [name for name in columns if names.matching([name], names.WEIGHT + names.QUANTITY)]
    ids = [name for name in columns if name not in dates + measures + key + members]

    def as_key(name: str) -> tuple[bool, ...]:
        return not names.matching([name], names.GROUP), not stand_together(sample, [name])

    def as_member(name: str) -> tuple[bool, ...]:
        few, lone = text[name].n_unique() < 3, text[name].is_unique().all()
        return few, lone, not (names.is_code(name) or names.matching([name], names.MEMBERS))

    filled = [name for name in ids if 2 * len(text[name]) >= len(sample)]
    for groups in [key] if key else ([name] for name in sorted(filled, key=as_key)):
        found = [n for n in members[:1] or ids if n not in groups and varies(sample, groups, n)]
        if found := sorted(found, key=as_member)[:2]:
            days = [[*groups, day] for day in dates[:1] if not key and varies(sample, groups, day)]
            pairs = [(both, found[0]) for both in days if varies(sample, both, found[0])]
            return pairs + [(groups, member) for member in found]
    return []
