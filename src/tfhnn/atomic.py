"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfhnn.errors import InputError

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath) -> None:
    """Refuse an impossible destination, so that callers can fail before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder. Name a file instead")
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: create the folder {path.parent} first")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a pipe or a device, such as /dev/stdout, must not be replaced
        return
    target = Path(path).resolve()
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
