"""One table of an SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from tfhnn._typing import StrPath
from tfhnn.exceptions import InputError
from tfhnn.io.formats.excel import as_typed, choose_sheet
from tfhnn.io.formats.grid import ROW

SIGNATURE = b"SQLite format 3\0"
_LISTING = "SELECT name, type FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"


def table_names(path: StrPath, data: bytes) -> list[str]:
    with _opened(path, data) as database:
        return [name for name, kind in database.execute(_LISTING) if kind == "table"]


def read_table(path: StrPath, data: bytes, name: str | None) -> tuple[str, pl.DataFrame]:
    """The name and the rows of the table or view `name`, or else of the only table."""
    with _opened(path, data) as database:
        kinds = dict(database.execute(_LISTING))
        tables = [found for found, kind in kinds.items() if kind == "table"]
        views = [found for found, kind in kinds.items() if kind == "view"]
        name = choose_sheet("table", name, tables + views, tables)
        cursor = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        titles, rows = [column[0] for column in cursor.description], cursor.fetchall()
    columns = {title: _column([row[i] for row in rows]) for i, title in enumerate(titles)}
    return name, pl.DataFrame(columns).with_row_index(ROW, 1)


@contextmanager
def _opened(path: StrPath, data: bytes) -> Iterator[sqlite3.Connection]:
    try:
        with closing(_connect(Path(path), data)) as database:
            yield database
    except sqlite3.Error as error:
        raise InputError(f"cannot read it as SQLite ({error}). Export it again") from error


def _connect(path: Path, data: bytes) -> sqlite3.Connection:
    if Path(f"{path.resolve()}-wal").exists():  # the latest rows are in that log
        return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    database = sqlite3.connect(":memory:")
    database.deserialize(data[:18] + b"\1\1" + data[20:])  # these bytes say that there is no log
    return database


def _column(values: list[Any]) -> pl.Series:
    """SQLite lets a column mix types. Such a column becomes text, to be typed as CSV is."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({int}, {float}):
        return pl.Series(values)
    if kinds != {str}:
        values = [value if value is None else _as_text(value) for value in values]
    return pl.Series(values, dtype=pl.String).str.strip_chars().replace("", None)


def _as_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(as_typed(value))
