"""Getting a file's bytes, within the limits on size."""

import gzip
import os
import zipfile
from io import BytesIO
from pathlib import Path
from typing import TypeGuard

from tfhnn._typing import StrPath
from tfhnn.exceptions import InputError

MAX_BYTES = 4 << 30  # after unpacking
MAX_EXPANSION = 500  # how much larger than a packed file its contents may be
ALWAYS_UNPACKED = 128 << 20  # contents this small are safe however well they pack


def is_path(source: object) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike)


def suffix(path: StrPath) -> str:
    """The suffix that says what a file holds: ".csv" for "Baskets.CSV.gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: StrPath) -> bytes:
    """A file's contents, unpacked if it is gzipped."""
    _check_size(Path(path).stat().st_size, MAX_BYTES)
    data = Path(path).read_bytes()
    _check_size(len(data), MAX_BYTES)  # a pipe tells its size only now
    limit = min(MAX_BYTES, max(ALWAYS_UNPACKED, MAX_EXPANSION * len(data)))
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(limit + 1)
        _check_size(len(data), limit)
    if data.startswith(b"PK\x03\x04"):  # workbooks and .npz files are zip archives
        _check_size(sum(part.file_size for part in zipfile.ZipFile(BytesIO(data)).filelist), limit)
    return data


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        cure = "Split it" if limit == MAX_BYTES else "Unpack it yourself if you trust it"
        raise InputError(f"the contents are over the limit of {limit >> 20:,} MiB. {cure}")
