"""Memory budgets, and blocks of rows that respect them."""

import re
from collections.abc import Iterator

import numpy as np
import psutil

from tfhnn.errors import InputError

_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
LINE = 64  # bytes in a cache line
BLOCK_CELLS = 2**22
DEFAULT_MEMORY = 26 * 10**8  # of scratch space for one propagation


def parse_bytes(size: int | str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)B?", str(size).upper())
    if match is None:
        raise InputError(f"memory must be a number of bytes or a size such as '4GB', not {size!r}")
    return int(float(match[1]) * _UNITS[match[2]])


def readable(n_bytes: float) -> str:
    unit = max((name for name in _UNITS if _UNITS[name] <= n_bytes), key=_UNITS.__getitem__)
    return f"{n_bytes / _UNITS[unit]:.1f} {unit}B"


def check_available(n_bytes: int, what: str, cure: str) -> None:
    """Refuse work that the machine has no room for. Small needs are not worth a system call."""
    if n_bytes > 10**8 and n_bytes > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{what} needs {readable(n_bytes)} of memory, and {readable(free)} is free. {cure}"
        )


def aligned(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """An empty matrix that starts on a cache line, so that a short row does not straddle two."""
    n_bytes = shape[0] * shape[1] * dtype.itemsize
    raw = np.empty(n_bytes + LINE, np.uint8)
    start = -raw.ctypes.data % LINE
    return raw[start : start + n_bytes].view(dtype).reshape(shape)


def row_blocks(n_rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices of rows that each hold about `cells` numbers."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
