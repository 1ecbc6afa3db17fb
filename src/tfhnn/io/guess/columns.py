"""Guesses about columns: which hold the groups, the members, or the ids of nodes."""

from typing import NamedTuple

import polars as pl

from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.grid import ROW, columns_of, head_of
from tfhnn.io.groups.lists import Lists
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.evidence import is_matrix, varies, whole_groups
from tfhnn.io.guess.lists import NEEDED, lists_as_told, lists_in, lists_of
from tfhnn.io.options import Options
from tfhnn.preprocessing import names
from tfhnn.preprocessing.names import find_column, matching
from tfhnn.preprocessing.tables import locate


class Columns(NamedTuple):
    """With no `groups`, a row is a group."""

    groups: list[str]
    members: list[str]
    group_lists: Lists | None
    member_lists: Lists | None
    kind: str | None = None

    @property
    def by_row(self) -> bool:
        return len(self.members) > 1 or self.member_lists is not None


def group_columns(
    table: pl.DataFrame, said: Options, aside: list[str], scope: list[str]
) -> Columns | None:
    """The reading of a table that its names propose and its contents bear out, or None.

    The columns `aside` are no candidates. A group's id means something only within its `scope`.
    """
    kind = _kind_column(table, said, aside)
    key, members, others = _named(table, said, [*aside, kind] if kind else aside, scope)
    if not members:
        return None
    found = Columns(key, members, *_lists(table, scope, key, members, said))
    if key and not said.group_column and found.by_row:
        if not _names_rows(table, key[0], members):
            found = found._replace(groups=[], group_lists=None)
    elif key and not said.group_column:
        found = found._replace(groups=_whole_key(table, scope, key[0], others))
    if not (found.groups or found.by_row or said.format == "lists"):
        return None
    if said.kind_column is None and not said.group_column and len(found.groups) > 1:
        kind = kind or found.groups[0]
    if kind and said.kind_column is None and _describes_members(table, kind, found):
        return found
    return found._replace(kind=kind)


def _kind_column(table: pl.DataFrame, said: Options, aside: list[str]) -> str | None:
    every = columns_of(table)
    if said.kind_column is not None:
        return find_column(every, said.kind_column) if said.kind_column != "" else None
    used = {*names.select_all(every, said.member_column), *aside}
    if len(key := names.select_all(every, said.group_column)) == 1:
        used.update(key)
    free = [name for name in every if name not in used and table[name].count()]
    if len(every) < 3 and not matching(every, names.MEMBER_LIST):  # then it names the groups
        return None
    return find_column(free, None, names.KIND, "kind_column")


def _describes_members(table: pl.DataFrame, kind: str, columns: Columns) -> bool:
    """A product's kind, such as food, differs within an order and is the same in every order."""
    if columns.by_row or not columns.groups:
        return False
    rows = table.select(*dict.fromkeys([*columns.groups, *columns.members, kind]))
    within_groups = columns.group_lists is not None or varies(rows, columns.groups, kind)
    return within_groups and not varies(rows, columns.members, kind)


def likeliest_ids(table: pl.DataFrame, hg: Hypergraph | None) -> str:
    """The column `node`, or else the one that names most nodes among those that might hold ids."""
    every = columns_of(table)
    if named := matching(every, names.ID[:1]):
        return named[0]
    labels, members = matching(every, names.LABEL), matching(every, names.MEMBER)
    first = [name for name in every if name not in labels][:1] or every[:1]
    ranked = matching(every, names.ID) + (members + first if first == ["column 1"] else first)
    ranked += members + [name for name in every if names.is_code(name)]
    if hg is not None and first == ["column 1"] and every[2:] and "column 2" not in every:
        # That may be only the row numbers of R or pandas, so it must beat every other column.
        ranked = [name for name in ranked + every[:50] if name not in first + labels] + first
    ranked = [name for name in dict.fromkeys(ranked) if not table[name].dtype.is_nested()]
    if hg is None or len(ranked) < 2:
        return (ranked or first)[0]
    distinct = {name: as_ids(table[name], text=True).unique().to_list() for name in ranked}
    return max(ranked, key=lambda name: (locate(hg, distinct[name]) >= 0).sum())


def _named(
    table: pl.DataFrame, said: Options, aside: list[str], scope: list[str]
) -> tuple[list[str], list[str], list[str]]:
    """The columns of groups and of members, as given or by their usual names, and the others."""
    every, keyed = columns_of(table), said.format != "lists"
    key = names.select_all(every, said.group_column)
    members = names.select_all(every, said.member_column)
    taken = [*aside, find_column(every, said.weight_column)]
    taken += [name for name in every if matching([name], names.WEIGHT + names.QUANTITY)]

    def free() -> list[str]:
        used = {*key, *members, *taken}
        return [name for name in every if name not in used]

    if not members and (family := names.numbered(free())):
        members = [] if is_matrix(head_of(table.select(ROW, *family))) else family
    if not key and keyed:  # a column of groups is mostly filled, or else merged downwards
        empty = [n for n in free() if 2 * table[n].count() < len(table) and table[n][0] is None]
        filled = [name for name in free() if name not in empty or name == "group"]
        key = _usual(filled, names.KEY, "group_column")
    if not members:  # and, where there is a choice, one of members makes groups of several
        usual = [name for name in free() if matching([name], names.MEMBERS)]
        if len(key + free()) > 2:
            usual = [name for name in usual if _makes_groups(table, key and scope + key, name)]
        members = _usual(usual, names.MEMBERS, "member_column")
    if keyed and len(free()) == 1 and bool(key) != bool(members):
        key, members = key or free(), members or free()  # one name tells two columns apart
    return key, members, free()


def _usual(candidates: list[str], usual: names.Usual, option: str) -> list[str]:
    found = find_column(candidates, None, usual, option)
    return [] if found is None else [found]


def _makes_groups(table: pl.DataFrame, key: list[str], name: str) -> bool:
    """A customer, who is the same throughout an invoice, does not."""
    if key and (name == "node" or varies(whole_groups(table, key), key, name)):
        return True
    return lists_in(table[name], (), NEEDED) is not None


def _lists(
    table: pl.DataFrame, scope: list[str], key: list[str], members: list[str], said: Options
) -> tuple[Lists | None, Lists | None]:
    """The lists among the groups and the members. Several member columns are not guessed at."""
    if not said.lists and len(members) == 1:
        return lists_of(table, scope, key, members[0], said.list_separator)
    told = said.lists or ("members" if said.list_separator else "none")
    sides = {"groups": key, "members": members}
    found = {
        side: lists_as_told(table[columns[0]], said.list_separator)
        for side, columns in sides.items()
        if columns and told in (side, "both")
    }
    return found.get("groups"), found.get("members")


def _names_rows(table: pl.DataFrame, key: str, members: list[str]) -> bool:
    """Where a row holds a whole group, a column with gaps or with counts does not name it."""
    size = pl.sum_horizontal(pl.col(members).is_not_null()).cast(pl.String)
    counts = len(members) > 1 and (as_ids(table[key], text=True) == table.select(size)[:, 0]).all()
    return key == "group" or not (table[key].has_nulls() or counts)


def _whole_key(table: pl.DataFrame, scope: list[str], key: str, others: list[str]) -> list[str]:
    """`key`, after a column such as `group_type` if the ids start again for each of its values."""
    for name in (name for name in others if matching([names.kind_of(name) or ""], names.GROUP)):
        if table.select(*scope, name, key).n_unique() > table.select(*scope, key).n_unique():
            return [name, key]
    return [key]
