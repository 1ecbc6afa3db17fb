"""When Numba is worth loading, how its kernels are compiled, and how they share threads.

Loading Numba takes longer than a small problem does, and compiling takes longer still. So every
kernel has a plain form, which serves small problems. Tests hold the two to the same answers.

Kernels release the GIL and run on Python's own threads. Numba's `parallel=True` would abort when
entered from two threads, die after a fork, and change PyTorch's thread count.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from itertools import pairwise
from typing import Any

Mapper = Callable[..., Iterable[Any]]

WORK_PER_THREAD = 2 * 10**6  # simple steps that repay starting a thread
SMALL = 5000  # nodes and memberships
SMALL_ONCE = 30_000  # the same for a command, which cannot spread the loading over many fits
PLAIN_NANOSECONDS = 4 * 10**8  # about what loading Numba takes
INTERPRETED = 100_000  # steps of a Python loop that take as long

_sparing: ContextVar[bool] = ContextVar("sparing", default=False)


class _Optional:
    """Numba's cache on disk, made harmless. Numba itself aborts if that is damaged or full."""

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return self._cache.load_overload(*arguments)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self._cache.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            self._cache.save_overload(*arguments)


class kernel:
    """A function compiled on its first call, and kept on disk where a cache can be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._steps = function, 0

    @cached_property
    def _compiled(self) -> Any:
        import numba

        options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        options["fastmath"] = {"reassoc", "contract"}  # lets dot products be vectorised
        compiled = numba.njit(**options)(self._function)
        with suppress(RuntimeError):  # a read-only installation with no home folder
            compiled.enable_caching()
            compiled._cache = _Optional(compiled._cache)
        return compiled

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._compiled._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    def when_worthwhile(self, steps: int) -> Callable[..., Any]:
        """The Python function, until its `steps` so far would have paid for loading Numba.

        Only for kernels of whole numbers, whose results cannot depend on that.
        """
        self._steps += steps
        return self if "numba" in sys.modules or self._steps > INTERPRETED else self._function


@contextmanager
def sparing(*hypergraphs: Any, limit: int = SMALL) -> Iterator[None]:
    """Prefer the plain forms within the block, if the problem is small.

    Only sizes decide, never whether Numba is loaded already, so that results repeat exactly.
    """
    size = sum(hg.n_nodes + hg.n_memberships for hg in hypergraphs)
    token = _sparing.set(_sparing.get() or size <= limit)
    try:
        yield
    finally:
        _sparing.reset(token)


def spared(nanoseconds: float) -> bool:
    """Whether a job should take the plain form, given a generous estimate of that form's time."""
    return _sparing.get() and nanoseconds <= PLAIN_NANOSECONDS


def default_threads() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    import numba

    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def threads_for(cost: float) -> int:
    """The threads that `cost` simple steps repay."""
    count = int(cost // WORK_PER_THREAD)
    return 1 if count < 2 or _sparing.get() else min(count, default_threads())


@contextmanager
def threads(count: int) -> Iterator[Mapper]:
    """A `map` that runs on `count` threads. No pool outlives the block, so forks are safe."""
    if count == 1:
        yield map
    else:
        with futures.ThreadPoolExecutor(count) as pool:
            yield pool.map


def shares(total: int, count: int) -> list[tuple[int, int]]:
    """`count` consecutive ranges of about equal length that cover ``range(total)``."""
    return list(pairwise(total * part // count for part in range(count + 1)))


def over_ranges(work: Callable[[int, int], Any], total: int, cost: float) -> None:
    """Call ``work(start, stop)`` over ``range(total)``, on the threads that `cost` steps repay."""
    count = threads_for(cost)
    with threads(count) as spread:
        list(spread(lambda share: work(*share), shares(total, count)))
