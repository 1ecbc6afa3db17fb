"""A workbook's sheet as CSV, so that one reader serves both."""

import csv
import re
import zipfile
from io import BytesIO, StringIO

from tfhnn.exceptions import AmbiguityError, InputError, examples

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_CELLS = 100_000_000


def sheet_as_csv(data: bytes, sheet: str | None) -> tuple[str, bytes]:
    """The name and the contents of `sheet`, or else of the only visible sheet with a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_extent(data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        wanted = visible if sheet is None else {sheet} & {*book.sheet_names}
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
    except InputError:
        raise
    except (CalamineError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot open it as a workbook ({error}). Save it as .xlsx") from error
    filled = [name for name, found in sheets.items() if found.height]
    tables = [name for name in filled if sheets[name].width > 1]  # one column beside these is notes
    sheet, text = choose_sheet("sheet", sheet, book.sheet_names, tables or filled), StringIO()
    rows = sheets[sheet].to_python(skip_empty_area=False)  # so that messages give Excel's numbers
    csv.writer(text, lineterminator="\n").writerows(map(as_typed, row) for row in rows)
    return sheet, text.getvalue().encode()


def choose_sheet(noun: str, given: str | None, names: list[str], likely: list[str]) -> str:
    """The sheet or table that was asked for, or else the only `likely` one."""
    if given is not None and given not in names:
        raise InputError(f"no {noun} is named {given!r}. Choose {examples(names, 9)}")
    if given is None and not likely:
        raise InputError("the file is empty. Check that it is the right one")
    if given is None and len(likely) > 1:
        cures = {repr(name): {"sheet": name} for name in likely[:4]}
        raise AmbiguityError(f"it has several {noun}s: {examples(likely, 9)}", cures)
    return likely[0] if given is None else given


def as_typed(value: object) -> object:
    # A workbook keeps the id 7 as 7.0.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _check_extent(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray value far away could take all memory."""
    if not zipfile.is_zipfile(BytesIO(data)):
        return
    archive = zipfile.ZipFile(BytesIO(data))
    for name in archive.namelist():
        declared = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(name).read(4096))
        if _oversized(declared):  # but that counts cells that are only formatted
            filled = rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)'
            if corner := _oversized(re.findall(filled, archive.read(name))):
                raise InputError(
                    f"a sheet reaches cell {corner}, over the limit of {MAX_CELLS:,} cells. "
                    "Delete the stray cells, or save it as CSV"
                )


def _oversized(cells: list[tuple[bytes, bytes]]) -> str | None:
    """The far corner of these columns and rows, if it is over the limit."""
    column = max((letters for letters, _ in cells), key=lambda c: (len(c), c), default=b"")
    height = max((int(digits) for _, digits in cells), default=0)
    width = sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(column)))
    return f"{column.decode()}{height}" if width * height > MAX_CELLS else None
