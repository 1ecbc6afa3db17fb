"""How every Numba kernel is compiled and spread over threads.

Kernels release the GIL and run on Python's own threads. Numba's `parallel=True` would abort when
entered from two threads, die after a fork, and change PyTorch's thread count.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numba

Mapper = Callable[..., Iterable[Any]]

WORK_PER_THREAD = 2 * 10**6  # simple steps that repay starting a thread


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on the first call, and keep the result on disk where a cache can be written."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options["fastmath"] = {"reassoc", "contract"}  # lets dot products be vectorised
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only installation with no home folder
        return numba.njit(**options)(function)


def default_threads() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@contextmanager
def threads(count: int) -> Iterator[Mapper]:
    """A `map` that runs on `count` threads. No pool outlives the block, so forks are safe."""
    if count == 1:
        yield map
    else:
        with ThreadPoolExecutor(count) as pool:
            yield pool.map


def shares(total: int, count: int) -> list[tuple[int, int]]:
    """`count` consecutive ranges of about equal length that cover ``range(total)``."""
    return list(pairwise(total * part // count for part in range(count + 1)))


def over_ranges(work: Callable[[int, int], Any], total: int, cost: float) -> None:
    """Call ``work(start, stop)`` over ``range(total)``, on the threads that `cost` steps repay."""
    count = int(max(1, min(default_threads(), cost // WORK_PER_THREAD)))
    with threads(count) as spread:
        list(spread(lambda share: work(*share), shares(total, count)))
