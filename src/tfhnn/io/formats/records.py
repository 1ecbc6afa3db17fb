"""JSON and JSON Lines as a table."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from tfhnn.exceptions import InputError
from tfhnn.io.formats.grid import ROW

MAX_DEPTH = 32  # of objects inside a record
NO_TABLE = (
    'its JSON must be HIF, with the key "incidences", or a list with an object for each row or a '
    "list for each group. From pandas, write it with to_json(orient='records')"
)


def parse(data: bytes, lines: bool) -> pl.DataFrame | dict[str, Any]:
    """A table for a list of values or a value on each line, and a lone object as it is."""
    try:
        value = json.loads(data)
    except RecursionError:
        raise InputError("its JSON is nested too deeply. Flatten it") from None
    except ValueError as error:
        if not lines and "Extra data" not in str(error):
            raise InputError(
                f"it is not valid JSON: {error}. Correct or export it again"
            ) from error
        return _by_line(data)
    if isinstance(value, dict) and lines:
        return _table([value])
    return value if isinstance(value, dict) else _table(value)


def _by_line(data: bytes) -> pl.DataFrame:
    with suppress(pl.exceptions.PolarsError):  # Polars is quick, but takes only plain objects
        table = pl.read_ndjson(data, infer_schema_length=None)
        if "Struct" not in str(table.dtypes):
            return table.with_columns(pl.col(pl.String).replace("", None)).with_row_index(ROW, 1)
    return _table([_line(line, n) for n, line in enumerate(data.split(b"\n"), 1) if line.strip()])


def _table(values: Any) -> pl.DataFrame:
    if isinstance(values, list) and set(map(type, values)) == {list}:
        values = [{"members": members} for members in values]
    return records_table(values, [])


def _line(line: bytes, number: int) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"line {number} is not valid JSON. Correct or export it again") from error


def records_table(records: Any, first: list[str]) -> pl.DataFrame:
    """A list of JSON objects as a table, with the columns `first` in front."""
    if not isinstance(records, list) or not set(map(type, records)) <= {dict}:
        raise InputError(NO_TABLE)
    rows = [dict(flat(record)) for record in records]
    titles = dict.fromkeys([*first, *(name for record in rows for name in record)])
    columns = {name: _column([record.get(name) for record in rows]) for name in titles}
    return pl.DataFrame(columns).with_row_index(ROW, 1)


def flat(attrs: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise InputError(
            f"attributes are nested over the limit of {MAX_DEPTH} levels. Flatten them"
        )
    for name, value in attrs.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            # Authors, say, as objects: each of their fields is a list.
            keys = dict.fromkeys(key for item in value for key in item)
            fields = {key: [item.get(key) for item in value] for key in keys}
            yield from flat(fields, f"{prefix}{name}.", depth + 1)
        elif value is not None and value == value:
            yield prefix + name, value


def _column(values: list[Any]) -> pl.Series:
    """Single values become text, to be typed as a CSV file's are. Lists stay lists."""
    if list not in set(map(type, values)):
        return pl.Series(map(as_text, values), dtype=pl.String)
    values = [value if value is None or type(value) is list else [value] for value in values]
    if all(type(item) is float for value in values for item in value or ()):
        return pl.Series(values, dtype=pl.List(pl.Float64))
    lists = pl.Series([v and list(map(as_text, v)) for v in values], dtype=pl.List(pl.String))
    if all(type(item) in (int, float) for value in values for item in value or ()):
        whole = all(type(item) is int and abs(item) < 2**63 for v in values for item in v or ())
        return lists.cast(pl.List(pl.Int64 if whole else pl.Float64))
    return lists


def as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
