import os
from pathlib import Path

import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="file.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Write sheets of rows to an .xlsx file with another library than the one that reads it."""
    openpyxl = pytest.importorskip("openpyxl")

    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture
def published():
    """The path of a published data set under TFHNN_DATA, or a skip."""

    def find(name):
        path = Path(os.environ.get("TFHNN_DATA", "")) / name
        if "TFHNN_DATA" not in os.environ or not path.exists():
            pytest.skip(f"TFHNN_DATA has no {name}")
        return path

    return find
