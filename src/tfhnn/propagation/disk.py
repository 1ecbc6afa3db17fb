"""Results on disk, as .npy or Zarr, which appear only once they are complete."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tfhnn.atomic import StrPath, check_writable, replacing
from tfhnn.errors import InputError, require
from tfhnn.memory import BLOCK_CELLS, readable
from tfhnn.propagation.local import copy_rows

Fill = Callable[[np.ndarray], Any]


def write_result(path: StrPath, shape: tuple[int, int], dtype: np.dtype, fill: Fill) -> Any:
    """Have `fill` write into a mapped file, publish it at `path`, and open it for reading."""
    path = Path(path)
    if path.suffix == ".zarr":
        return _write_zarr(path, shape, dtype, fill)
    if path.suffix != ".npy":
        raise InputError(f"`out` must name a .npy file or a .zarr folder, not {path}")
    with replacing(path) as scratch:
        _check_space(scratch.parent, shape[0] * shape[1] * dtype.itemsize)
        _fill_npy(scratch, shape, dtype, fill)
    return np.load(path, mmap_mode="r")


def _check_space(folder: Path, need: int) -> None:
    if need > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the result needs {readable(need)} of disk, and {folder} has {readable(free)} free. "
            "Make room or write elsewhere"
        )


def _fill_npy(path: Path, shape: tuple[int, int], dtype: np.dtype, fill: Fill) -> None:
    mapped = np.lib.format.open_memmap(path, "w+", dtype, shape)
    if hasattr(os, "posix_fallocate"):
        # A disk that fills under a mapping kills the process, so claim the space first.
        with path.open("rb+") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    fill(mapped)
    mapped.flush()


def _write_zarr(path: Path, shape: tuple[int, int], dtype: np.dtype, fill: Fill) -> Any:
    zarr = require("zarr", "zarr")
    if not any((path / marker).exists() for marker in ("zarr.json", ".zarray")):
        check_writable(path)  # of folders, only an earlier Zarr array may be replaced
    elif not isinstance(zarr.open(path, mode="r"), zarr.Array):
        raise InputError(f"{path} is a Zarr group, which would be lost. Choose another name")
    _check_space(path.parent, 2 * shape[0] * shape[1] * dtype.itemsize)
    # Tiles of columns cut across Zarr's chunks, so the hops run on a mapped file beside it.
    with TemporaryDirectory(".partial", ".tfhnn-", path.parent) as name:
        staged, new, old = (Path(name, part) for part in ("staged.npy", "new", "old"))
        _fill_npy(staged, shape, dtype, fill)
        chunks = max(1, min(shape[0], BLOCK_CELLS // max(shape[1], 1))), max(shape[1], 1)
        array = zarr.create_array(new, shape=shape, dtype=dtype, chunks=chunks)
        copy_rows(np.load(staged, mmap_mode="r"), array)
        if path.exists():
            path.rename(old)
        new.rename(path)
    return zarr.open_array(path, mode="r")
