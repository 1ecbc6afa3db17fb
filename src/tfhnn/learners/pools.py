"""Keeping the thread pools of BLAS out of each other's way, and out of ours."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController, threadpool_limits

_lock = threading.Lock()  # the limit is process-wide, and two threads could restore it wrongly


@contextmanager
def quiet_scipy() -> Iterator[None]:
    """Run SciPy's own copy of BLAS, if it has one, on a single thread.

    Idle BLAS threads spin. Taking turns with NumPy's copy would halve the speed of both.
    """
    with _lock, _scipy_blas().limit(limits=1):
        yield


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that brings its own threads."""
    with _lock, threadpool_limits(1, "blas"):
        yield


@cache
def _scipy_blas() -> Any:
    pools = ThreadpoolController().select(user_api="blas")
    return pools.select(
        filepath=[p["filepath"] for p in pools.info() if "scipy.libs" in p["filepath"]]
    )
