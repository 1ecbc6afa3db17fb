"""The Hypergraph Interchange Format, https://github.com/pszufe/HIF-standard."""

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from tfhnn._typing import StrPath
from tfhnn.exceptions import DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.excel import as_typed
from tfhnn.io.formats.files import suffix
from tfhnn.io.formats.grid import ROW
from tfhnn.io.formats.records import NO_TABLE, as_text, flat, records_table
from tfhnn.io.groups.memberships import as_ids

DIRECTED = "the hypergraph is directed. Heads and tails are both read as members"
_XGI_DATA = "node-data", "edge-data"
_FIELDS = {
    "nodes": {"node", "weight", "attrs"},
    "edges": {"edge", "weight", "attrs"},
    "incidences": {"edge", "node", "weight", "direction", "attrs"},
}


def is_json(path: StrPath) -> bool:
    return suffix(path) in (".json", ".hif")


def as_hif(document: Any) -> Any:
    """A JSON object as HIF. It may also be XGI's older format, or map groups to their members."""
    groups = document.get("edge-dict", document) if isinstance(document, dict) else None
    if not isinstance(groups, dict) or not groups:
        return document
    if not all(type(m) is list and not {dict, list} & {*map(type, m)} for m in groups.values()):
        return document
    if groups is document and document.keys() & _FIELDS.keys():
        return document
    nodes, edges = (document.get(key) if groups is not document else None for key in _XGI_DATA)
    return {
        "nodes": [{"node": node, "attrs": attrs} for node, attrs in (nodes or {}).items()],
        "edges": [{"edge": edge, "attrs": (edges or {}).get(edge, {})} for edge in groups],
        "incidences": [{"edge": edge, "node": node} for edge in groups for node in groups[edge]],
    }


def _records(document: dict, section: str) -> list[dict[str, Any]]:
    if not isinstance(document, dict) or "incidences" not in document:
        raise InputError(NO_TABLE)
    # A misspelt key would lose data without a trace, so the standard's ban on others is kept.
    if unknown := document.keys() - {*_FIELDS, "metadata", "network-type"}:
        raise InputError(f'HIF has no key {examples(sorted(unknown))}. Move it into "metadata"')
    records = document.get(section, [])
    if not isinstance(records, list) or not set(map(type, records)) <= {dict}:
        raise InputError(f'"{section}" must be a list of objects')
    if unknown := set().union(*records) - _FIELDS[section]:
        raise InputError(
            f'"{section}" has no field {examples(sorted(unknown))}. Move it to "attrs"'
        )
    if not all(isinstance(record.get("attrs", {}), dict) for record in records):
        raise InputError(f'each "attrs" in "{section}" must be an object')
    return records


def _ids(records: list[dict[str, Any]], key: str) -> pl.Series:
    ids = [as_typed(record.get(key)) for record in records]  # to JSON, 1.0 is a whole number
    kinds = set(map(type, ids))
    if not kinds <= {str, int}:
        bad = (r for r, found in zip(records, ids, strict=True) if type(found) not in (str, int))
        raise InputError(f'"{key}" must be text or a whole number, but found {examples(bad, 1)}')
    if len(kinds) > 1 and (both := {str(i) for i in ids if type(i) is int} & set(ids)):
        raise InputError(f"{key} {examples(sorted(both))} is both a number and text. Use one form")
    try:
        return as_ids(pl.Series(list(map(str, ids)), dtype=pl.String), text=True)
    except (UnicodeError, TypeError) as error:
        raise InputError(f'a "{key}" is not valid Unicode. Correct it') from error


def _weights(records: list[dict[str, Any]]) -> pl.Series:
    weights = [record.get("weight", record.get("attrs", {}).get("weight")) for record in records]
    for record, weight in zip(records, weights, strict=True):
        if weight is not None and (type(weight) not in (int, float) or not 0 <= weight < 1e300):
            raise InputError(
                f"a weight must be a finite number and not negative, but {examples([record])} has "
                f"the weight {examples([weight])}. Correct it, or ignore weights with --unweighted "
                "(in Python, weighted=False)"
            )
    return pl.Series([w if w is None else float(w) for w in weights], dtype=pl.Float64)


def hif_memberships(document: dict, weighted: bool) -> pl.DataFrame:
    """The rows that `assemble` takes."""
    nodes, edges, incidences = (_records(document, section) for section in _FIELDS)
    if document.get("network-type") == "directed" or any("direction" in i for i in incidences):
        warnings.warn(DIRECTED, DataWarning, stacklevel=2)
    groups = _placed(_ids(edges + incidences, "edge"), 0, len(nodes))
    members = _placed(_ids(nodes + incidences, "node"), len(nodes), len(edges))
    rows = pl.DataFrame({"group": groups, "node": members}).with_row_index(ROW, 1)
    before, after = [None] * len(nodes), [None] * len(incidences)
    if not weighted:
        return rows
    rows = rows.with_columns(
        weight=pl.Series([*before, *_weights(edges), *after], dtype=pl.Float64),
        member_weight=_placed(_weights(incidences), 0, len(nodes) + len(edges)),
    )
    # A membership listed twice counts once, unless it was given weights to add up.
    weighed = pl.any_horizontal(pl.col("weight", "member_weight").is_not_null())
    return rows.filter(weighed | pl.struct("group", "node").is_first_distinct())


def kind_attribute(document: dict, given: str | int | None) -> str:
    """The edges' attribute that holds their kinds, or "" for none."""
    found = (edge.get("attrs", {}).get("kind") is not None for edge in _records(document, "edges"))
    return "kind" * any(found) if given is None else str(given)


def by_row(document: dict, name: str, rows: pl.DataFrame) -> pl.Series:
    """An attribute of each row's edge, as text."""
    edges = _records(document, "edges")
    values = pl.Series([as_text(e.get("attrs", {}).get(name)) for e in edges], dtype=pl.String)
    given = pl.DataFrame({"group": _ids(edges, "edge"), "value": values}).group_by("group").max()
    return rows.select("group").join(given, "group", "left", maintain_order="left")["value"]


def _placed(values: pl.Series, at: int, gap: int) -> pl.Series:
    """`values` with `gap` nulls inserted."""
    return pl.concat([values[:at], values.clear(gap), values[at:]])


def node_table(document: dict) -> pl.DataFrame:
    """A `node` column, and a column for each attribute of the nodes."""
    records = _records(document, "nodes")
    ids = _ids(records, "node")
    merged: dict[str, dict[str, Any]] = {}
    for node, record in zip(ids, records, strict=True):
        known = merged.setdefault(node, {})
        for name, value in flat(record.get("attrs", {})):
            if known.setdefault(name, value) != value:
                raise InputError(f"node {node!r} is listed with two values of {name!r}. Keep one")
    return records_table([{**attrs, "node": node} for node, attrs in merged.items()], ["node"])


def to_hif(hg: Hypergraph, attributes: Mapping[Any, Mapping[str, Any]]) -> dict[str, Any]:
    """A HIF document that lists every node and hyperedge, in order."""
    nodes, edges = _storable(hg.nodes), _storable(hg.hyperedge_ids)
    groups = np.repeat(np.array(edges, object), hg.sizes).tolist()
    pairs = zip(groups, hg.members.tolist(), strict=True)
    incidences = [{"edge": edge, "node": nodes[member]} for edge, member in pairs]
    if hg.member_weights is not None:
        for record, weight in zip(incidences, hg.member_weights.tolist(), strict=True):
            record["weight"] = weight
    times = repeat(None) if hg.times is None else hg.times.tolist()
    return {
        "network-type": "undirected",
        "nodes": [
            {"node": name, **({"attrs": _plain(attributes[node])} if attributes.get(node) else {})}
            for node, name in zip(hg.nodes, nodes, strict=True)
        ],
        "edges": list(map(_edge, edges, hg.weights.tolist(), hg.kinds or repeat(None), times)),
        "incidences": incidences,
    }


def _edge(name: Hashable, weight: float, kind: str | None, time: float | None) -> dict[str, Any]:
    weighed = {} if weight == 1 else {"weight": weight}
    attrs = {key: value for key, value in (("kind", kind), ("time", time)) if value is not None}
    attrs = weighed | attrs  # XGI reads only this weight
    return {"edge": name, **weighed, **({"attrs": attrs} if attrs else {})}


def _storable(ids: Iterable[Hashable]) -> list[Hashable]:
    return [name if type(name) is int else str(name) for name in ids]


def _plain(value: object) -> object:
    """A value with null for NaN. JSON has no word for that, nor for infinity."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if value in (math.inf, -math.inf):
        raise InputError("JSON cannot hold infinity. Replace it, or leave those cells empty")
    return value if value == value else None
