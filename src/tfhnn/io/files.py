"""Getting a file's bytes or text, within the limits on size."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from tfhnn.errors import InputError

MAX_BYTES = 4 << 30  # after unpacking
MAX_EXPANSION = 500  # how much larger than a packed file its contents may be
ALWAYS_UNPACKED = 128 << 20  # contents this small are safe however well they pack
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]  # what spreadsheets write


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def suffix(path: Any) -> str:
    """The suffix that says what a file holds: ".csv" for "Baskets.CSV.gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(source: Any) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong while it is read."""
    name = os.fspath(source) if is_path(source) else "the table"
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: the file is damaged ({error}). Export it again") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot read {error.filename or name}: {cause}. Check the path") from None


def read_bytes(path: Any) -> bytes:
    """A file's contents, unpacked if it is gzipped."""
    _check_size(Path(path).stat().st_size, MAX_BYTES)
    data = Path(path).read_bytes()
    limit = _unpacked_limit(len(data))
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(limit + 1)
        _check_size(len(data), limit)
    if data.startswith(b"PK\x03\x04"):  # workbooks and .npz files are zip archives
        _check_size(sum(part.file_size for part in zipfile.ZipFile(BytesIO(data)).filelist), limit)
    return data


def _unpacked_limit(packed: int) -> int:
    return min(MAX_BYTES, max(ALWAYS_UNPACKED, MAX_EXPANSION * packed))


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        cure = "Split it" if limit == MAX_BYTES else "Unpack it yourself if you trust it"
        raise InputError(f"the contents are over the limit of {limit >> 20:,} MiB. {cure}")


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """Text as UTF-8 with no byte-order mark, its lines ending in a line feed alone."""
    if encoding is None and not data.isascii():  # ASCII is UTF-8 as it stands
        import chardet

        found = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    cure = "Save it as CSV in UTF-8, or name its encoding with --encoding (in Python, encoding=...)"
    try:
        data = data.decode(encoding).removeprefix("\ufeff").encode() if encoding else data
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it is not text in the encoding {encoding}. {cure}") from error
    if b"\0" in data:
        raise InputError(f"it holds a zero byte, so it is not text. {cure}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
