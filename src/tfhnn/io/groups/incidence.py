"""Groups from a matrix: a table of yes and no, Matrix Market, or hMETIS' rows of numbers."""

from io import BytesIO

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._runtime.memory import check_available
from tfhnn.exceptions import AmbiguityError, InputError
from tfhnn.io.formats.grid import ROW, Grid, columns_of, starts_untitled
from tfhnn.io.formats.values import NO, YES, as_numbers, decimal_mark, refuse
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing import names

Side = tuple[pl.Series, np.ndarray]  # all ids, and the position among them of each entry

BANNER = b"%%MatrixMarket"
BYTES_PER_ID = 200


def matrix_memberships(table: pl.DataFrame, said: Options, account: Reading) -> pl.DataFrame:
    """The rows that `assemble` takes, from a row for each group or, in "incidence", each node."""
    every, text = columns_of(table), account.from_file
    distinct = [name for name in names.matching(every, names.KEY) if table[name].is_unique().all()]
    leading = every[: _names_rows(table, every)]
    key = names.select_all(every, said.group_column) or distinct[:1] or leading
    if len(key) > 1:
        raise InputError("the rows of a matrix take their names from one column. Name only that")
    rest = [name for name in every if name not in key + leading]
    marked = names.select_all(every, said.member_column) or rest
    table, marked = _without_margins(table, key, marked, account)
    if not marked or table.is_empty():
        raise InputError("it has no entries of a matrix. Check the format")
    row_ids = as_ids(table[key[0]], text) if key else pl.int_range(table.height, eager=True)
    if key:
        refuse(table, key[0], row_ids.is_null(), "should name its row. Fill it in")
    row, column, values = _entries(table, marked, said)
    by_row = said.format == "matrix"
    roles = "group and a column for each member" if by_row else "member and a column for each group"
    named = f", with the rows' names in {key[0]!r}" if key else ""
    account.layout.append(f"a matrix with a row for each {roles}{named}")
    sides = (as_ids(row_ids, text and not by_row), row), (as_ids(pl.Series(marked), text), column)
    return _declared(*(sides if by_row else sides[::-1]), values, said)


def _without_margins(
    table: pl.DataFrame, key: list[str], marked: list[str], account: Reading
) -> tuple[pl.DataFrame, list[str]]:
    """A cross table may end in a row and a column that are called totals, and add up."""

    def adds_up(name: object, cells: pl.DataFrame, by_row: bool) -> bool:
        if names.spelling(str(name)) not in ("all", "total", "grandtotal", "sum"):
            return False
        numbers = np.nan_to_num(cells.cast(pl.Float64, strict=False).to_numpy())
        numbers = numbers if by_row else numbers.T
        return len(numbers) > 2 and np.allclose(numbers[-1], numbers[:-1].sum(0))

    if key and len(table) and adds_up(table[key[0]][-1], table[marked], by_row=True):
        account.left_out(table[ROW].tail(1), "as totals")
        table = table[:-1]
    if marked and adds_up(marked[-1], table[marked], by_row=False):
        account.details.append(f"column {marked[-1]!r} left out as totals")
        marked = marked[:-1]
    return table, marked


def _names_rows(table: pl.DataFrame, every: list[str]) -> bool:
    """Whether the first column holds names: it has no title, or cannot hold entries."""
    if starts_untitled(every):
        return True
    first = as_ids(table[every[0]], text=True).drop_nulls().str.to_lowercase()
    numbers = first.cast(pl.Float64, strict=False)
    counting = len(first) > 2 and numbers.is_sorted() and numbers.is_unique().all()
    return counting or not (first.is_in(YES + NO) | numbers.is_not_null()).all()


def _entries(
    table: pl.DataFrame, marked: list[str], said: Options
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and values of the entries that are not 0."""
    cells = pl.concat([table[name].cast(pl.String) for name in marked])
    spellings = cells.drop_nulls().unique()
    lower = spellings.str.to_lowercase()
    numbers = as_numbers(spellings, decimal_mark([spellings], said.decimal, said.separator or ","))
    truths = lower.replace_strict(YES + NO, [1.0] * len(YES) + [0.0] * len(NO), default=None)
    numbers = numbers.fill_null(truths)
    if len(bad := spellings.filter(~(numbers >= 0).fill_null(False) | numbers.is_infinite())):
        name = marked[int(cells.is_in(bad.implode()).arg_true()[0]) // table.height]
        why = "is not yes, no or a count. Correct it, or name the matrix's columns, as in"
        wrong = table[name].cast(pl.String).is_in(bad.implode())
        refuse(table, name, wrong, f"{why} --member-column 3- for all from the third")
    filled = cells.is_in(spellings.filter(numbers > 0).implode()).fill_null(False).arg_true()
    column, row = np.divmod(filled.to_numpy(), max(1, table.height))
    return row, column, cells.gather(filled).replace_strict(spellings, numbers).to_numpy()


def matrix_market(data: bytes, said: Options, account: Reading) -> pl.DataFrame:
    """A row is a node and a column a group, as in an incidence matrix, unless "matrix" is said."""
    from scipy.io import mminfo, mmread

    try:
        n_rows, n_columns, n_entries = mminfo(BytesIO(data))[:3]
        if n_entries > len(data):
            raise ValueError("it has fewer entries than it declares")
        ids = _numbered(n_rows), _numbered(n_columns)
        H = sp.coo_array(mmread(BytesIO(data)))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot read it as Matrix Market ({error}). Export it again") from error
    if said.weighted and (H.dtype.kind == "c" or not (np.isfinite(H.data) & (H.data >= 0)).all()):
        why = "its entries are no weights, which are finite and not negative"
        raise AmbiguityError(why, {"memberships alone": {"weighted": False}})
    H.eliminate_zeros()
    by_row = said.format == "matrix"
    account.layout.append(f"Matrix Market, with a {'row' if by_row else 'column'} for each group")
    sides = (ids[0], H.row), (ids[1], H.col)
    return _declared(*(sides if by_row else sides[::-1]), H.data.real, said)


def hmetis(grid: Grid, said: Options, account: Reading) -> pl.DataFrame:
    """The numbers of groups and nodes, a line for each group, and perhaps one for each node."""
    lines = pl.read_lines(grid.data).to_series().str.strip_chars()
    lines = lines.filter(~lines.str.starts_with("%") & (lines != "")).str.extract_all(r"\S+")
    numbers = lines.cast(pl.List(pl.Int64), strict=False)
    top = numbers[0].to_list() if len(numbers) else []
    if numbers.explode().has_nulls() or len(top) < 2 or top[2:] not in ([], [0], [1], [10], [11]):
        raise InputError("hMETIS holds whole numbers, first those of groups and nodes. Correct it")
    n_groups, n_nodes, code = (*top, 0)[:3]
    body = numbers.slice(1, max(0, n_groups))
    members = body.list.slice(code % 10)
    flat = members.explode().drop_nulls()
    if len(numbers) != 1 + n_groups + n_nodes * (code > 9) or not flat.is_between(1, n_nodes).all():
        raise InputError(
            f"its first line declares {n_groups:,} groups and {n_nodes:,} nodes, counted from 1, "
            "and the other lines do not agree. Export it again"
        )
    account.layout.append("hMETIS" + ", less the nodes' weights" * (code > 9))
    group = np.repeat(np.arange(n_groups), members.list.len().to_numpy())
    sides = (pl.int_range(n_groups, eager=True), group), (_numbered(n_nodes), flat.to_numpy() - 1)
    rows = _declared(*sides, np.ones(len(group)), said)
    if code % 10 and said.weighted:
        rows = rows.with_columns(weight=body.list.first().cast(pl.Float64).gather(rows["group"]))
    return rows


def _numbered(count: int) -> pl.Series:
    check_available(BYTES_PER_ID * count, f"naming {count:,} nodes or groups", "Check the file")
    return pl.int_range(1, count + 1, eager=True).cast(pl.String)


def _declared(groups: Side, nodes: Side, values: np.ndarray, said: Options) -> pl.DataFrame:
    group, node = (ids.gather(positions) for ids, positions in (groups, nodes))
    entries = pl.DataFrame({"group": group, "node": node})
    if said.weighted and (values != 1).any():
        entries = entries.with_columns(member_weight=values.astype(np.float64))
    declared = groups[0].to_frame("group"), nodes[0].to_frame("node")
    return pl.concat([*declared, entries], how="diagonal").with_row_index(ROW)
