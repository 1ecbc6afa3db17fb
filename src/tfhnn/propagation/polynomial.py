"""S as a polynomial in W, written as the steps of one recurrence that every route follows.

With ``b = 0`` at the start, each row ``(hop, same, back, source)`` of a schedule sets

    b, previous = hop * W b + same * b + back * previous + source * X, b

and the last ``b`` is ``S X``. The first row has only a source, so it costs no product with ``W``.
"""

from collections.abc import Callable
from functools import lru_cache
from math import ceil, inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np

from tfhnn._typing import Doubles
from tfhnn.exceptions import InputError, check_integer, check_number
from tfhnn.propagation.operators import Operator

Schedule = Doubles

MAX_STEPS = 100_000


class Job(NamedTuple):
    """One propagation, and the limits on its threads and on its scratch space in bytes."""

    operator: Operator
    schedule: Schedule
    n_threads: int | None
    memory: int | None


def make_schedule(n_hops: float, alpha: float, tolerance: float, bounded: bool = True) -> Schedule:
    """The shortest schedule for Eq. (6). A tolerance needs eigenvalues `bounded` by [0, 1]."""
    if n_hops != inf:
        check_integer("n_hops", n_hops, 0)
    check_number("alpha", alpha, 0, 1, "[]")
    check_number("tolerance", tolerance, 0, 1)
    if n_hops == inf and not (alpha > 0 and tolerance > 0 and bounded):
        raise InputError(
            "n_hops=inf needs alpha > 0, tolerance > 0 and an operator other than unigcnii"
        )
    return _schedule(n_hops, float(alpha), float(tolerance) if bounded else 0.0)


@lru_cache(maxsize=256)
def _schedule(n_hops: float, alpha: float, tolerance: float) -> Schedule:
    if alpha == 1 or n_hops == 0:
        return _horner(0, alpha)
    degree = _degree_bound(n_hops, alpha, tolerance) if tolerance > 0 else n_hops
    if degree > MAX_STEPS:
        raise InputError(
            f"these settings need over {MAX_STEPS:,} passes. Lower n_hops or raise alpha"
        )
    if tolerance > 0 and n_hops > 4:
        series = _chebyshev_series(n_hops, alpha, ceil(degree))
        tail = np.cumsum(np.abs(series[::-1]))[::-1]  # bounds the error of a cut before each term
        series = series[: max(2, np.count_nonzero(tail > tolerance))]
        if len(series) - 1 < n_hops:
            return _clenshaw(series)
    return _horner(int(n_hops), alpha)


def _horner(n_hops: int, alpha: float) -> Schedule:
    return np.array([(0, 0, 0, 1)] + [(1 - alpha, 0, 0, alpha)] * n_hops, np.float64)


def _degree_bound(n_hops: float, alpha: float, tolerance: float) -> float:
    """A degree past which the Chebyshev terms are far below the tolerance."""
    digits = log(1000 / tolerance)
    by_alpha = digits / sqrt(alpha) if alpha > 0 else inf
    return min(n_hops, sqrt(n_hops * digits), by_alpha)


def _chebyshev_series(n_hops: float, alpha: float, degree: int) -> Doubles:
    """The coefficients of S in the Chebyshev polynomials of 2 W - I, by interpolation."""
    decayed = (1 - alpha) * (1 + np.cos(np.linspace(0, np.pi, degree + 1))) / 2
    values = decayed**n_hops
    if alpha > 0:
        values = values + alpha * (1 - values) / np.maximum(1 - decayed, alpha)
    series = np.fft.rfft(np.concatenate([values, values[-2:0:-1]])).real / degree
    series[[0, -1]] /= 2
    return series


def _clenshaw(series: Doubles) -> Schedule:
    rows = [(4, -2, -1, term) for term in series[-2:0:-1]]
    return np.array([(0, 0, 0, series[-1]), *rows, (2, -1, -1, series[0])], np.float64)


def evaluate(schedule: Schedule, apply: Callable[[Any], Any], X: Any) -> Any:
    """Follow a schedule with plain array arithmetic, where ``apply(b)`` is a new ``W b``."""
    current, previous = float(schedule[0, 3]) * X, None
    for hop, *factors in schedule[1:].tolist():
        following = apply(current)
        following *= hop
        for factor, term in zip(factors, (current, previous, X), strict=True):
            if factor and term is not None:
                following += factor * term
        current, previous = following, current
    return current
