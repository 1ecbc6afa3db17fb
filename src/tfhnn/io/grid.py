"""Text files and sheets as rows of text cells, with nothing yet assumed about a header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO, TextIOWrapper
from typing import Any, NamedTuple

import polars as pl

from tfhnn.errors import InputError, examples
from tfhnn.inputs.tables import as_frame, is_pandas, is_table
from tfhnn.io import excel
from tfhnn.io.files import as_utf8, is_path, read_bytes, suffix
from tfhnn.io.formulas import unescaped

ROW = "\0row"  # the column of row numbers, under a name that no file can use
SEPARATORS = ["\t", ";", ",", "|"]  # a tie goes to the one least likely to be inside a cell
SAMPLE_BYTES = 8192
HEAD_ROWS = 100
TITLE_ROWS = 10  # the most that may stand above a header
MAX_COLUMNS = 100_000


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]  # up to the last one that is filled

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Grid:
    """Delimited text in UTF-8. Spaces around a cell are not part of it."""

    data: bytes
    separator: str
    guessed: bool = False  # whether the separator was worked out, not given

    def rows(self, most: int | None = None) -> list[Row]:
        """The rows that are not empty."""
        # A strict reader refuses spaces after a closing quotation mark, and they are harmless.
        gap = re.compile(f'("(?:[^"]|"")*+")(?: +(?={re.escape(self.separator)}|$))?')
        lines = TextIOWrapper(BytesIO(self.data), "utf-8", newline="")
        tidy = (gap.sub(r"\1", line) if '" ' in line else line for line in lines)
        reader = csv.reader(tidy, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows: list[Row] = []
        number, usual_limit = 0, csv.field_size_limit(2**31 - 1)  # one cell may list a huge group
        try:
            for number, cells in enumerate(reader, 1):
                cells = [cell.strip() for cell in cells]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    rows.append(Row(number, cells))
                if len(rows) == most:
                    break
        except csv.Error as error:
            raise InputError(
                f"in row {number + 1}, a quotation mark is never closed, or is closed in the "
                "middle of a cell. Correct that row"
            ) from error
        finally:
            csv.field_size_limit(usual_limit)
        return rows

    @cached_property
    def head(self) -> list[Row]:
        return self.rows(HEAD_ROWS)

    def table(self, columns: list[str], start: int) -> pl.DataFrame:
        """The rows from number `start` on, with null in the empty cells."""
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"it is over the limit of {MAX_COLUMNS:,} columns. Use .npy or .npz")
        names = _distinct(columns)
        try:
            frame = pl.read_csv(
                self.data,
                has_header=False,
                separator=self.separator,
                skip_rows=start - 1,
                schema=dict.fromkeys(names, pl.String),
            ).with_row_index(ROW, start)
            regular = self.separator != " " and (b'"' not in self.data or b' "' not in self.data)
        except pl.exceptions.PolarsError:
            regular = False
        if not regular:  # Polars takes only tidy files, and names no row when it refuses one
            frame = self._table_by_row(names, start)
        cells = pl.exclude(ROW)
        frame = frame.with_columns(self._cleaned(cells))
        empty = pl.all_horizontal(cells.is_null())
        if not (keep := frame.select(~empty).to_series()).all():
            frame = frame.filter(keep)
        return frame

    def _table_by_row(self, names: list[str], start: int) -> pl.DataFrame:
        records = []
        for number, cells in self.rows():
            if number >= start and len(cells) > len(names):
                raise InputError(
                    f"row {number} has {len(cells)} cells, but the table has {len(names)} columns: "
                    f"{examples(cells, 6)}. Put quotation marks around a cell that holds "
                    f"{self.separator!r}"
                )
            if number >= start:
                records.append((number, *cells, *[None] * (len(names) - len(cells))))
        schema = {ROW: pl.UInt32} | dict.fromkeys(names, pl.String)
        return pl.DataFrame(records, schema, orient="row")

    def cells(self) -> pl.DataFrame:
        """Every filled cell in reading order, with its row, for rows of any lengths."""
        if b'"' in self.data:
            rows = pl.DataFrame(
                self.rows(), {ROW: pl.UInt32, "cell": pl.List(pl.String)}, orient="row"
            )
        else:
            lines = pl.read_lines(self.data, name="cell").to_series()
            rows = lines.str.split(self.separator).to_frame().with_row_index(ROW, 1)
        return rows.explode("cell").with_columns(self._cleaned(pl.col("cell"))).drop_nulls()

    def _cleaned(self, cells: pl.Expr) -> pl.Expr:
        cells = cells.str.strip_chars().replace("", None)
        return unescaped(cells) if b"'" in self.data else cells


def open_table(
    source: Any, separator: str | None = None, encoding: str | None = None, sheet: str | None = None
) -> Grid | pl.DataFrame:
    """A grid for text and workbooks. Other sources know their own columns, and give a table."""
    if is_table(source):
        indexed = is_pandas(source) and any(source.index.names)
        clashes = indexed and set(source.index.names) & set(source.columns)
        frame = as_frame(source.reset_index() if indexed and not clashes else source)
        return frame.with_row_index(ROW)
    if not is_path(source):
        raise InputError(f"expected a path or a table, not a {type(source).__name__}")
    data = read_bytes(source)
    if suffix(source) in (".parquet", ".pq") or data[:4] == data[-4:] == b"PAR1":
        return _parquet(data)
    if suffix(source) in excel.SUFFIXES or data.startswith(excel.SIGNATURES):
        return Grid(excel.sheet_as_csv(data, sheet), ",")
    data = as_utf8(data, encoding)
    if data.startswith(b"```"):  # pasted from Markdown
        data = re.sub(rb"(?m)^```.*$", b"", data)
    if hint := re.match(rb'"?sep=(.)"?(?=\n)', data):  # Excel's way of naming the separator
        data, separator = data[hint.end() :], separator or hint[1].decode()
    if not separator:
        return Grid(data, _find_separator(data), guessed=True)
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator.encode()) != 1 or separator in '"\n\r':
        raise InputError(f"the separator must be one character, such as ';', not {separator!r}")
    return Grid(data, separator)


def _parquet(data: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(BytesIO(data)).with_row_index(ROW, 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"cannot open it as Parquet ({error}). Export it again") from error


def _find_separator(data: bytes) -> str:
    """Where no line has any of the usual separators, cells are separated by spaces."""
    # A file may open with a long run of groups of one, which say nothing.
    telling = re.search(rb"[\t;,| ]", data)
    start = data.rfind(b"\n", 0, telling.start()) + 1 if telling else 0
    window = data[start : start + 16 * SAMPLE_BYTES]
    sample = window[: window.find(b"\n", SAMPLE_BYTES) + 1 or None]  # a cut row would look ragged
    marks = [mark for mark in SEPARATORS if mark.encode() in sample] or [" "]
    return marks[0] if len(marks) == 1 else _most_regular(marks, sample.decode(errors="ignore"))


def _most_regular(separators: list[str], text: str) -> str:
    # Importing these takes longer than reading most files.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, '"', "") for mark in separators]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(text, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _distinct(columns: list[str]) -> list[str]:
    names = [name or f"column {i}" for i, name in enumerate(columns, 1)]
    if len(set(names)) < len(names):
        twice = (name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"more than one column is named {examples(twice)}. Rename them")
    return names


def columns_of(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name != ROW]
