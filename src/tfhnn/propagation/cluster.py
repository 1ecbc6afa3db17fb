"""The Dask route: each slab of columns goes through all hops on one worker."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import numpy as np

from tfhnn.errors import InputError
from tfhnn.propagation.local import result_dtype, run_locally
from tfhnn.propagation.operators import Operator
from tfhnn.propagation.polynomial import Schedule

SLAB_BYTES = 2**27
SLAB_MULTIPLE = 16  # a cache line of float32


def as_dask_array(X: Any) -> Any:
    """Features from a file as a Dask array. Workers open a .npy or Zarr by its own path."""
    if isinstance(X, np.memmap):
        return da.from_array(_NpyFile(X), chunks=("auto", -1), meta=np.empty((0, 0), X.dtype))
    if isinstance(X, np.ndarray) or hasattr(X, "chunks"):
        return da.from_array(X, chunks=("auto", -1))
    raise InputError("a cluster needs dense features. Give them as .npy or Zarr")


class _NpyFile:
    """A mapped array that travels as its path."""

    def __init__(self, mapped: np.memmap) -> None:
        self.path, self.shape, self.dtype, self.ndim = (
            mapped.filename,
            mapped.shape,
            mapped.dtype,
            2,
        )

    def __getitem__(self, block: Any) -> np.ndarray:
        return np.array(np.load(str(self.path), mmap_mode="r").reshape(self.shape)[block])


def run_lazily(operator: Operator, schedule: Schedule, X: Any, memory: int | None) -> Any:
    """A lazy ``S X``, in chunks that each hold all rows."""
    dtype = result_dtype(X.dtype)
    if X.numblocks[0] > 1:
        line_bytes = SLAB_MULTIPLE * X.shape[0] * dtype.itemsize
        lines = min(max(1, SLAB_BYTES // line_bytes), 4)
        X = X.rechunk({0: -1, 1: SLAB_MULTIPLE * lines})
    # One task holds the structure, so a worker fetches it once and Dask can restore it after a
    # loss. The copy leaves this process's cached layout behind.
    shared = dask.delayed(_Parcel(replace(operator)), traverse=False)
    return X.map_blocks(
        _run_slab, shared, schedule, memory, dtype=dtype, meta=X._meta.astype(dtype)
    )


def collected_slabs(Z: Any) -> Iterator[np.ndarray]:
    """Compute all slabs on the cluster, and fetch them one at a time."""
    for slab in Z.persist().blocks.ravel():
        yield slab.compute()


class _Parcel:
    """Keeps Dask from taking a dataclass apart into a task per field."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    def __sizeof__(self) -> int:
        return self.operator.members.nbytes + 3 * self.operator.own.nbytes


def _run_slab(slab: Any, parcel: _Parcel, schedule: Schedule, memory: int | None) -> Any:
    # Dask already runs one task on each core.
    return run_locally(parcel.operator, schedule, slab, n_threads=1, memory=memory)
