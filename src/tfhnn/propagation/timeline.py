"""Passing messages forward in time, with decay.

    sums[query] = sum over the earlier rows i of its group of 2^(-age[i] / half_life) * values[i]

One pass over each group's rows leaves checkpoints. A query starts from the last one that it may
see, so its cost does not grow with the history.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn._runtime.jit import kernel
from tfhnn._runtime.threads import over_ranges
from tfhnn._typing import Dense, Doubles, Indices, Keys
from tfhnn.persistence.state import stored


class Memberships(NamedTuple):
    """Rows, ascending, and the key of a group that each is in."""

    rows: Indices
    keys: Keys


@stored("groups", "keys", "offsets", "rows")
@dataclass(frozen=True)
class Groups:
    """The group with the key ``keys[g]`` holds ``rows[offsets[g]:offsets[g + 1]]``. Both ascend."""

    keys: Keys
    offsets: NDArray[np.int64]
    rows: NDArray[np.uint32]

    @classmethod
    def of(cls, memberships: Memberships) -> Self:
        pairs = pl.DataFrame({"row": memberships.rows.astype(np.uint32), "key": memberships.keys})
        rows, keys = (column.to_numpy() for column in pairs.sort("key", maintain_order=True))
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])
        return cls(keys[starts], np.r_[starts, len(keys)], rows.copy())

    def find(self, keys: Keys) -> Indices:
        """The group of each key. An unknown key gets one past the last, which is empty."""
        found = np.searchsorted(self.keys, keys)
        known = self.keys.take(found, mode="clip") == keys if len(self.keys) else False
        return np.where(known, found, len(self.keys))

    def sizes(self, groups: Indices) -> Indices:
        return self.offsets.take(groups + 1, mode="clip") - self.offsets[groups]

    def spans(self, groups: Indices, visible: Indices) -> tuple[Indices, Indices]:
        """Where in `rows` each group starts, and where its rows below `visible` stop."""
        starts, stops = self.offsets[groups], self.offsets.take(groups + 1, mode="clip")
        _bisect(self.rows, starts, stops, visible.astype(np.int64))
        return starts, stops


@stored("timeline", "groups", "half_lives", "checkpoints")
@dataclass(frozen=True)
class Timeline:
    """Groups of rows that are numbered in order of time. A half-life may be infinite."""

    groups: Groups
    half_lives: Doubles
    checkpoints: Dense

    @classmethod
    def of(cls, groups: Groups, half_lives: Doubles, times: Doubles, values: sp.csr_array) -> Self:
        shape = cls._shape(groups, half_lives, values)
        self = cls(groups, half_lives, np.zeros(shape, np.float32))
        history, offsets = self._history(times, values), groups.offsets
        count, cost = len(groups.keys), 20 * len(groups.rows)
        over_ranges(lambda a, b: _mark(offsets[a : b + 1], *history), count, cost)
        return self

    def check(self, times: Doubles, values: sp.csr_array) -> None:
        """The kernels check no bounds, and the arrays may come from a file."""
        keys, offsets, rows = self.groups.keys, self.groups.offsets, self.groups.rows
        fits = self.checkpoints.shape == self._shape(self.groups, self.half_lives, values)
        fits &= len(offsets) == len(keys) + 1 and (offsets[0], offsets[-1]) == (0, len(rows))
        fits &= rows.dtype == np.uint32 and rows.max(initial=0) < max(len(times), not len(rows))
        if not fits or len(times) != values.shape[0] or (np.diff(offsets) < 0).any():
            raise ValueError("inconsistent history")

    def sums(self, starts: Indices, stops: Indices, times: Doubles, values: sp.csr_array) -> Dense:
        """Over each span, as of its last row. The shape is (n_spans, n_half_lives, width + 1).

        The last column is the sum of the weights themselves.
        """
        out = np.empty((len(starts), *self.checkpoints.shape[1:]), np.float32)
        _sum(starts, stops, out, *self._history(times, values))
        return out

    @staticmethod
    def _shape(groups: Groups, half_lives: Doubles, values: sp.csr_array) -> tuple[int, int, int]:
        return len(groups.rows) // _stride(values) + 1, len(half_lives), values.shape[1] + 1

    def _history(self, times: Doubles, values: sp.csr_array) -> tuple:
        indptr, indices = (a.astype(np.int32, copy=False) for a in (values.indptr, values.indices))
        rows = self.groups.rows, times, indptr, indices, values.data
        return self.checkpoints, _stride(values), np.log(2) / self.half_lives, rows


def _stride(values: sp.csr_array) -> int:
    """The rows between checkpoints. Those of wide values are fewer, so they take no more room."""
    return max(16, 2 * values.shape[1])


@kernel
def _bisect(rows: Indices, starts: Indices, stops: Indices, visible: Indices) -> None:
    for i in range(len(starts)):
        stops[i] = starts[i] + np.searchsorted(rows[starts[i] : stops[i]], visible[i])


@kernel
def _advance(sums: Doubles, start: int, stop: int, rates: Doubles, history: tuple) -> None:
    """Bring `sums` from the row before `start` to the one before `stop`."""
    rows, times, indptr, indices, data = history
    now = times[rows[stop - 1]]
    for h, rate in enumerate(rates):
        if sums[h, -1] and rate:
            sums[h] *= np.exp(rate * (times[rows[start - 1]] - now))
        for row in rows[start:stop]:
            weight = np.exp(rate * (times[row] - now)) if rate else 1.0
            sums[h, -1] += weight
            for entry in range(indptr[row], indptr[row + 1]):
                sums[h, indices[entry]] += weight * data[entry]


@kernel
def _mark(offsets: Indices, marks: Dense, stride: int, rates: Doubles, history: tuple) -> None:
    """Checkpoints count from a group's start, so no other group can change their rounding."""
    sums = np.empty(marks.shape[1:])
    for group in range(len(offsets) - 1):
        sums.fill(0)
        for stop in range(offsets[group] + stride, offsets[group + 1] + 1, stride):
            _advance(sums, stop - stride, stop, rates, history)
            _copy(sums, marks[stop // stride])


@kernel
def _sum(
    starts: Indices,
    stops: Indices,
    out: Dense,
    marks: Dense,
    stride: int,
    rates: Doubles,
    history: tuple,
) -> None:
    sums = np.empty(marks.shape[1:])
    for i in range(len(starts)):
        marked = stops[i] - (stops[i] - starts[i]) % stride
        sums.fill(0)
        if marked > starts[i]:
            _copy(marks[marked // stride], sums)
        if marked < stops[i]:
            _advance(sums, marked, stops[i], rates, history)
        _copy(sums, out[i])


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Numba takes seconds to compile ``target[:] = source``."""
    for h in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[h, column] = source[h, column]
