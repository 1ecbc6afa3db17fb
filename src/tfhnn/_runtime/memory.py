"""Memory budgets, and blocks of rows that respect them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import psutil

from tfhnn.exceptions import InputError

_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
PROC, CGROUPS = "/proc", "/sys/fs/cgroup"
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
    if n_bytes > 10**8 and n_bytes > (free := available()):
        raise InputError(
            f"{what} needs {readable(n_bytes)} of memory, and {readable(free)} is free. {cure}"
        )


def available() -> int:
    """The memory that this process could still take. psutil tells the host's, not a container's."""
    free = [psutil.virtual_memory().available]
    with suppress(OSError):
        for line in Path(PROC, "self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers in ("", "memory"):
                group = PurePosixPath(name.lstrip("/"))  # any group above it may set a limit too
                folders = (Path(CGROUPS, controllers, part) for part in (group, *group.parents))
                free += [room for folder in folders for room in _room_in(folder, controllers)]
    return max(0, min(free))


def _room_in(folder: Path, controllers: str) -> Iterator[int]:
    """The room under a control group's limit, if it has one. Cached files would give way."""
    names = ("limit_in_bytes", "usage_in_bytes") if controllers else ("max", "current")
    with suppress(OSError, ValueError):
        limit, used = (int((folder / f"memory.{name}").read_text()) for name in names)
        stat = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        prefix = "total_" * bool(controllers)
        cached = sum(int(stat.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
        yield limit - used + cached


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
