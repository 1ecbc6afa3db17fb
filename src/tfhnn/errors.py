"""The package's exceptions, and the checks that raise them for settings and extras."""

from collections.abc import Collection, Iterable
from importlib import import_module
from itertools import islice
from math import inf
from numbers import Integral, Real
from types import ModuleType
from typing import Any


class TFHNNError(Exception):
    """The base of every error that tfhnn raises on purpose."""


class InputError(TFHNNError, ValueError):
    """Data, a file or a setting cannot be used. The message gives the cause and the cure."""


class MissingExtraError(TFHNNError, ImportError):
    """An optional dependency is not installed."""


class DataWarning(UserWarning):
    """The data can be used, but something about it deserves a look."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {module.split('.')[0]}, which is not installed. "
            f"Install tfhnn's extra {extra!r}. In a clone, that is: pip install '.[{extra}]'"
        ) from error


def check_integer(name: str, value: Any, low: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}")


def check_number(name: str, value: Any, low: float, high: float = inf, ends: str = "[)") -> None:
    """Check that `value` lies in an interval whose `ends` are written as in mathematics."""
    closed = [bound for bound, end in zip((low, high), ends, strict=True) if end in "[]"]
    if not isinstance(value, Real) or not (low < float(value) < high or value in closed):
        interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
        raise InputError(f"{name} must be a number in {interval}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def examples(values: Iterable[Any], most: int = 3) -> str:
    """The first few values, for a message."""
    shown = [repr(value)[:60] for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
