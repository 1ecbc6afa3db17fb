"""Groups from a table with named columns: a row for each member, or for each list of members."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from tfhnn.errors import DataWarning, InputError, examples
from tfhnn.inputs import names
from tfhnn.inputs.names import find_column, flag, matching
from tfhnn.io.grid import ROW, columns_of
from tfhnn.io.memberships import as_ids
from tfhnn.io.values import decimal_mark, numbers_in, refuse

# In order of trust: "Smith, J.; Doe, A." is two people.
LIST_SEPARATORS = [";", "|", "\n", ",", " and "]


class Extra(NamedTuple):
    """Another column to carry along with the memberships, as `kept`."""

    name: str
    divides: bool = False  # whether it splits the table into hypergraphs, each with its own ids


@dataclass(frozen=True)
class Columns:
    """What the user said about a table of groups. See `read_hypergraph`."""

    group_column: str | None = None
    member_column: str | None = None
    weight_column: str | None = None
    weighted: bool = True
    list_separator: str | None = None
    decimal: str | None = None

    @property
    def given(self) -> list[str]:
        return [name for name in (self.group_column, self.member_column) if name]

    def is_header(self, cells: list[str]) -> bool:
        """Whether a row names the columns that are needed."""
        if self.given:
            return {*map(names.spelling, self.given)} <= {*map(names.spelling, cells)}
        group, member = matching(cells, names.GROUP), matching(cells, names.MEMBER)
        return bool(matching(cells, names.MEMBER_LIST) or (group and member))

    def find(self, columns: list[str]) -> tuple[str | None, str]:
        """The group column, which a table of lists may lack, and the member column."""
        group = find_column(columns, self.group_column) if self.group_column else None
        rest = [name for name in columns if name != group]
        member = find_column(rest, self.member_column, names.MEMBERS, "member_column")
        rest = [name for name in rest if name != member]
        group = group or find_column(rest, None, names.GROUP + names.ID[1:2], "group_column")
        rest = [name for name in rest if name != group and name != self.weight_column]
        rest = [name for name in rest if not matching([name], names.WEIGHT + names.QUANTITY)]
        if len(rest) == 1 and (group is None) != (member is None):
            group, member = group or rest[0], member or rest[0]
        if member is None:
            raise _unnamed(columns)
        return group, member


def _unnamed(columns: list[str]) -> InputError:
    return InputError(
        f"cannot tell which of the columns {examples(columns, 8)} hold the groups and the members. "
        f"Name them with {flag('group_column')} and {flag('member_column')}"
    )


def memberships(
    table: pl.DataFrame, options: Columns, separator: str, text: bool, extra: Extra | None
) -> pl.DataFrame:
    """The rows that `assemble` takes."""
    columns, keep = columns_of(table), None
    if extra is not None:
        usual = matching(columns, names.HYPERGRAPH)
        keep = find_column(columns, extra.name or (usual[0] if len(usual) == 1 else None))
        if keep is None:
            raise InputError(f"name the column of hypergraphs with {flag('hypergraph_column')}")
        columns.remove(keep)
    group, member = options.find(columns)
    keys = groups = as_ids(table[group], text) if group else pl.int_range(table.height, eager=True)
    if extra and extra.divides:
        keys = table.select(pl.struct(keep, groups.alias(ROW)).rank("dense")).to_series()
    members = table[member]
    if members.dtype == pl.String:
        members = _split(members, keys, options.list_separator)
    listed = isinstance(members.dtype, pl.List | pl.Array)
    if group is None and not listed:
        raise _unnamed(columns)
    if group and groups.has_nulls():
        _check_ungrouped(table, group, listed)
    rows = table.select(ROW, group=groups, node=members, **({"kept": table[keep]} if keep else {}))
    if options.weighted:
        rest = [name for name in columns if name not in (group, member)]
        rows = rows.with_columns(_weights(table, keys, members, rest, options, separator))
    if listed:
        rows = rows.explode("node", empty_as_null=True)
        if rows["node"].dtype == pl.String:
            rows = rows.with_columns(pl.col("node").str.strip_chars().replace("", None))
    _report_gaps(rows)
    if rows["node"].dtype.is_nested():
        raise InputError(f"column {member!r} holds {members.dtype}. Give ids, or lists of ids")
    return rows.with_columns(node=as_ids(rows["node"], text))


def _report_gaps(rows: pl.DataFrame) -> None:
    for column, lacking in (("group", "group, so their nodes may be isolated"), ("node", "member")):
        if rows[column].has_nulls():
            gaps = rows.filter(pl.col(column).is_null().all().over(ROW))[ROW].unique().sort()
            if len(gaps):
                message = f"{len(gaps):,} rows name no {lacking}: row {examples(gaps)}"
                warnings.warn(message, DataWarning, stacklevel=2)


def _split(members: pl.Series, groups: pl.Series, separator: str | None) -> pl.Series:
    """A column's lists of members, or the column as it is if each cell is one member."""
    if separator is not None:
        return members.str.split(separator)
    plural = bool(matching([members.name], names.MEMBER_LIST))
    repeats = groups.head(1000).drop_nulls().is_duplicated().any()
    if not plural and (members.name == "node" or repeats or groups.is_duplicated().any()):
        return members
    if members.str.contains(r"(?s)^(\[.*\]|\{.*\})$").all():
        return _literals(members)
    for mark in LIST_SEPARATORS[:2] if repeats else LIST_SEPARATORS:
        if members.str.contains(mark, literal=True).any():
            return members.str.split(mark)
    if plural and not repeats and members.str.contains(" ").any():
        if members.str.contains(r"^[\d ]+$").all():
            return members.str.split(" ")
        raise InputError(
            f"the spaces in column {members.name!r} could separate members or be part of their "
            f"names. Say what separates them with {flag('list_separator')}"
        )
    return members.str.split("\0") if plural else members


def _literals(members: pl.Series) -> pl.Series:
    """Lists as JSON, pandas, NumPy or PostgreSQL print them."""
    item = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,\s'"][^,]*"""
    inside = members.str.slice(1).str.head(-1)
    if not inside.str.contains(r"""[,'"]""").any():
        item = r"\S+"
    lists = inside.str.extract_all(item)
    quoted = lists.explode().drop_nulls().unique()
    quoted = quoted.filter(quoted.str.contains("""^['"]"""))
    try:
        # JSON spells a character outside the basic plane as two halves.
        plain = [
            ast.literal_eval(text).encode("utf-16", "surrogatepass").decode("utf-16")
            for text in quoted
        ]
    except (SyntaxError, ValueError) as error:
        raise InputError(f"a list in column {members.name!r} is malformed: {error}") from error
    return lists.list.eval(pl.element().replace(quoted, pl.Series(plain, dtype=pl.String)))


def _check_ungrouped(table: pl.DataFrame, group: str, listed: bool) -> None:
    """A member with no group is an isolated node, unless the gap may mean "as above"."""
    groups = table[group]
    if listed or not groups.drop_nulls().is_duplicated().any():
        gaps = groups.is_null() & (listed | groups.forward_fill().is_not_null())
        refuse(table, group, gaps, "could mean no group or the group above. Fill in the group")


def _weights(
    table: pl.DataFrame,
    groups: pl.Series,
    members: pl.Series,
    columns: list[str],
    options: Columns,
    separator: str,
) -> Iterator[pl.Series]:
    """The columns `weight` and `member_weight`, if the table has them."""
    weight = find_column(columns, options.weight_column, names.WEIGHT, "weight_column")
    quantity = find_column([] if options.weight_column else columns, None, names.QUANTITY)
    if weight and matching([weight], names.QUANTITY):
        weight, quantity = None, weight
    used = [name for name in (weight, quantity) if name]
    decimal = decimal_mark((table[name] for name in used), options.decimal, separator)
    cure = "Correct it, or ignore weights with --unweighted (in Python, weighted=False)"
    for name in used:
        values = numbers_in(table, name, decimal)
        refuse(table, name, (values < 0) | values.is_infinite(), f"is no valid weight. {cure}")
        low, high = pl.DataFrame({"group": groups, "value": values}).select(
            low=pl.col("value").min().over("group"), high=pl.col("value").max().over("group")
        )
        varies = name == quantity or (low != high).filter(groups.is_not_null()).any()
        if varies and name != used[-1]:
            raise InputError(
                f"{weight!r} and {quantity!r} both weigh members. Choose one with "
                + flag("weight_column")
            )
        needed = groups.is_not_null() & members.is_not_null()
        lacking = (values if varies else high).is_null() & needed
        refuse(table, name, lacking, f"needs a weight. {cure}")
        yield values.alias("member_weight" if varies else "weight")
