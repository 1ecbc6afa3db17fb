"""Groups from a table whose columns are known: a row for each member, or for each group."""

from collections.abc import Iterator

import polars as pl

from tfhnn.exceptions import AmbiguityError, InputError
from tfhnn.io.formats.grid import ROW, columns_of
from tfhnn.io.formats.values import decimal_mark, fault, numbers_in
from tfhnn.io.groups.kinds import with_kinds
from tfhnn.io.groups.lists import Lists
from tfhnn.io.groups.memberships import as_ids, in_one_type
from tfhnn.io.guess.columns import Columns
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing import names
from tfhnn.preprocessing.names import find_column, matching


def memberships(
    table: pl.DataFrame,
    columns: Columns,
    said: Options,
    account: Reading,
    keep: str | None,
    scope: list[str],
) -> pl.DataFrame:
    """The rows that `assemble` takes, with the column `keep` as `kept`."""
    account.layout += _described(columns) + [f"kinds in {columns.kind!r}"] * bool(columns.kind)
    weighing = _weight_columns(table, columns, said) if said.weighted else {}
    decimal = decimal_mark(table.select(*weighing), said.decimal, said.separator or ",")
    table = _without_returns(table, weighing, decimal, account)
    if columns.group_lists is not None:
        table = _exploded(table, columns.groups[0], columns.group_lists)
    groups, members = _groups(table, columns.groups, account.from_file), _members(table, columns)
    listed = members.dtype.is_nested()
    if groups.has_nulls() and columns.group_lists is None:
        _check_ungrouped(table, columns.groups[0], groups, listed)
    rows = table.select(ROW, group=groups, node=members, **({"kept": table[keep]} if keep else {}))
    rows = with_kinds(rows, table, columns.kind) if columns.kind else rows
    keys = rows.select("group", *(["kept"] if scope else []))
    rows = rows.with_columns(_weights(table, keys, members, weighing, decimal, account))
    rows = _exploded(rows, "node", Lists()) if listed else rows
    if rows["node"].dtype.is_nested():
        raise InputError(
            f"column {columns.members[0]!r} holds {members.dtype}. Give ids, or lists of ids"
        )
    return rows.with_columns(node=as_ids(rows["node"], account.from_file))


def _described(columns: Columns) -> list[str]:
    def part(noun: str, found: list[str], lists: Lists | None) -> str:
        shown = [*map(repr, found)] if len(found) < 5 else [f"{found[0]!r} to {found[-1]!r}"]
        return f"{noun} in {' + '.join(shown)}" + (f" ({lists})" if lists else "")

    members = part("members", columns.members, columns.member_lists)
    if not columns.groups:
        return [f"a row for each group, with {members}"]
    return [f"a table with {part('groups', columns.groups, columns.group_lists)} and {members}"]


def _groups(table: pl.DataFrame, key: list[str], text: bool) -> pl.Series:
    """Each row's group. It is null where any part of its key is."""
    if not key:
        return pl.int_range(table.height, eager=True)
    if nested := [name for name in key if table[name].dtype.is_nested()]:
        raise InputError(f"column {nested[0]!r} holds lists, so it must be the only group column")
    parts = pl.DataFrame([as_ids(table[name], text) for name in key])
    if len(key) == 1:
        return parts.to_series()
    whole = pl.when(pl.all_horizontal(pl.all().is_not_null())).then(pl.struct(pl.all()))
    return parts.select(whole).to_series()


def _members(table: pl.DataFrame, columns: Columns) -> pl.Series:
    lists = columns.member_lists or Lists()
    if len(columns.members) == 1:
        return lists.split(table[columns.members[0]])
    parts = pl.DataFrame(map(lists.split, in_one_type(table.select(columns.members))))
    if any(dtype.is_nested() for dtype in parts.dtypes):  # or one empty cell would empty the row
        parts = parts.with_columns(pl.col(pl.List(pl.String), pl.List(pl.Int64)).fill_null([]))
    return parts.select(pl.concat_list(pl.all()).list.drop_nulls()).to_series()


def _exploded(table: pl.DataFrame, name: str, lists: Lists) -> pl.DataFrame:
    table = table.with_columns(lists.split(table[name])).explode(name, empty_as_null=True)
    if table[name].dtype == pl.String:
        return table.with_columns(pl.col(name).str.strip_chars().replace("", None))
    return table


def _check_ungrouped(table: pl.DataFrame, name: str, groups: pl.Series, listed: bool) -> None:
    """A member with no group is an isolated node, unless the gap may mean "as above"."""
    if listed or not groups.drop_nulls().is_duplicated().any():
        gaps = table[name].is_null() & (listed | (groups.is_not_null().cum_sum() > 0))
        if why := fault(table, name, gaps, "could mean no group or the group above. Fill it in"):
            raise AmbiguityError(
                why, {"leaving such rows out": {"exclude": f"{name}="}} if listed else {}
            )


def _weight_columns(table: pl.DataFrame, columns: Columns, said: Options) -> dict[str, bool]:
    """The columns of weights, and whether each is a quantity, which always weighs members."""
    every = columns_of(table)
    free = [name for name in every if name not in columns.groups + columns.members]
    if said.weight_column is not None:
        found = [find_column(every, said.weight_column)]
    else:
        usual = names.WEIGHT, names.QUANTITY
        found = [find_column(free, None, tiers, "weight_column") for tiers in usual]
    return {name: bool(matching([name], names.QUANTITY)) for name in found if name}


def _without_returns(
    table: pl.DataFrame, weighing: dict[str, bool], decimal: str, account: Reading
) -> pl.DataFrame:
    for name in [name for name in weighing if matching([name], names.QUANTITY[1:])]:
        returned = (numbers_in(table, name, decimal) < 0).fill_null(False)
        account.left_out(table[ROW].filter(returned), f"as returns, with a negative {name!r}")
        table = table.filter(~returned) if returned.any() else table
    return table


def _weights(
    table: pl.DataFrame,
    keys: pl.DataFrame,
    members: pl.Series,
    weighing: dict[str, bool],
    decimal: str,
    account: Reading,
) -> Iterator[pl.Series]:
    """The columns `weight` and `member_weight`, if the table has them."""
    grouped, ignoring = keys["group"].is_not_null(), {"no weights": {"weighted": False}}
    for name, varies in weighing.items():
        values = numbers_in(table, name, decimal)
        if why := fault(table, name, (values < 0) | values.is_infinite(), "is no valid weight"):
            without = {"leaving such rows out": {"exclude": f"{name}<0"}}
            raise AmbiguityError(why, (without if (values < 0).any() else {}) | ignoring)
        if not varies:
            value = pl.col("value")
            low, high = keys.with_columns(value=values).select(
                low=value.min().over(keys.columns), high=value.max().over(keys.columns)
            )
            varies = bool((low != high).filter(grouped).any())
            if varies and len(weighing) > 1:
                cures = {repr(one): {"weight_column": one} for one in reversed(weighing)}
                raise AmbiguityError("two columns weigh the members", cures | ignoring)
        lacking = (values if varies else low).is_null() & grouped & members.is_not_null()
        if why := fault(table, name, lacking, "needs a weight. Fill it in"):
            raise AmbiguityError(why, ignoring)
        account.layout.append(f"{'member' if varies else 'group'} weights in {name!r}")
        if varies:
            account.left_out(table[ROW].filter(values == 0), f"with a {name!r} of 0")
        yield values.alias("member_weight" if varies else "weight")
