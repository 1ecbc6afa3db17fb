"""The model file: a zip of one JSON document and NumPy arrays, with no pickle.

The zip's checksums reveal damage. docs/reference.md describes the format.
"""

import dataclasses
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
import scipy.sparse as sp

from tfhnn.atomic import StrPath, replacing
from tfhnn.axes import check_axes
from tfhnn.errors import InputError, TFHNNError, examples
from tfhnn.hypergraph import Hypergraph, RowNumbers

FORMAT_VERSION = 1

_SCALARS = {type(None), bool, int, float, str}
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, list, frozenset)}
_DATES = {"date": datetime.date, "datetime": datetime.datetime}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)


def write(path: StrPath, kind: str, content: Mapping[str, Any]) -> None:
    arrays: list[np.ndarray] = []
    document: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "model": kind,
        "content": _encode(content, arrays),
    }
    document["shapes"] = [array.shape for array in arrays]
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


def read(path: StrPath, build: Callable[[str, Callable[..., Any]], Any]) -> Any:
    """Call ``build(kind, content)``, where ``content(dataclasses)`` decodes what was written."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file if file.seekable() else BytesIO(file.read())) as archive:
                document = json.loads(archive.read("tfhnn.json"))
                if document["format"] > FORMAT_VERSION:
                    raise _NewerFormat(document["format"])

                def content(parts: tuple[type, ...]) -> Any:
                    allowed = {part.__name__: part for part in parts}
                    arrays = partial(_read_array, archive, document.get("shapes"))
                    return _decode(document["content"], arrays, allowed)

                model = build(document["model"], content)
                if "shapes" not in document:
                    check_axes(model)
                return model
        except _NewerFormat as newer:
            raise InputError(
                f"{path} has model format {newer}, and this tfhnn reads up to {FORMAT_VERSION}. "
                "Upgrade tfhnn"
            ) from None
        except (*_DAMAGE, AttributeError, RuntimeError, OSError) as error:
            raise InputError(
                f"{path} is damaged or is not a tfhnn model ({error}). Copy or save it again"
            ) from error


class _NewerFormat(TFHNNError):
    pass


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """A JSON scalar, or a pair of a tag and its data."""
    if isinstance(value, np.datetime64):
        return ["datetime64", str(value)]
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
    if isinstance(value, Mapping):
        return ["dict", {name: _encode(item, arrays) for name, item in value.items()}]
    if isinstance(value, Hypergraph):
        parts = value.nodes, value.hyperedge_ids, value.weights, value.member_weights
        return ["hypergraph", _encode((*parts, value.members, value.offsets), arrays)]
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return [kind.__name__, _encode(fields, arrays)]
    raise InputError(
        f"cannot save {examples([value])}, a {kind.__name__}. For ids and labels use text, "
        "numbers, dates or tuples of these"
    )


def _read_array(archive: zipfile.ZipFile, shapes: list[Any] | None, number: int) -> np.ndarray:
    """The zip's checksums cannot tell that it was packed again with another array. `shapes` can."""
    with archive.open(f"{number}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        file.read()  # the checksum is compared only at the end of the entry
    if shapes is not None and list(array.shape) != shapes[number]:
        raise ValueError(f"{number}.npy has another shape than it was saved with")
    return array


def _decode(value: Any, arrays: Callable[[int], np.ndarray], allowed: Mapping[str, type]) -> Any:
    if not isinstance(value, list):
        return value
    tag, data = value

    def inner(item: Any) -> Any:
        return _decode(item, arrays, allowed)

    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](map(inner, data) if list in set(map(type, data)) else data)
    if tag in _DATES:
        return _DATES[tag].fromisoformat(data)
    match tag:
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
        case "dict":
            return {name: inner(item) for name, item in data.items()}
        case "hypergraph":
            nodes, ids, weights, entries, members, offsets = inner(data)
            entries = np.ones(len(members), bool) if entries is None else entries
            H = _checked_rows(entries, members, offsets, (len(ids), len(nodes))).T
            return Hypergraph.from_incidence(
                H, nodes=nodes, weights=weights, hyperedge_ids=ids, weighted_members=True
            )
    return allowed[tag](**inner(data))


def _checked_rows(data: Any, indices: Any, offsets: Any, shape: Any) -> sp.csr_array:
    matrix = sp.csr_array((data, indices, offsets), shape)
    matrix.check_format()
    return matrix
