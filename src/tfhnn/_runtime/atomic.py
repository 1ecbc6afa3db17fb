"""Writing a file whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from tfhnn.exceptions import InputError


def check_writable(path: str | os.PathLike[str], *, folder: bool = False) -> None:
    """Refuse an impossible destination, so that callers can fail before long work."""
    path = Path(path)
    if path.is_dir() and not folder:
        raise InputError(f"cannot write {path}: it is a folder. Name a file instead")
    if is_stream(path):
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: create the folder {target.parent} first")
    try:
        TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another folder") from None
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only. Choose another name")
    if target.exists() and os.name == "nt":
        try:
            target.replace(target)  # Windows moves no file that is open or mapped
        except PermissionError:
            cure = "Close it, delete any array that maps it, or choose another name"
            raise InputError(f"cannot write {path}: it is in use. {cure}") from None


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open file such as /dev/stdout, and so must stay."""
    special = path.exists() and not (path.is_file() or path.is_dir())
    return special or _descriptor(path) is not None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    try:
        with (_streaming if is_stream(Path(path)) else _renaming)(Path(path)) as scratch:
            yield scratch
    except OSError as error:
        if error.filename is None or ".partial" in str(error.filename):
            error.filename, error.filename2 = os.fspath(path), None  # the name that the user knows
        raise


@contextmanager
def _renaming(path: Path) -> Iterator[Path]:
    target = path.resolve()
    scratch = target.with_name(f".tfhnn-{secrets.token_hex(6)}.partial")
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _streaming(path: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="tfhnn-") as folder:
        yield (scratch := Path(folder, "output"))
        if sys.stdout is not None:
            sys.stdout.flush()
        # Opening /dev/stdout anew would start at the top of the file that the shell appends to.
        number = _descriptor(path)
        stream = path.open("wb") if number is None else os.fdopen(os.dup(number), "wb")
        with stream, scratch.open("rb") as written:
            shutil.copyfileobj(written, stream)


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a path such as /dev/stdout or /dev/fd/3 leads to."""
    for _ in range(40):  # the system's own limit on a chain of links
        if path.name.isdigit() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
