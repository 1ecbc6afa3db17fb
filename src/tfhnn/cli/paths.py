"""Checking where a command would write."""

from argparse import Namespace
from pathlib import Path

from tfhnn.atomic import check_writable
from tfhnn.errors import InputError

_READ = ("groups", "labels", "features", "feature_ids", "saved", "candidates", "partials")
_WRITTEN = ("output", "save", "report")


def check_paths(args: Namespace) -> None:
    """Fail before any long work if an output cannot be written, or would replace an input."""
    if "experiments" in args:  # `reproduce` writes a folder, and looks after it
        return
    taken = {Path(path).resolve() for name in _READ if (path := vars(args).get(name))}
    for path in filter(None, map(vars(args).get, _WRITTEN)):
        if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError(
                f"cannot write a workbook, {path}. Name a .csv file, which opens as one"
            )
        if Path(path).suffix != ".zarr":
            check_writable(path)
        if Path(path).resolve() in taken and not Path(path).is_char_device():
            raise InputError(
                f"{path} is named twice, and would be overwritten. Choose another name"
            )
        taken.add(Path(path).resolve())
