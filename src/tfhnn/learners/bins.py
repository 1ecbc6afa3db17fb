"""Columns as one byte a value, which is all that trees need of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

N_CUTS = 255
SAMPLE_ROWS = 20_000
TAIL = 0.5 ** np.arange(9, 13)  # further cuts near each end, where a rare class may lie
SHARES = np.concatenate([TAIL, np.linspace(0, 1, N_CUTS - 2 * len(TAIL) + 2)[1:-1], 1 - TAIL])


@dataclass(frozen=True)
class Binned:
    """``codes[column, row]`` counts the entries of ``cuts[column]`` that the value exceeds."""

    cuts: NDArray[np.float64]
    codes: NDArray[np.uint8]

    @classmethod
    def of(cls, X: NDArray[np.float32]) -> Self:
        cuts, codes = np.empty((X.shape[1], N_CUTS)), np.empty(X.T.shape, np.uint8)
        sample = np.sort(X[:: len(X) // SAMPLE_ROWS + 1].T).astype(np.float64)
        quantiles = (SHARES * sample.shape[1]).astype(int)
        for number, values in enumerate(sample):
            # Values that differ only by rounding must stay on one side.
            gaps = np.flatnonzero(np.diff(values) > 1e-6 * np.abs(values[1:]))
            if len(gaps) > N_CUTS:  # the gap that follows each quantile
                chosen = np.minimum(np.searchsorted(gaps, quantiles), len(gaps) - 1)
                gaps = gaps[np.flatnonzero(np.bincount(chosen))]
            middles = (values[gaps] + values[gaps + 1]) / 2 if len(gaps) else values[:1]
            # Few cuts are repeated to fill the range, so that no stride can pass over them.
            cuts[number] = middles[np.arange(N_CUTS) * len(middles) // N_CUTS]
            codes[number] = np.searchsorted(cuts[number], X[:, number])
        return cls(cuts, codes)

    def __getitem__(self, rows: NDArray[np.intp]) -> "Binned":
        return Binned(self.cuts, self.codes.take(rows, 1))
