"""Propagation on this machine's CPU, from a matrix of any kind."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from tfhnn import thresholds
from tfhnn._runtime.memory import DEFAULT_MEMORY, aligned, check_available, readable, row_blocks
from tfhnn._typing import Matrix
from tfhnn.exceptions import InputError
from tfhnn.propagation import tiles
from tfhnn.propagation.operators import Operator
from tfhnn.propagation.polynomial import Job, evaluate, make_schedule
from tfhnn.propagation.tiles import Allocator


def result_dtype(dtype: DTypeLike) -> np.dtype:
    """float32 where it holds the input exactly, and otherwise float64."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def not_finite() -> NoReturn:
    raise InputError("the features hold NaN or infinity. Fill or remove those values")


def run_locally(
    job: Job, X: Matrix, out: np.ndarray | None = None, allocate: Allocator = aligned
) -> np.ndarray:
    """``S X``, written to `out` if given, which may be X itself."""
    operator, schedule, dtype = job.operator, job.schedule, result_dtype(X.dtype)
    if out is None:
        need = X.shape[0] * X.shape[1] * dtype.itemsize
        check_available(need, "the result", "Write it to disk with out='Z.npy' (-o Z.npy)")
        out = aligned(X.shape, dtype)
    if not (isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.c_contiguous):
        X = copy_rows(X, out)  # and propagate in place, so that no third matrix is needed
    work = (len(operator.members) + len(X)) * X.shape[1] * (len(schedule) - 1)
    if work > thresholds.SCIPY_ADDITIONS:
        if not tiles.run(job, X, out, allocate):
            not_finite()
        return out
    if not all(np.isfinite(X[rows]).all() for rows in row_blocks(*X.shape)):
        not_finite()
    if work == 0:
        return copy_rows(X, out)
    spread, gather = operator.factors(dtype)
    own = operator.own.astype(dtype)[:, None]
    Z = evaluate(schedule, lambda b: spread @ (gather @ b) + own * b, X)
    out[:] = np.where(operator.own[:, None] == 1, X, Z)  # isolated nodes keep every digit
    return out


def hop(operator: Operator, X: np.ndarray) -> np.ndarray:
    """``W X``, but 0 for a node that has no co-member."""
    Z = run_locally(Job(operator, make_schedule(1, 0, 0), None, None), X)
    Z[operator.alone] = 0
    return Z


def local_slabs(job: Job, X: Matrix) -> Iterator[np.ndarray]:
    """``S X`` a slab of columns at a time. It counts towards `memory`, and is then reused."""
    dtype = result_dtype(X.dtype)
    budget = DEFAULT_MEMORY if job.memory is None else job.memory
    column = max(X.shape[0], 1) * dtype.itemsize
    if budget < 4 * column and job.memory is not None:
        raise InputError(f"propagation needs at least {readable(4 * column)}. Raise `memory`")
    width = max(1, budget // (4 * column))  # a tile has three buffers
    width = 1 << (min(width, 1024).bit_length() - 1)
    # Touching gigabytes of fresh memory for each slab would take longer than its hops.
    new_slab, new_scratch = lru_cache(1)(aligned), lru_cache(1)(aligned)
    for start in range(0, X.shape[1], width):
        if X.shape[1] - start < width:  # the last slab needs other sizes, so let go of these
            new_slab.cache_clear()
            new_scratch.cache_clear()
        columns = slice(start, min(start + width, X.shape[1]))
        slab = copy_rows(X, new_slab((X.shape[0], columns.stop - start), dtype), columns)
        room = max(budget - slab.nbytes, 3 * column)
        yield run_locally(job._replace(memory=room), slab, slab, new_scratch)
        del slab


def copy_rows(source: Matrix, target: Any, columns: slice = slice(None)) -> np.ndarray:
    """Copy a dense, sparse or chunked matrix, a block of rows at a time."""
    if sp.issparse(source):
        chosen = source if target.shape == source.shape else source[:, columns]
        return sp.csr_array(chosen, dtype=target.dtype).toarray(out=target)
    chunked = target if hasattr(target, "chunks") else source
    chunk = getattr(chunked, "chunks", (1,))[0]
    # Whole chunks at a time, or each would be decoded again for every block that cuts it.
    for block in row_blocks(-(-source.shape[0] // chunk), chunk * source.shape[1]):
        rows = slice(block.start * chunk, block.stop * chunk)
        target[rows] = source[rows, columns]
    return target
