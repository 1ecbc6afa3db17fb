"""Reading a feature matrix by rows, whether it is dense, sparse, on disk or on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph
from tfhnn.memory import BLOCK_CELLS, row_blocks
from tfhnn.propagation import propagate
from tfhnn.propagation.api import is_a
from tfhnn.propagation.local import not_finite

Dense = NDArray[np.float32]

IN_MEMORY_CELLS = 2**28  # a propagated matrix larger than this goes to a temporary file


def is_distributed(X: Any) -> bool:
    return is_a(X, "dask.array", "Array")


def take(X: Any, rows: Any, dtype: Any = np.float32) -> NDArray[Any]:
    """Some rows, as a dense array."""
    if sp.issparse(X):
        return X[rows].astype(dtype).toarray()
    block = np.asarray(X[rows], dtype)
    if hasattr(X, "chunks") and not np.isfinite(block).all():  # no earlier check reads these
        not_finite()
    return block


def map_rows(function: Callable[[Any], Dense], X: Any, width: int, scratch: int = 0) -> Dense:
    """`function` over blocks of rows. A Dask array's blocks are done by the workers.

    It gives `width` numbers a row, and needs room for `scratch` a row meanwhile.
    """
    per_row = max(X.nnz // max(X.shape[0], 1) if sp.issparse(X) else X.shape[1], width, scratch)
    if is_distributed(X):
        whole_rows = X.rechunk({1: -1, 0: max(1, BLOCK_CELLS // per_row)})
        return whole_rows.map_blocks(
            lambda block: _map_finite(function, block),
            chunks=(whole_rows.chunks[0], width),
            meta=np.empty((0, 0), np.float32),
        ).compute()
    out = np.empty((X.shape[0], width), np.float32)
    for rows in row_blocks(X.shape[0], per_row):
        out[rows] = _map_finite(function, X[rows]) if hasattr(X, "chunks") else function(X[rows])
    return out


def _map_finite(function: Callable[[Any], Dense], block: Any) -> Dense:
    if not np.isfinite(block).all():
        not_finite()
    return function(block)


@contextmanager
def propagated(
    hg: Hypergraph, X: Any, n_hops: float, alpha: float, **options: Any
) -> Iterator[Any]:
    """``S X``, kept for the length of the block wherever there is room for it."""
    if is_distributed(X):
        Z = propagate(hg, X, n_hops, alpha, operator=options.get("operator", "tfhnn"))
        yield Z.rechunk({1: -1, 0: max(1, BLOCK_CELLS // X.shape[1])}).persist()
    elif X.shape[0] * X.shape[1] <= IN_MEMORY_CELLS:
        yield propagate(hg, X, n_hops, alpha, **options)
    else:
        with TemporaryDirectory(prefix="tfhnn-", ignore_cleanup_errors=True) as folder:
            yield propagate(hg, X, n_hops, alpha, out=Path(folder, "Z.npy"), **options)
