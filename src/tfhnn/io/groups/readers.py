"""The public readers of groups."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tfhnn._typing import Doubles, Source
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.grid import ROW
from tfhnn.io.formats.values import as_times, decimal_mark, numbers_in, refuse
from tfhnn.io.groups.kinds import by_kind, combined
from tfhnn.io.groups.layouts import Extra, Request, membership_rows
from tfhnn.io.groups.memberships import as_ids, assemble, factorise
from tfhnn.io.options import Names, Options
from tfhnn.io.reading import reading


def read_hypergraph(
    source: Source | Sequence[Source] | Mapping[str, Source],
    *,
    format: str | None = None,
    group_column: Names = None,
    member_column: Names = None,
    kind_column: str | int | None = None,
    time_column: str | None = None,
    weight_column: str | int | None = None,
    weighted: bool = True,
    list_separator: Names = None,
    lists: str | None = None,
    exclude: Names = None,
    missing: Names = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Hypergraph:
    """Read groups from a file or a table. Most need no options.

    Ids from a file are text, as typed. Nodes come in order of first appearance, or in numerical
    order if all are whole numbers. Groups keep the file's order. The logger ``tfhnn`` gets a line
    that says how the source was read.

    Parameters
    ----------
    source : path, or a pandas, Polars or Arrow table
        Delimited text, Parquet, a workbook, SQLite, JSON Lines, HIF, GMT, hMETIS, Matrix Market or
        a Cornell data set. A file may be gzipped. In a list of files, or a mapping from names to
        sources, each holds a kind of groups, and the options apply to all.
    format : str, optional
        Needed only where a file could be read in two ways. A row is a group and one member in
        "memberships", and a whole group in "lists". A line is a group in "lines", after its name
        in "named-lines", and after a count in "counted-lines". In "matrix" a row is a group and a
        column a member, and "incidence" is the reverse. Or "gmt", "hmetis" or "hif".
    group_column, member_column : str, int or a list of these, optional
        Names, or positions from 1 such as 2 or "2-5". Several group columns are one key, and the
        group's id is a tuple. Several member columns all hold members. A cell may hold a list.
    kind_column : str or int, optional
        The kind of each group. By default the column or HIF attribute ``kind``. With "", none.
    time_column : str, optional
        Gives the hypergraph its `times`, as `read_times` reads them.
    weight_column : str or int, optional
        Weighs groups if it is constant within each, and members if it varies or is named like
        ``quantity``. By default, the columns named ``weight`` and ``quantity``.
    weighted : bool, default True
        False ignores all weights.
    list_separator : str or list of str, optional
        What separates the items within a cell.
    lists : {"members", "groups", "both", "none"}, optional
        Which columns hold lists.
    exclude : str or list of str, optional
        Leave out the rows that meet any of these, such as "price<=0" or "invoice=C*".
    missing : str or list of str, optional
        Text that stands for an empty cell, such as "NA". With "", none does.
    header : bool, optional
        Whether the first row below any title names the columns.
    skip_rows : int, optional
        The number of rows above the header or the data. No other is then taken for a title.
    separator, decimal, encoding, sheet : str, optional
        What stands between cells, the decimal mark, the text encoding, and a workbook's sheet or
        a database's table.

    Raises
    ------
    InputError
        If the source is damaged or ambiguous. The message names the options that settle it.

    Examples
    --------
    >>> import polars as pl
    >>> papers = pl.DataFrame({"paper": ["p1", "p2"], "authors": ["ann; bo; cy", "bo; di"]})
    >>> read_hypergraph(papers).hyperedges
    [('ann', 'bo', 'cy'), ('bo', 'di')]
    >>> sales = pl.DataFrame({"who": ["ann"] * 3, "day": [1, 1, 2], "what": ["tea", "jam", "tea"]})
    >>> read_hypergraph(sales, group_column=["who", "day"], member_column="what").hyperedge_ids
    (('ann', 1), ('ann', 2))
    """
    options = {
        key: value for key, value in locals().items() if key not in ("source", "time_column")
    }

    def read(one: Source) -> Hypergraph:
        with reading(one) as account:
            hg = assemble(membership_rows(one, Options(**options), Request(account)))
        return hg.with_times(read_times(one, time_column, **options)) if time_column else hg

    if isinstance(source, list | tuple | Mapping):
        return combined({kind: read(one) for kind, one in by_kind(source).items()})
    return read(source)  # type: ignore[arg-type]


def read_candidates(source: Source, *, hg: Hypergraph | None = None, **options: Any) -> Hypergraph:
    """Read groups to be scored or completed, in the file's order and with no weights.

    These are often all pairs or all single nodes, so a file with no known header is one group a
    line. The nodes of `hg` tell whether a line such as ``New York`` is one member or two.
    `options` are those of `read_hypergraph`.
    """
    with reading(source) as account:
        said, known = Options(**options, weighted=False), Hypergraph([]) if hg is None else hg
        return assemble(membership_rows(source, said, Request(account, known=known)))


def read_hypergraphs(
    source: Source, *, hypergraph_column: str | None = None, **options: Any
) -> dict[Hashable, Hypergraph]:
    """Read many hypergraphs from one table, by name and in order of first appearance.

    Parameters
    ----------
    source : path or table
    hypergraph_column : str, optional
        The column that says which hypergraph a row is in. By default ``hypergraph`` or ``graph``.
    **options
        As for `read_hypergraph`.
    """
    with reading(source) as account:
        extra = Extra(hypergraph_column, divides=True)
        rows = membership_rows(source, Options(**options), Request(account, extra))
        rows = rows.with_columns(hypergraph=as_ids(rows["kept"], account.from_file))
        refuse(rows, "hypergraph", rows["hypergraph"].is_null(), "names no hypergraph. Fill it in")
        parts = rows.partition_by("hypergraph", as_dict=True)
        return {name: assemble(part) for (name,), part in parts.items()}


def read_times(source: Source, column: str = "time", **options: Any) -> Doubles:
    """Read the time of each hyperedge, in the order that `read_hypergraph` gives them.

    Numbers are kept, and dates become seconds since 1970 in UTC. A group whose rows differ gets
    the latest, which is when it was complete.

    Parameters
    ----------
    source : path or table
    column : str
        A column, or an attribute of HIF's edges. A Cornell set has a file of times instead.
    **options
        As for `read_hypergraph`.
    """
    with reading(source) as account:
        rows = membership_rows(source, Options(**options), Request(account, Extra(column)))
        rows = rows.drop_nulls("group")
        table = rows.select(ROW, pl.col("kept").alias(column))
        if (times := as_times(table, column)) is None:
            decimal = decimal_mark([table[column]], options.get("decimal"), ",")
            times = numbers_in(table, column, decimal)
        groups, codes = factorise(rows["group"])
        latest = np.full(len(groups), np.nan)
        np.fmax.at(latest, codes, times.to_numpy())
        refuse(table, column, pl.Series(~np.isfinite(latest[codes])), "gives no time. Fill it in")
        return latest
