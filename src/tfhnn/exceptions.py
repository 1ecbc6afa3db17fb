"""The package's exceptions, and the checks that raise them for settings and extras."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from itertools import islice
from math import inf
from numbers import Integral, Real
from types import ModuleType


class TFHNNError(Exception):
    """The base of every error that tfhnn raises on purpose."""


class InputError(TFHNNError, ValueError):
    """Data, a file or a setting cannot be used. The message gives the cause and the cure."""


class AmbiguityError(InputError):
    """Input that options would settle. `cures` gives the options for each thing it could mean.

    >>> print(AmbiguityError("it is unclear", {"tabs": {"separator": "tab"}}))
    it is unclear. For tabs, say `--separator tab` (in Python, separator='tab')
    """

    def __init__(self, why: str, cures: Mapping[str, Mapping[str, object]]) -> None:
        super().__init__(why, cures)
        self.cures = cures

    def __str__(self) -> str:
        return self.worded(python=True)

    def worded(self, *, python: bool) -> str:
        sentences = [self.args[0]]
        for meaning, options in self.cures.items():
            flags = " ".join(_as_flags(name, value) for name, value in options.items())
            keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
            sentences.append(f"For {meaning}, say `{flags}`" + f" (in Python, {keywords})" * python)
        return ". ".join(sentences)


def _as_flags(name: str, value: object) -> str:
    if isinstance(value, list):
        return " ".join(_as_flags(name, item) for item in value)
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else "--unweighted" if name == "weighted" else f"--no-{name}"
    return f"--{name}{'=' if str(value).startswith('-') else ' '}{shlex.quote(str(value))}"


class MissingExtraError(TFHNNError, ImportError):
    """An optional dependency is not installed."""


class DataWarning(UserWarning):
    """The data can be used, but something about it deserves a look."""


class RowsLeftOutWarning(DataWarning):
    """Some rows of a file or a table are not in the result."""


class FutureEstimateWarning(DataWarning):
    """A table has dates, but its summary was not judged on later rows."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {module.split('.')[0]}, which is not installed. "
            f"Install tfhnn's extra {extra!r}. In a clone, that is: pip install '.[{extra}]'"
        ) from error


def check_integer(name: str, value: object, low: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float = inf, ends: str = "[)") -> None:
    """Check that `value` lies in an interval whose `ends` are written as in mathematics."""
    closed = [bound for bound, end in zip((low, high), ends, strict=True) if end in "[]"]
    if not isinstance(value, Real) or not (low < float(value) < high or value in closed):
        interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
        raise InputError(f"{name} must be a number in {interval}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def examples(values: Iterable[object], most: int = 3) -> str:
    """The first few values, for a message."""
    shown = [repr(value)[:60] for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def printable(text: str) -> str:
    """Text with the characters that a terminal would obey spelled out, but for lines and tabs."""
    controls = r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
    return re.sub(controls, lambda found: repr(found[0])[1:-1], text)
