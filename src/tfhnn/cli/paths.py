"""Checking where a command would write, and keeping what it reads from pipes."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tfhnn._runtime.atomic import check_writable
from tfhnn.exceptions import InputError

_READ: tuple[str, ...] = (
    "groups",
    "labels",
    "features",
    "feature_ids",
    "saved",
    "candidates",
    "partials",
)
_READ += ("validation",)
_WRITTEN = ("output", "save", "report")


def _inputs(args: Namespace) -> list[str]:
    more = [
        *vars(args).get("more_groups", ()),
        *(path for _, path in vars(args).get("related", ())),
    ]
    return [*filter(None, map(vars(args).get, _READ)), *more]


def check_paths(args: Namespace) -> None:
    """Fail before any long work if an output cannot be written, or would replace an input."""
    if "experiments" in args:  # `reproduce` writes a folder, and looks after it
        return
    taken = {Path(path).resolve() for path in _inputs(args)}
    if "no_labels" in args:  # `update` is meant to replace its model
        taken.discard(Path(args.saved).resolve())
    for path in filter(None, map(vars(args).get, _WRITTEN)):
        if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError(
                f"cannot write a workbook, {path}. Name a .csv file, which opens as one"
            )
        check_writable(path, folder=Path(path).suffix == ".zarr")
        if Path(path).resolve() in taken and not Path(path).is_char_device():
            raise InputError(
                f"{path} is named twice, and would be overwritten. Choose another name"
            )
        taken.add(Path(path).resolve())


@dataclass(frozen=True)
class _Copy:
    """A file that goes by the name of the pipe that it came from."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


@contextmanager
def spooling_pipes(args: Namespace) -> Iterator[None]:
    """Put a copy in place of each input such as `<(...)`, which could be read only once."""
    with ExitStack() as stack:
        copies = {}
        for pipe in {path for path in _inputs(args) if Path(path).is_fifo()}:
            folder = stack.enter_context(TemporaryDirectory(prefix="tfhnn-"))
            copies[pipe] = _Copy(_spooled(Path(pipe), Path(folder)), pipe)
        vars(args).update({n: copies[path] for n in _READ if (path := vars(args).get(n)) in copies})
        if "more_groups" in args:
            args.more_groups = [copies.get(path, path) for path in args.more_groups]
        if "related" in args:
            args.related = [(name, copies.get(path, path)) for name, path in args.related]
        yield


def _spooled(pipe: Path, folder: Path) -> Path:
    with pipe.open("rb") as source:
        start = source.read(256)
        # Arrays are known by their suffixes. A .npz is a zip of .npy files.
        suffix = ".npy" * start.startswith(b"\x93NUMPY") + ".npz" * _is_npz(start)
        copy = folder / (pipe.name + suffix)
        with copy.open("wb") as target:
            target.write(start)
            shutil.copyfileobj(source, target)
    return copy


def _is_npz(start: bytes) -> bool:
    return start.startswith(b"PK") and b".npy" in start and b"tfhnn.json" not in start
