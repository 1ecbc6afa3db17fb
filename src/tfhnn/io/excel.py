"""A workbook's sheet as CSV, so that one reader serves both."""

import csv
import re
import zipfile
from io import BytesIO, StringIO
from typing import Any

from tfhnn.errors import InputError, examples

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_CELLS = 100_000_000


def sheet_as_csv(data: bytes, sheet: str | None) -> bytes:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_extent(data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"no sheet is named {sheet!r}. Choose {examples(book.sheet_names, 9)}")
        wanted = book.sheet_names if sheet is None else [sheet]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        filled = {found.name: found for found in sheets if found.height}
    except InputError:
        raise
    except (CalamineError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot open it as a workbook ({error}). Save it as .xlsx") from error
    # A sheet of one column beside a table is notes.
    filled = {name: found for name, found in filled.items() if found.width > 1} or filled
    if len(filled) > 1:
        raise InputError(
            f"the workbook has several sheets: {examples(filled, 9)}. Choose one with --sheet, "
            "--labels-sheet or --features-sheet (in Python, sheet=...)"
        )
    text = StringIO()
    for found in filled.values():
        rows = found.to_python(skip_empty_area=False)  # so that messages give Excel's row numbers
        csv.writer(text, lineterminator="\n").writerows(map(_as_typed, row) for row in rows)
    return text.getvalue().encode()


def _as_typed(value: Any) -> Any:
    # A workbook keeps the id 7 as 7.0.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _check_extent(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could take all memory."""
    if not zipfile.is_zipfile(BytesIO(data)):
        return
    archive = zipfile.ZipFile(BytesIO(data))
    for name in archive.namelist():
        start = archive.open(name).read(4096).decode("latin-1")
        if corner := re.search(r'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start):
            width = sum((ord(c) - ord("@")) * 26**i for i, c in enumerate(reversed(corner[1])))
            if width * int(corner[2]) > MAX_CELLS:
                raise InputError(
                    f"a sheet reaches cell {corner[1]}{corner[2]}, over the limit of "
                    f"{MAX_CELLS:,} cells. Delete the stray cells, or save it as CSV"
                )
