"""Guesses about lists in cells: which columns hold them, and what separates their items."""

from collections.abc import Sequence

import polars as pl

from tfhnn.exceptions import AmbiguityError
from tfhnn.io.groups.lists import BRACKETED, Lists
from tfhnn.io.guess.evidence import MOST, mingles, mostly, spread, whole_groups
from tfhnn.preprocessing import names

MARKS = [";", "|", "\n", ",", " and "]  # in order of trust: "Smith, J.; Doe, A." is two people
SURE_MARKS = MARKS[:3]  # names seldom hold these
OWN_COLUMNS = ("group", "node")  # tfhnn writes these, with one id a cell

# How far the shape of a table speaks for lists in a column: not at all; a row could stand for
# many; nothing else would make a group.
UNLIKELY, POSSIBLE, NEEDED = range(3)


def lists_of(
    table: pl.DataFrame, scope: list[str], key: list[str], member: str, given: Sequence[str]
) -> tuple[Lists | None, Lists | None]:
    """The lists in the column of groups, and those in the column of members."""
    in_groups = None
    if len(key) == 1 and _holds(table[key[0]], given) and not _holds(table[member], given):
        return lists_as_told(table[key[0]], given), None
    if len(key) == 1 and _may_list(group := table[key[0]], given):
        in_groups = lists_in(group, given, min(POSSIBLE, prospect_of(table, key[0], [member])))
    if not _may_list(table[member], given):
        return in_groups, None
    prospect = NEEDED if given or not key else prospect_of(table, member, scope + key)
    if names.matching([member], names.MEMBER_LIST):
        prospect = max(POSSIBLE, prospect)
    return in_groups, lists_in(table[member], given, UNLIKELY if in_groups else prospect)


def lists_in(column: pl.Series, given: Sequence[str], prospect: int) -> Lists | None:
    """How a column spells its lists, if it has any.

    Three signs speak for a mark: it is in most cells, its items mingle, and names seldom hold it.
    The first two make lists anywhere. Any two do where lists are possible, and one where needed.
    """
    if column.dtype != pl.String:
        return Lists() if isinstance(column.dtype, pl.List | pl.Array) else None
    cells = spread(column).drop_nulls().unique()
    if prospect and not given and 2 * cells.str.contains(BRACKETED).sum() > len(cells):
        return Lists(bracketed=True)
    count = {mark: cells.str.contains(mark, literal=True).sum() for mark in given or MARKS}
    marks = [mark for mark in count if count[mark]]
    if not given and "," in marks and _commas_are_in_names(cells, marks, prospect):
        marks.remove(",")
    first = next(iter(marks or given), None)
    if first is None:
        return None
    common, mingled = 2 * count[first] >= len(cells), bool(mingles(cells, first))
    sure = first in (given or SURE_MARKS)
    if not ((common and mingled) or (prospect and common + mingled + sure + prospect > 2)):
        return None
    # A less trusted mark is part of the names, unless it is as frequent and its items mingle.
    rivals = [mark for mark in marks[1:] if count[mark] >= count[first]]
    chosen = tuple(given) or (first, *(m for m in rivals if _separates(m, first, cells)))
    lists = Lists(chosen).split(cells)
    inner = lists.filter(lists.list.len() > 1).list.first().str.strip_chars()
    full_stop = mostly(cells.str.ends_with(".")) and mostly(~inner.str.ends_with("."))
    return Lists(chosen, full_stop=full_stop)


def lists_unasked(column: pl.Series) -> Lists | None:
    """Where nothing speaks for lists, their items must mingle, which the parts of names do not."""
    if (found := lists_in(column, (), NEEDED)) is None or column.dtype != pl.String:
        return found
    distinct = spread(column.drop_nulls().unique(maintain_order=True))
    if found.bracketed:
        return found if distinct.str.contains(r"^(c\(|[\[{].*[\]}]$)").all() else None
    return found if mingles(distinct, found.marks[0]) else None


def lists_as_told(column: pl.Series, given: Sequence[str]) -> Lists | None:
    """Where the user says that there are lists, any mark will do, however few cells have it."""
    fallback = next((Lists((mark,)) for mark in MARKS if _holds(column, [mark])), None)
    return lists_in(column, given, NEEDED) or fallback


def _holds(column: pl.Series, marks: Sequence[str]) -> bool:
    return bool(marks) and column.dtype == pl.String and column.str.contains_any([*marks]).any()


def _may_list(column: pl.Series, given: Sequence[str]) -> bool:
    """A quick look, which spares most long tables a closer one."""
    if column.dtype != pl.String:
        return column.dtype.is_nested()
    if given:
        return True
    signs = [*MARKS, *"[{("]
    return column.name not in OWN_COLUMNS and spread(column).str.contains_any(signs).any()


def prospect_of(table: pl.DataFrame, name: str, other: list[str]) -> int:
    """Lists are to be expected in a column if each value of the `other` has a single cell of it."""
    values = whole_groups(table, other).select(*other, name).drop_nulls().unique().select(other)
    share = values.is_unique().sum() / max(1, values.n_unique())
    return (share >= MOST) + (share == 1)


def _commas_are_in_names(cells: pl.Series, marks: list[str], prospect: int) -> bool:
    """Whether commas halve the items, as in "Smith, J.". They may instead list pairs."""
    items = _items(cells, [mark for mark in marks if mark != ","])
    halved = len(items) > 1 and mostly(items.str.count_matches(",") % 2 == 1)
    return halved and not (prospect == NEEDED and marks == [","] and mingles(cells, ","))


def _separates(rival: str, first: str, cells: pl.Series) -> bool:
    verdict = mingles(_items(cells, [first]).unique(), rival)
    if verdict is None:
        why = f"{first!r} or {rival!r} could separate the lists in column {cells.name!r}"
        first, rival = (mark.replace("\n", r"\n") for mark in (first, rival))
        marks = {"both": [first, rival], "the first": first, "the second": rival}
        raise AmbiguityError(why, {which: {"list_separator": m} for which, m in marks.items()})
    return verdict


def _items(cells: pl.Series, marks: list[str]) -> pl.Series:
    return Lists((*marks, "\0")).split(cells).explode().drop_nulls().str.strip_chars()
