"""The kinds of arrays and tables that pass between the layers."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Protocol, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray


class Table(Protocol):
    """A pandas, Polars or Arrow table."""

    @property
    def columns(self) -> Any: ...


class Chunked(Protocol):
    """A Zarr or Dask array."""

    shape: tuple[int, int]
    dtype: np.dtype

    def __getitem__(self, key: Any, /) -> Any: ...


Dense = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.integer]
Keys = NDArray[np.uint64]  # hashes of ids
Mask = NDArray[np.bool_]
Block: TypeAlias = np.ndarray | sp.sparray  # rows in memory
Matrix: TypeAlias = Block | Chunked
PerNode: TypeAlias = Matrix | Table | Mapping | ArrayLike  # a user's features or labels
LabelMap = dict[Any, Any]  # from a node's id to its label, which may both be any hashable value
StrPath = str | PathLike[str]
Source = StrPath | Table
