"""Threads that end with the call, so that forks and concurrent fits stay safe.

Numba's `parallel=True` would abort when entered from two threads, and die after a fork.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from tfhnn import thresholds

T = TypeVar("T")

_lock = threading.RLock()  # BLAS's limits are process-wide: two threads could restore them wrongly


def default_threads() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def threads_for(cost: float) -> int:
    """The threads that `cost` simple steps repay."""
    return max(1, min(int(cost // thresholds.WORK_PER_THREAD), default_threads()))


@contextmanager
def threaded_map(n_threads: int) -> Iterator[Callable[..., Iterable[Any]]]:
    with ThreadPoolExecutor(n_threads) if n_threads > 1 else nullcontext() as pool:
        yield pool.map if pool else map


def even_ranges(total: int, count: int) -> list[tuple[int, int]]:
    """`count` consecutive ranges of about equal length that cover ``range(total)``."""
    return list(pairwise(total * part // count for part in range(count + 1)))


def over_ranges(work: Callable[[int, int], T], total: int, cost: float) -> list[T]:
    """``work(start, stop)`` over ``range(total)``, on the threads that `cost` steps repay."""
    count = max(1, min(threads_for(cost), total))
    with threaded_map(count) as spread:
        return list(spread(lambda bounds: work(*bounds), even_ranges(total, count)))


def with_openmp(work: Callable[[], T]) -> T:
    """Run a library's OpenMP code on a new thread. After a fork, an old one's pool would hang."""
    with _lock, ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


@contextmanager
def quiet_scipy() -> Iterator[None]:
    """Run SciPy's own copy of BLAS, if it has one, on a single thread.

    Idle BLAS threads spin. Taking turns with NumPy's copy would halve the speed of both.
    """
    with _lock, _scipy_blas().limit(limits=1):
        yield


@cache
def _scipy_blas() -> ThreadpoolController:
    pools = ThreadpoolController().select(user_api="blas")
    paths = [pool["filepath"] for pool in pools.info()]
    return pools.select(filepath=[path for path in paths if "scipy.libs" in path])
