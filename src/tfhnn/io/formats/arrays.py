"""NumPy, SciPy and Zarr files, and which node each of their rows belongs to."""

import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeGuard

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import Source, StrPath
from tfhnn.exceptions import InputError, examples, require
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.files import is_path, read_bytes, suffix
from tfhnn.io.formats.text import as_utf8
from tfhnn.preprocessing.tables import WHOLE_NUMBER

ID_KEYS = ("nodes", "node", "ids")

NodeNames = Mapping[str, str] | None  # by number, where names have replaced the nodes' numbers


def is_array(source: Source) -> TypeGuard[StrPath]:
    return is_path(source) and suffix(source) in (".npy", ".npz", ".zarr")


def load(path: StrPath, keys: tuple[str, ...]) -> tuple[Any, list | None]:
    """A file's array, and its rows' ids if it holds them. Nothing is unpickled."""
    try:
        if Path(path).suffix.lower() == ".npy":
            array, ids = np.load(Path(path), mmap_mode="r"), None
        elif suffix(path) == ".zarr":
            folder = Path(path).resolve(strict=True)
            array, ids = require("zarr", "zarr").open_array(folder, mode="r"), None
        else:
            array, ids = _unpack(read_bytes(path), keys)
    except InputError:
        raise
    except (ValueError, KeyError, RuntimeError, SyntaxError, TokenError) as error:
        raise InputError(
            "it is damaged, or holds Python objects, which are not safe to load. "
            "Save it again as plain numbers or text"
        ) from error
    if not getattr(array, "ndim", 0):
        raise InputError("it holds no array with a row for each node. Save it again")
    if ids is not None and len(ids) != array.shape[0]:
        raise InputError(f"it has {len(ids):,} ids for {array.shape[0]:,} rows. Give one a row")
    return array, ids


def _unpack(data: bytes, keys: tuple[str, ...]) -> tuple[Any, list | None]:
    archive = np.load(BytesIO(data))
    if isinstance(archive, np.ndarray):
        return archive, None
    named = [archive[key] for key in ID_KEYS if key in archive]
    ids = named[0].ravel().astype(str).tolist() if named else None
    if "format" in archive and "shape" in archive:
        matrix = sp.load_npz(BytesIO(data))
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # the kernels trust the indices
        return sp.csr_array(matrix), ids
    others = [key for key in archive if key not in ID_KEYS]
    found = [key for key in others if key in keys] or others
    if len(found) != 1:
        raise InputError(f"it holds the arrays {examples(others, 8)}. Name the right one {keys[0]}")
    return archive[found[0]], ids


def read_ids(path: StrPath, encoding: str | None) -> list[str]:
    """A text file with one node id a line."""
    lines = as_utf8(read_bytes(path), encoding).decode().split("\n")
    return [line.strip() for line in lines if line.strip()]


def numbered_ids(hg: Hypergraph | None, n_rows: int, names: NodeNames = None) -> list:
    """The ids of rows that came with none: 0 to n - 1 or 1 to n, where only one of these fits."""
    if hg is None:
        return [str(row) for row in range(1, n_rows + 1)]  # the Cornell collection counts from 1
    if names:
        number_of = {name: number for number, name in names.items()}
        return [names.get(number, number) for number in numbered_ids(hg.renamed(number_of), n_rows)]
    text = [str(node) for node in hg.nodes]
    if text and all(map(re.compile(WHOLE_NUMBER).fullmatch, text)):
        low, high = min(map(int, text)), max(map(int, text))
        starts = [start for start in (0, 1) if start <= low and high < start + n_rows]
        if len(starts) == 1:
            return list(map(type(hg.nodes[0]), range(starts[0], starts[0] + n_rows)))
    raise InputError(
        f"its {n_rows:,} rows have no ids, and the nodes ({examples(hg.nodes)}) are not plainly "
        f"numbered 0 to {n_rows - 1} or 1 to {n_rows}, so rows could go to the wrong nodes. Add a "
        "column of ids, an array `nodes` in a .npz, or, for features, --feature-ids FILE"
    )
