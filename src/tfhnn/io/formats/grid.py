"""Text files and sheets as rows of text cells, with nothing yet assumed about a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from typing import Any, NamedTuple

import polars as pl

from tfhnn.exceptions import InputError, examples
from tfhnn.io.formats.excel import as_typed
from tfhnn.io.formats.formulas import unescaped

ROW = "\0row"  # the column of row numbers, under a name that no file can use
STAND_IN = "\x1f"  # for a separator of several bytes, which neither Polars nor `csv` takes
HEAD_ROWS = 1000
HEAD_CELLS = 50_000
MAX_COLUMNS = 100_000


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]  # up to the last one that is filled

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Grid:
    """Delimited text in UTF-8. Spaces around a cell are not part of it."""

    data: bytes
    separator: str
    quoted: bool = True  # False where quotation marks are only text

    def rows(self, skip: int = 0) -> Iterator[Row]:
        """The rows that are not empty, after the one numbered `skip`."""
        # A strict reader refuses spaces after a closing quotation mark, and they are harmless.
        gap = re.compile(f'("(?:[^"]|"")*+")(?: +(?={re.escape(self.separator)}|$))?')
        lines = TextIOWrapper(BytesIO(self.data), "utf-8", newline="")
        reader = csv.reader(
            (gap.sub(r"\1", line) if self.quoted and '" ' in line else line for line in lines),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        number, usual_limit = 0, csv.field_size_limit(2**31 - 1)  # one cell may list a huge group
        try:
            for number, cells in enumerate(reader, 1):
                cells = _trimmed([cell.strip() for cell in cells])
                if cells and number > skip:
                    yield Row(number, cells)
        except csv.Error as error:
            raise InputError(
                f"in row {number + 1}, a quotation mark is never closed, or is closed in the "
                "middle of a cell. Correct that row"
            ) from error
        finally:
            csv.field_size_limit(usual_limit)

    def head(self, skip: int = 0) -> list[Row]:
        """The first rows after the one numbered `skip`: enough to tell the layout from."""
        rows, n_cells = [], 0
        for row in self.rows(skip):
            rows.append(row)
            n_cells += min(len(row.cells), HEAD_CELLS // 20)
            if len(rows) == HEAD_ROWS or n_cells >= HEAD_CELLS:
                break
        return rows

    def table(self, columns: list[str], start: int) -> pl.DataFrame:
        """The rows from number `start` on, with null in the empty cells."""
        names = _distinct(columns)
        try:
            frame = pl.read_csv(
                self.data,
                has_header=False,
                separator=self.separator,
                quote_char='"' if self.quoted else None,
                skip_rows=start - 1,
                schema=dict.fromkeys(names, pl.String),
            ).with_row_index(ROW, start)
            regular = self.separator != " " and not self._opens_quotes_late(frame)
        except pl.exceptions.PolarsError:
            regular = False
        if not regular:  # Polars takes only tidy files, and names no row when it refuses one
            frame = self._table_by_row(names, start, may_widen=not any(columns))
        frame = self._cleaned(frame)
        if all(frame.null_count().row(0)[1:]):
            frame = frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
        return frame

    def _table_by_row(self, names: list[str], start: int, may_widen: bool) -> pl.DataFrame:
        rows = list(self.rows(start - 1))
        if may_widen:
            names = _distinct([""] * max([len(names), *(len(row.cells) for row in rows)]))
        for number, cells in rows:
            if len(cells) > len(names):
                raise InputError(
                    f"row {number} has {len(cells)} cells, but the table has {len(names)} columns: "
                    f"{examples(cells, 6)}. Put quotation marks around a cell that holds "
                    f"{self.separator!r}"
                )
        records = [(number, *cells, *[None] * (len(names) - len(cells))) for number, cells in rows]
        schema = {ROW: pl.UInt32} | dict.fromkeys(names, pl.String)
        return pl.DataFrame(records, schema, orient="row")

    def cells(self, start: int) -> pl.DataFrame:
        """Every cell from row `start` on, in reading order, for rows of any lengths."""
        if self._has_quotes:
            schema: dict[str, Any] = {ROW: pl.UInt32, "cell": pl.List(pl.String)}
            rows = pl.DataFrame(list(self.rows(start - 1)), schema, orient="row")
        else:
            lines = pl.read_lines(self.data, name="cell").to_series().slice(start - 1)
            rows = lines.str.split(self.separator).to_frame().with_row_index(ROW, start)
        cells = self._cleaned(rows.explode("cell"))
        return cells.drop_nulls() if self.separator == " " else cells  # spaces may be doubled

    @property
    def _has_quotes(self) -> bool:
        return self.quoted and b'"' in self.data

    def _opens_quotes_late(self, frame: pl.DataFrame) -> bool:
        """Polars takes a quotation mark after a space for text."""
        late = pl.exclude(ROW).str.contains('^ +"').any()
        return self._has_quotes and b' "' in self.data and any(frame.select(late).row(0))

    def _cleaned(self, frame: pl.DataFrame) -> pl.DataFrame:
        # Finding that there is nothing to strip is far quicker than stripping.
        cells, signs = pl.exclude(ROW), {*'\t\v\f"'} - {self.separator}
        padded = not self.data.isascii() or any(sign.encode() in self.data for sign in signs)
        if not padded and b" " in self.data:
            spaced = cells.str.starts_with(" ") | cells.str.ends_with(" ")
            padded = any(frame.select(spaced.any()).row(0))
        cells = (cells.str.strip_chars() if padded else cells).replace("", None)
        return frame.with_columns(unescaped(cells) if b"'" in self.data else cells)


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _distinct(columns: list[str]) -> list[str]:
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"it is over the limit of {MAX_COLUMNS:,} columns. Use .npy or .npz")
    names = [name or f"column {i}" for i, name in enumerate(columns, 1)]
    if len(set(names)) < len(names):
        twice = (name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"more than one column is named {examples(twice)}. Rename them")
    return names


def columns_of(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name != ROW]


def starts_untitled(columns: list[str]) -> bool:
    """Whether a header leaves its first column untitled, as R and pandas save row names."""
    return columns[0] == "column 1" and "column 2" not in columns


def head_of(table: pl.DataFrame) -> list[Row]:
    """A table's first rows as text, as `Grid.head` gives them."""
    rows = []
    for number, *values in table.head(min(HEAD_ROWS, 20 + HEAD_CELLS // table.width)).rows():
        texts = ["" if v is None or v != v else str(as_typed(v)) for v in values]
        cells = _trimmed(texts)
        rows += [Row(number, cells)] if cells else []
    return rows
