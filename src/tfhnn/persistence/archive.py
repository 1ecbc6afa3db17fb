"""The model file: a zip of one JSON document and NumPy arrays, with no pickle.

The zip's checksums reveal damage. docs/reference.md describes the format.
"""

import datetime
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

import tfhnn
from tfhnn._arguments import Coded, RowNumbers
from tfhnn._runtime.atomic import replacing
from tfhnn._runtime.forks import check_polars
from tfhnn._typing import Indices, StrPath
from tfhnn.exceptions import InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.persistence.format_1 import Migration
from tfhnn.persistence.state import TAGS, State, restore, state_of

FORMAT_VERSION = 2

_SCALARS = {type(None), bool, int, float, str}
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, list, frozenset)}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)
_STRUCTURE = ("nodes", "hyperedge_ids", "weights", "member_weights", "members", "offsets")
_HYPERGRAPH = (*_STRUCTURE, "kind_names", "kind_codes", "times")


def write(path: StrPath, kind: str, settings: State, state: State) -> None:
    arrays: list[np.ndarray] = []
    content = _encode({"settings": settings, "state": state}, arrays)
    shapes = [array.shape for array in arrays]
    document = {"format": FORMAT_VERSION, "model": kind, "content": content, "shapes": shapes}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr("tfhnn.json", json.dumps(document), zipfile.ZIP_DEFLATED, 1)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def is_model(path: StrPath) -> bool:
    """Whether a file starts like a model. Unlike opening it, this also tells a truncated one."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(40)[30:] == b"tfhnn.json"


def load(path: StrPath) -> Any:
    """Open a model written by its `save` method, in any release. No code in the file is run.

    Raises `InputError` if the file is damaged or comes from a newer release.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file if file.seekable() else BytesIO(file.read())) as archive:
                document = json.loads(archive.read("tfhnn.json"))
                if document["format"] <= FORMAT_VERSION:
                    return _read_model(archive, document)
        except (
            *_DAMAGE,
            AttributeError,
            RuntimeError,
            OSError,
            pl.exceptions.PolarsError,
        ) as error:
            raise InputError(
                f"{path} is damaged or is not a tfhnn model ({error}). Copy or save it again"
            ) from error
    raise InputError(
        f"{path} has model format {document['format']}, and this tfhnn reads up to "
        f"{FORMAT_VERSION}. Upgrade tfhnn"
    )


def _read_model(archive: zipfile.ZipFile, document: State) -> object:
    cls = getattr(tfhnn, document["model"], None)  # importing it also registers its parts
    if not (isinstance(cls, type) and hasattr(cls, "_state")):
        raise ValueError(f"unknown model {document['model']!r}")
    arrays = partial(_read_array, archive, document.get("shapes"))
    if document["format"] == 1:
        migration = Migration(_restore)
        content = _decode(document["content"], arrays, migration.part)
        return migration.model(cls(**content["settings"]), content["fitted"])
    content = _decode(document["content"], arrays, _restore)
    return cls(**content["settings"])._set_state(**content["state"])


def _encode(value: Any, arrays: list[np.ndarray]) -> object:
    """A JSON scalar, or a pair of a tag and its data."""
    if isinstance(value, np.datetime64):
        return ["datetime64", str(value)]
    if isinstance(value, np.timedelta64):
        value = value.astype("m8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    kind = tuple if isinstance(value, RowNumbers) else type(value)
    if kind in _SCALARS:
        return value
    if kind in _COLLECTIONS.values():
        plain = set(map(type, value)) <= _SCALARS  # millions of ids need no Python loop
        return [kind.__name__, [*value] if plain else [_encode(item, arrays) for item in value]]
    if isinstance(value, datetime.date):
        return ["datetime" if isinstance(value, datetime.datetime) else "date", value.isoformat()]
    if isinstance(value, datetime.timedelta):
        return ["timedelta", value.total_seconds()]
    if kind is bytes:
        return ["bytes", value.hex()]
    if kind is range:
        return ["range", [value.start, value.stop, value.step]]
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return ["objects", _encode(value.tolist(), arrays)]
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if sp.issparse(value):
        rows = sp.csr_array(value)
        return ["sparse", _encode((rows.data, rows.indices, rows.indptr, rows.shape), arrays)]
    if kind is pl.DataFrame:
        value.write_parquet(packed := BytesIO(), compression="uncompressed", statistics=False)
        return ["parquet", _encode(np.frombuffer(packed.getbuffer(), np.uint8), arrays)]
    if isinstance(value, Mapping):
        return ["dict", {name: _encode(item, arrays) for name, item in value.items()}]
    if isinstance(value, Hypergraph):
        return ["hypergraph", _encode({key: getattr(value, key) for key in _HYPERGRAPH}, arrays)]
    if kind in TAGS:
        tag, state = state_of(value)
        return [tag, _encode(state, arrays)]
    raise InputError(
        f"cannot save {examples([value])}, a {kind.__name__}. For ids and labels use text, "
        "numbers, dates or tuples of these"
    )


def _read_array(
    archive: zipfile.ZipFile, shapes: list[list[int]] | None, number: int
) -> np.ndarray:
    """The zip's checksums cannot tell that it was packed again with another array. `shapes` can."""
    with archive.open(f"{number}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        file.read()  # the checksum is compared only at the end of the entry
    if shapes is not None and list(array.shape) != shapes[number]:
        raise ValueError(f"{number}.npy has another shape than it was saved with")
    return array


def _decode(value: object, arrays: Callable[[int], np.ndarray], build: Callable[..., Any]) -> Any:
    if not isinstance(value, list):
        return value
    (tag, data), inner = value, partial(_decode, arrays=arrays, build=build)
    match tag:
        case "tuple" | "list" | "frozenset":
            return _COLLECTIONS[tag](map(inner, data) if list in set(map(type, data)) else data)
        case "date" | "datetime":
            return getattr(datetime, tag).fromisoformat(data)
        case "timedelta":
            return datetime.timedelta(seconds=data)
        case "bytes":
            return bytes.fromhex(data)
        case "datetime64":
            return np.datetime64(data)
        case "range":
            return range(*data)
        case "objects":
            return np.fromiter(inner(data), object)
        case "array":
            return arrays(data)
        case "sparse":
            return _checked_rows(*inner(data))
        case "parquet":
            check_polars()
            return pl.read_parquet(inner(data).tobytes())
        case "dict":
            return {name: inner(item) for name, item in data.items()}
    return build(tag, inner(data))


def _restore(tag: str, state: State) -> object:
    if tag != "hypergraph":
        return restore(tag, state)
    nodes, ids, weights, entries, members, offsets, names, codes, times = (
        state[key] for key in _HYPERGRAPH
    )
    entries = np.ones(len(members), bool) if entries is None else entries
    H = _checked_rows(entries, members, offsets, (len(ids), len(nodes))).T
    kinds = None if codes is None else Coded(names, codes)
    return Hypergraph.from_incidence(
        H,
        nodes=nodes,
        weights=weights,
        hyperedge_ids=ids,
        weighted_members=True,
        kinds=kinds,
        times=times,
    )


def _checked_rows(
    data: np.ndarray, indices: Indices, offsets: Indices, shape: tuple[int, int]
) -> sp.csr_array:
    matrix = sp.csr_array((data, indices, offsets), shape)
    matrix.check_format()
    return matrix
