"""The Dask route: each slab of columns goes through all hops on one worker."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np

from tfhnn.exceptions import InputError, require
from tfhnn.propagation.local import result_dtype, run_locally
from tfhnn.propagation.polynomial import Job

SLAB_BYTES = 2**27
SLAB_MULTIPLE = 16  # a cache line of float32


def as_dask_array(X: Any) -> da.Array:
    """Features from a file as a Dask array. Workers open a .npy or Zarr by its own path."""
    if isinstance(X, np.memmap) or hasattr(X, "store"):
        stored = _Stored(X.filename if isinstance(X, np.memmap) else X.store.root, X.shape, X.dtype)
        return da.from_array(stored, chunks=("auto", -1), meta=np.empty((0, 0), X.dtype))
    if isinstance(X, np.ndarray):
        return da.from_array(X, chunks=("auto", -1))
    raise InputError("a cluster needs dense features. Give them as .npy or Zarr")


class _Stored:
    """An array on disk that travels as its path.

    A Zarr array would travel as it is, and give zeros on a worker that cannot see its folder.
    """

    def __init__(self, path: Any, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.path, self.whole = Path(path).resolve(), shape
        self.shape, self.dtype, self.ndim = (*shape, 1)[:2], dtype, 2

    def __getitem__(self, block: tuple[slice, slice]) -> np.ndarray:
        array: Any = None
        if self.path.is_dir():
            array = require("zarr", "zarr").open_array(self.path, mode="r")
        elif self.path.exists():
            array = np.load(self.path, mmap_mode="r")
        if array is None or array.shape != self.whole:
            raise InputError(f"a worker cannot see {self.path}. Put it where all have that path")
        return np.array(array[block] if array.ndim == 2 else array[block[0]][:, None])


def run_lazily(job: Job, X: da.Array) -> da.Array:
    """A lazy ``S X``, in chunks that each hold all rows."""
    dtype = result_dtype(X.dtype)
    if X.numblocks[0] > 1:
        line_bytes = SLAB_MULTIPLE * X.shape[0] * dtype.itemsize
        lines = min(max(1, SLAB_BYTES // line_bytes), 4)
        X = X.rechunk({0: -1, 1: SLAB_MULTIPLE * lines})
    # One task holds the structure, so a worker fetches it once and Dask can restore it after a
    # loss. The copy leaves this process's cached layout behind.
    # Dask already runs one task on each core.
    job = job._replace(operator=replace(job.operator), n_threads=1)
    shared = dask.delayed(_Parcel(job), traverse=False)
    return X.map_blocks(_run_slab, shared, dtype=dtype, meta=X._meta.astype(dtype))


def collected_slabs(Z: da.Array) -> Iterator[np.ndarray]:
    """Compute all slabs on the cluster, and fetch them one at a time."""
    for slab in Z.persist().blocks.ravel():
        yield slab.compute()


class _Parcel:
    """Keeps Dask from taking the job apart into a task per field."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __sizeof__(self) -> int:
        return self.job.operator.members.nbytes + 3 * self.job.operator.own.nbytes


def _run_slab(slab: np.ndarray, parcel: _Parcel) -> np.ndarray:
    return run_locally(parcel.job, slab)
