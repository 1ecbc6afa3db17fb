"""Choosing rows and columns of a feature matrix, wherever it is kept."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn._typing import Indices


class SomeColumns:
    """Columns of a matrix on disk, chosen as its rows are read."""

    ndim = 2

    def __init__(self, X: Any, columns: Indices) -> None:
        self.X, self.columns = X, columns
        self.dtype, self.shape = X.dtype, (X.shape[0], len(columns))
        self.chunks = getattr(X, "chunks", (1,))[0], len(columns)

    def __getitem__(self, key: Any) -> np.ndarray:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        return np.asarray(self.X[rows])[:, self.columns[columns]]


def fits_a_copy(X: Any) -> bool:
    """Whether there is room to hold it twice."""
    cells = 0 if X is None else X.nnz if sp.issparse(X) else X.shape[0] * X.shape[1]
    return cells <= thresholds.COPY_CELLS


def select(X: Any, columns: Indices | None, rows: Indices | slice = slice(None)) -> Any:
    """`rows` can be chosen only where it `fits_a_copy`."""
    if columns is None:
        return X
    if sp.issparse(X):
        return X[rows][:, columns].sorted_indices()
    if hasattr(X, "dask"):
        return X[rows][:, columns]
    return np.asarray(X)[rows].take(columns, 1) if fits_a_copy(X) else SomeColumns(X, columns)
