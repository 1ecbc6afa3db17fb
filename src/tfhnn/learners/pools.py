"""Keeping other libraries' thread pools from getting in each other's way."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()  # the limit is process-wide, and two threads could restore it wrongly


@contextmanager
def quiet_scipy() -> Iterator[None]:
    """Run SciPy's own copy of BLAS, if it has one, on a single thread.

    Idle BLAS threads spin. Taking turns with NumPy's copy would halve the speed of both.
    """
    with _lock, _scipy_blas().limit(limits=1):
        yield


def openmp_threads(count: int | None) -> AbstractContextManager[Any]:
    """Limit OpenMP in this thread. Call it only once scikit-learn is loaded."""
    return _openmp().limit(limits=count)


@cache
def _scipy_blas() -> Any:
    pools = ThreadpoolController().select(user_api="blas")
    return pools.select(
        filepath=[p["filepath"] for p in pools.info() if "scipy.libs" in p["filepath"]]
    )


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
