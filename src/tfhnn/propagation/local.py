"""Propagation on this machine's CPU, from any matrix into an array in memory or on disk."""

from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.errors import InputError
from tfhnn.memory import check_available, row_blocks
from tfhnn.propagation.operators import Operator
from tfhnn.propagation.polynomial import Schedule, evaluate

TINY = 200_000  # additions that SciPy finishes sooner than the kernel's set-up


def result_dtype(dtype: Any) -> np.dtype:
    """float32 where it holds the input exactly, and otherwise float64."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def not_finite() -> NoReturn:
    raise InputError("the features hold NaN or infinity. Fill or remove those values")


def run_locally(
    operator: Operator,
    schedule: Schedule,
    X: Any,
    out: NDArray[Any] | None = None,
    n_threads: int | None = None,
    memory: int | None = None,
) -> NDArray[Any]:
    """``S X``, written to `out` if given, which may be X itself."""
    dtype = result_dtype(X.dtype)
    if out is None:
        need = X.shape[0] * X.shape[1] * dtype.itemsize
        check_available(need, "the result", "Write it to disk with out='Z.npy' (-o Z.npy)")
        out = np.empty(X.shape, dtype)
    if not (isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.c_contiguous):
        X = copy_rows(X, out)  # and propagate in place, so that no third matrix is needed
    work = (len(operator.members) + len(X)) * X.shape[1] * (len(schedule) - 1)
    if work > TINY:
        from tfhnn.propagation import tiles  # importing Numba takes longer than a tiny job

        if not tiles.run(operator, schedule, X, out, n_threads, memory):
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


def copy_rows(source: Any, target: Any) -> Any:
    """Copy a dense, sparse or chunked matrix, a block of rows at a time."""
    if sp.issparse(source):
        return sp.csr_array(source, dtype=target.dtype).toarray(out=target)
    chunked = target if hasattr(target, "chunks") else source
    chunk = getattr(chunked, "chunks", (1,))[0]
    # Whole chunks at a time, or each would be decoded again for every block that cuts it.
    for block in row_blocks(-(-source.shape[0] // chunk), chunk * source.shape[1]):
        rows = slice(block.start * chunk, block.stop * chunk)
        target[rows] = source[rows]
    return target
