"""Reading a feature matrix by rows, whether it is dense, sparse, on disk or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from tfhnn import thresholds
from tfhnn._runtime.memory import BLOCK_CELLS, row_blocks
from tfhnn._typing import Block, Dense, Indices, Matrix
from tfhnn.hypergraph import Hypergraph
from tfhnn.propagation import propagate
from tfhnn.propagation.api import is_a
from tfhnn.propagation.disk import write_rows
from tfhnn.propagation.local import not_finite

RowMap = Callable[[Block], Dense]


class SideBySide:
    """Matrices joined by column, only for the rows that are asked for."""

    dtype = np.dtype(np.float32)

    def __init__(self, parts: Sequence[Matrix]) -> None:
        self.parts, self.shape = parts, (parts[0].shape[0], sum(part.shape[1] for part in parts))

    def __getitem__(self, rows: Indices | slice) -> Dense:
        return np.hstack([part[rows] for part in self.parts], dtype=self.dtype)


def is_distributed(X: Matrix) -> bool:
    return is_a(X, "dask.array", "Array")


def take(X: Any, rows: Indices | slice, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Some rows, as a dense array."""
    if sp.issparse(X):
        return X[rows].astype(dtype).toarray()
    block = np.asarray(X[rows], dtype)
    return _finite(block) if hasattr(X, "chunks") else block


def take_sparse(X: Any, rows: Indices, dtype: DTypeLike = np.float32) -> sp.csr_array:
    """Some rows, with no zeros stored."""
    if sp.issparse(X):
        sample = X[rows]
        sample.eliminate_zeros()
        return sample
    blocks = row_blocks(len(rows), X.shape[1])
    return sp.vstack([sp.csr_array(take(X, rows[block], dtype)) for block in blocks], format="csr")


def _finite(block: np.ndarray) -> np.ndarray:
    """A block of a Zarr or Dask array, which no earlier check has read."""
    if not np.isfinite(block).all():
        not_finite()
    return block


def map_rows(function: RowMap, X: Matrix, width: int, scratch: int = 0) -> Dense:
    """`function` over blocks of rows. A Dask array's blocks are done by the workers.

    It gives `width` numbers a row, and needs room for `scratch` a row meanwhile.
    """
    if is_distributed(X):
        return _map_lazily(function, X, width, max(X.shape[1], width, scratch)).compute()
    out = np.empty((X.shape[0], width), np.float32)
    for rows, block in _mapped_blocks(function, X, max(width, scratch)):
        out[rows] = block
    return out


def _mapped_blocks(function: RowMap, X: Any, room: int) -> Iterator[tuple[slice, Dense]]:
    per_row = X.nnz // max(X.shape[0], 1) if sp.issparse(X) else X.shape[1]
    for rows in row_blocks(X.shape[0], max(per_row, room)):
        yield rows, function(_finite(X[rows]) if hasattr(X, "chunks") else X[rows])


def _map_lazily(function: RowMap, X: Any, width: int, per_row: int) -> Any:
    X = _by_rows(X, per_row)
    meta = np.empty((0, 0), np.float32)
    return X.map_blocks(
        lambda block: function(_finite(block)), chunks=(X.chunks[0], width), meta=meta
    )


def _by_rows(X: Any, per_row: int) -> Any:
    """A Dask array in blocks of whole rows, enough of them to spread over the workers."""
    return X.rechunk({0: max(1, min(BLOCK_CELLS // per_row, X.shape[0] // 8)), 1: -1})


@contextmanager
def mapped(function: RowMap, X: Matrix, width: int) -> Iterator[Matrix]:
    """`map_rows`, kept for the length of the block wherever there is room for it."""
    if is_distributed(X):
        yield _map_lazily(function, X, width, max(X.shape[1], width)).persist()
        return
    shape = X.shape[0], width
    with _spill(shape) as file:
        if file is None:
            yield map_rows(function, X, width)
        else:
            blocks = (block for _, block in _mapped_blocks(function, X, width))
            yield write_rows(file, shape, np.dtype(np.float32), blocks)


@contextmanager
def propagated(
    hg: Hypergraph, X: Matrix, n_hops: float, alpha: float, **options: Any
) -> Iterator[Matrix]:
    """`propagate`, kept for the length of the block wherever there is room for it."""
    if is_distributed(X):
        options.pop("device", None)  # workers propagate on their CPUs
        Z = propagate(hg, X, n_hops, alpha, **options)
        yield _by_rows(Z, X.shape[1]).persist()
        return
    with _spill(X.shape) as file:
        yield propagate(hg, X, n_hops, alpha, out=file, **options)


@contextmanager
def _spill(shape: tuple[int, int]) -> Iterator[IO[bytes] | None]:
    """A temporary file for a matrix too large for memory, and otherwise None."""
    if shape[0] * shape[1] <= thresholds.IN_MEMORY_CELLS:
        yield None
    else:
        with TemporaryFile(prefix="tfhnn-") as file:
            yield file
