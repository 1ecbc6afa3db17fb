"""Opening a source as what its name or its first bytes declare it to be."""

import re
from io import BytesIO
from typing import Any

import polars as pl

from tfhnn._typing import Source
from tfhnn.exceptions import InputError
from tfhnn.io.formats import excel, records, sqlite
from tfhnn.io.formats.files import is_path, read_bytes, suffix
from tfhnn.io.formats.grid import ROW, STAND_IN, Grid
from tfhnn.io.formats.text import as_utf8
from tfhnn.io.groups.incidence import BANNER
from tfhnn.io.groups.lists import BRACKETED
from tfhnn.io.guess.rows import guess_separator, is_quoted
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing.tables import as_frame, is_pandas, is_table

Document = dict[str, Any]  # a JSON object

_FORMATS = {".hif": "hif", ".gmt": "gmt", ".hgr": "hmetis"}
_JSON = (".json", ".jsonl", ".ndjson")
_NO_TABLES = {
    "tagged text from Web of Science, RIS or PubMed": rb"FN .*\nVR |TY  - |PMID- ",
    "BibTeX": rb"@[A-Za-z]+\{.*,\n",
    "XML or HTML": rb"(?i)<(\?xml|!doctype|html|table)\b",
    "ARFF or Pajek": rb"(?i)(%.*\n+)*(@relation|\*vertices) ",
}


def declared_format(source: Source) -> str | None:
    return _FORMATS.get(suffix(source)) if is_path(source) else None


def open_source(source: Any, options: Options, account: Reading) -> Grid | pl.DataFrame | Document:
    """A grid for delimited text and sheets. Other sources know their own columns or keys."""
    if is_table(source):
        options.refuse("a table in memory", "separator", "sheet", "header", "skip_rows")
        indexed = is_pandas(source) and any(source.index.names)
        clashes = indexed and set(source.index.names) & set(source.columns)
        frame = as_frame(source.reset_index() if indexed and not clashes else source)
        return frame.with_row_index(ROW)
    if not is_path(source):
        raise InputError(f"expected a path or a table, not a {type(source).__name__}")
    data = read_bytes(source)
    if suffix(source) in excel.SUFFIXES or data.startswith(excel.SIGNATURES):
        options.refuse("a workbook", "separator")
        sheet, data = excel.sheet_as_csv(data, options.sheet)
        account.details.append(f"sheet {sheet!r}")
        return Grid(data, ",")
    if data.startswith(sqlite.SIGNATURE):
        options.refuse("an SQLite file", "separator", "header", "skip_rows")
        name, table = sqlite.read_table(source, data, options.sheet)
        account.details.append(f"SQLite table {name!r}")
        return table
    options.refuse("a file that is no workbook or database", "sheet")
    if suffix(source) in (".parquet", ".pq") or data[:4] == data[-4:] == b"PAR1":
        options.refuse("Parquet", "separator", "header", "skip_rows")
        return _parquet(data)
    data = as_utf8(data, options.encoding)
    sniffed = not options.separator and re.match(rb'\s*(\{\s*"|\[\s*[\[{])', data)
    if suffix(source) in _JSON or options.format == "hif" or sniffed:
        options.refuse("JSON", "separator", "header", "skip_rows")
        return records.parse(data, lines=suffix(source) in _JSON[1:])
    if not (options.separator or options.format) and data.startswith((b"[", b"{", b"(")):
        lines = pl.read_lines(data, name="members").with_row_index(ROW, 1)
        lines = lines.filter(pl.col("members") != "")
        if lines["members"].str.contains(BRACKETED).all():  # a printed list on each line
            return lines
    return _delimited(data, options, account)


def _parquet(data: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(BytesIO(data)).with_row_index(ROW, 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"cannot open it as Parquet ({error}). Export it again") from error


def _delimited(data: bytes, options: Options, account: Reading) -> Grid:
    for kind, signature in _NO_TABLES.items():
        if not options.separator and re.match(signature, data[:65_536].lstrip()):
            raise InputError(f"it is {kind}, not a table. Export it as CSV or tab-separated text")
    if data.startswith(b"```"):  # pasted from Markdown
        data = re.sub(rb"(?m)^```.*$", b"", data)
    if data.startswith(BANNER) or options.format == "hmetis":
        return Grid(data, " ")
    separator = options.separator or ("\t" if options.format == "gmt" and b"\t" in data else None)
    if hint := re.match(rb'"?sep=(.)"?(?=\n)', data):  # Excel's way of naming the separator
        data, separator = data[hint.end() :], separator or hint[1].decode()
    separator = separator or guess_separator(data)
    account.details.append(f"cells split at {separator!r}")
    if len(separator.encode()) > 1:
        data, separator = data.replace(separator.encode(), STAND_IN.encode()), STAND_IN
    return Grid(data, separator, is_quoted(data, separator))
