"""The Dask route: each slab of columns goes through all hops on one worker."""

from dataclasses import replace
from typing import Any

import dask

from tfhnn.propagation.local import result_dtype, run_locally
from tfhnn.propagation.operators import Operator
from tfhnn.propagation.polynomial import Schedule

SLAB_BYTES = 2**27
SLAB_MULTIPLE = 16  # a cache line of float32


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


class _Parcel:
    """Keeps Dask from taking a dataclass apart into a task per field."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    def __sizeof__(self) -> int:
        return self.operator.members.nbytes + 3 * self.operator.own.nbytes


def _run_slab(slab: Any, parcel: _Parcel, schedule: Schedule, memory: int | None) -> Any:
    # Dask already runs one task on each core.
    return run_locally(parcel.operator, schedule, slab, n_threads=1, memory=memory)
