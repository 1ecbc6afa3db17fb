"""Compiling kernels with Numba."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile a function on its first call, and keep it on disk where a cache can be written."""
    fastmath = {"reassoc", "contract"}  # lets dot products be vectorised
    options: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(fastmath=fastmath, **options)(function)
    with suppress(RuntimeError):  # a read-only installation with no home folder
        compiled.enable_caching()
    compiled._cache = _OptionalCache(compiled._cache)
    return compiled


class _OptionalCache:
    """Numba's cache on disk, made harmless. Numba itself aborts if that is damaged or full."""

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> object:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: object) -> object:
        try:
            if found := self._cache.load_overload(*arguments):
                return found
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self._cache.flush()
        _say_compiling()
        return None

    def save_overload(self, *arguments: object) -> None:
        with suppress(Exception):
            self._cache.save_overload(*arguments)


@cache
def _say_compiling() -> None:
    logging.getLogger("tfhnn").info("Compiling for this machine. Later runs will skip the wait.")
