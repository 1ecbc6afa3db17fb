"""Results on disk, as .npy or Zarr, which appear only once they are complete.

Nothing is written through a memory map. Columns scattered into a mapped file dirty every page
once for each slab, which is ten times slower, and a full disk would kill the process.
"""

import os
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir
from typing import IO, Any

import numpy as np

from tfhnn._runtime.atomic import check_writable, is_stream, replacing
from tfhnn._runtime.memory import BLOCK_CELLS, readable, row_blocks
from tfhnn._typing import StrPath
from tfhnn.exceptions import InputError, require
from tfhnn.propagation.local import copy_rows

Shape = tuple[int, int]
Fill = Callable[[IO[bytes]], None]
Destination = StrPath | IO[bytes]  # a .npy file, a .zarr folder, or an open temporary file


def write_rows(
    path: Destination, shape: Shape, dtype: np.dtype, blocks: Iterable[np.ndarray]
) -> Any:
    """Write consecutive blocks of rows, and open the result for reading."""

    def fill(file: IO[bytes]) -> None:
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)

    return _publish(path, shape, dtype, fill)


def write_slabs(
    path: Destination, shape: Shape, dtype: np.dtype, slabs: Iterable[np.ndarray]
) -> Any:
    """Write consecutive slabs of columns, and open the result for reading."""
    return _publish(path, shape, dtype, partial(_fill_by_slabs, shape, dtype, slabs))


def _fill_by_slabs(
    shape: Shape, dtype: np.dtype, slabs: Iterable[np.ndarray], file: IO[bytes]
) -> None:
    """Each block of rows first holds its slabs one after another, and is then put in order."""
    origin, blocks, cuts = file.tell(), list(row_blocks(*shape, 2**20)), [0]

    def seek(rows: slice, column: int) -> None:
        cells = rows.start * shape[1] + (rows.stop - rows.start) * column
        file.seek(origin + cells * dtype.itemsize)

    for slab in slabs:
        for rows in blocks:
            seek(rows, cuts[-1])
            file.write(np.ascontiguousarray(slab[rows], dtype).data)
        cuts.append(cuts[-1] + slab.shape[1])
        del slab  # before the next one is made
    for rows in blocks if len(cuts) > 2 else ():
        count = rows.stop - rows.start
        seek(rows, 0)
        cells = np.frombuffer(file.read(count * shape[1] * dtype.itemsize), dtype)
        parts = np.split(cells, count * np.array(cuts[1:-1]))
        seek(rows, 0)
        file.write(np.hstack([part.reshape(count, -1) for part in parts]).data)


def _publish(target: Destination, shape: Shape, dtype: np.dtype, fill: Fill) -> Any:
    if not isinstance(target, str | os.PathLike):
        _check_space(Path(gettempdir()), shape[0] * shape[1] * dtype.itemsize)
        return _mapped(target, shape, dtype, fill)
    if (path := Path(target)).suffix == ".zarr":
        return _publish_zarr(path, shape, dtype, fill)
    if path.suffix != ".npy" or is_stream(path):
        raise InputError(f"`out` must name a .npy file or a .zarr folder, not {path}")
    with replacing(path) as scratch:
        _check_space(scratch.parent, shape[0] * shape[1] * dtype.itemsize)
        _write_npy(scratch, shape, dtype, fill)
    return np.load(path, mmap_mode="r")


def _mapped(file: IO[bytes], shape: Shape, dtype: np.dtype, fill: Fill) -> np.memmap:
    """A temporary file vanishes with its last mapping. Windows could not delete a named one."""
    fill(file)
    file.flush()
    return np.memmap(file, dtype, "r", shape=shape)


def _check_space(folder: Path, need: int) -> None:
    if need > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the result needs {readable(need)} of disk, and {folder} has {readable(free)} free. "
            "Make room or write elsewhere"
        )


def _write_npy(path: Path, shape: Shape, dtype: np.dtype, fill: Fill) -> None:
    with path.open("wb+") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}
        np.lib.format.write_array_header_1_0(file, header)
        fill(file)


def _publish_zarr(path: Path, shape: Shape, dtype: np.dtype, fill: Fill) -> Any:
    zarr = require("zarr", "zarr")
    # Of folders, only an earlier Zarr array may be replaced.
    exists = any((path / marker).exists() for marker in ("zarr.json", ".zarray"))
    check_writable(path, folder=exists)
    if exists and not isinstance(zarr.open(path, mode="r"), zarr.Array):
        raise InputError(f"{path} is a Zarr group, which would be lost. Choose another name")
    path = path.resolve()  # a symbolic link stays, and leads to the new array
    _check_space(path.parent, 2 * shape[0] * shape[1] * dtype.itemsize)
    # Slabs of columns cut across Zarr's chunks, so the rows come together in a file beside it.
    with TemporaryDirectory(".partial", ".tfhnn-", path.parent) as name:
        new, old = Path(name, "new"), Path(name, "old")
        chunks = max(1, min(shape[0], BLOCK_CELLS // shape[1])), shape[1]
        array = zarr.create_array(new, shape=shape, dtype=dtype, chunks=chunks)
        with TemporaryFile(dir=path.parent) as staged:
            if shape[0]:  # an empty file cannot be mapped
                copy_rows(_mapped(staged, shape, dtype, fill), array)
        if path.exists():
            path.rename(old)
        new.rename(path)
    return zarr.open_array(path, mode="r")
