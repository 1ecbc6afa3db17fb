"""Leaving out the rows that meet a condition, such as `Quantity<0` or `Invoice=C*`."""

import re
from operator import ge, gt, le, lt

import polars as pl

from tfhnn.exceptions import InputError
from tfhnn.io.formats.grid import ROW, columns_of
from tfhnn.io.formats.values import as_times, decimal_mark, numbers_in
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing.names import select

_ORDERS = {"<": lt, "<=": le, ">": gt, ">=": ge}


def without_excluded(table: pl.DataFrame, said: Options, account: Reading) -> pl.DataFrame:
    for condition in said.exclude:
        met = _meets(table, condition, said).fill_null(False)
        account.left_out(table[ROW].filter(met), f"where {condition}", warn=False)
        if not met.any():
            account.details.append(f"no row has {condition}")
        table = table.filter(~met)
    return table


def _meets(table: pl.DataFrame, condition: str, said: Options) -> pl.Series:
    parts = re.fullmatch(r"(?s)\s*(.+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", condition)
    if parts is None:
        raise InputError(
            f"{condition!r} is no condition. Write it as 'quantity<0' or 'status=void'"
        )
    name, sign, value = select(columns_of(table), parts[1])[0], parts[2], parts[3]
    if table[name].dtype.is_nested():
        raise InputError(f"column {name!r} holds lists, which cannot be compared. Name another")
    bound = pl.Series([value]).cast(pl.Float64, strict=False)[0]
    if sign not in _ORDERS:
        pattern = "".join(".*" if c == "*" else pl.escape_regex(c) for c in value)
        pattern += r"(\.0+)?" * value.isdecimal()  # as pandas writes whole numbers beside gaps
        equal = as_ids(table[name], text=True).fill_null("").str.contains(f"(?s)^{pattern}$")
        if table[name].dtype.is_numeric() and bound is not None:
            equal = (table[name] == bound).fill_null(False)
        return ~equal if sign == "!=" else equal
    if bound is not None:
        decimal = decimal_mark([table[name]], said.decimal, said.separator or ",")
        return _ORDERS[sign](numbers_in(table, name, decimal), bound)
    times, limit = as_times(table, name), None
    if re.match(r"\d{4}-", value):  # other dates could have the day or the month first
        limit = as_times(pl.DataFrame({ROW: 0, name: value}), name)
    if times is None or limit is None:
        raise InputError(f"{condition!r} must compare numbers, or dates such as 2024-01-31")
    return _ORDERS[sign](times, limit[0])
