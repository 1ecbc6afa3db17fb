"""Writing tables, matrices and hypergraphs, each file whole or not at all."""

import gzip
import json
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._runtime.atomic import replacing
from tfhnn._runtime.forks import check_polars
from tfhnn._typing import PerNode, StrPath
from tfhnn.exceptions import InputError, printable
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.io.formats import excel, hif
from tfhnn.io.formats.files import suffix
from tfhnn.io.formats.formulas import escaped
from tfhnn.io.groups.memberships import factorise
from tfhnn.preprocessing.labels import join_labels
from tfhnn.preprocessing.series import as_column
from tfhnn.preprocessing.tables import locate, split_ids

CHUNK_CELLS = 1 << 20
_READ_ONLY = (".npy", ".npz", ".gmt", ".hgr", ".mtx", ".sqlite")  # CSV under these would be misread


def write_table(columns: Mapping[str, Any], path: StrPath | None = None) -> None:
    """Write columns of equal length as a table.

    Parameters
    ----------
    columns : mapping from name to sequence
    path : path, optional
        Parquet for .parquet, a list of objects for .json, tab-separated for .tsv, and otherwise
        CSV, gzipped for .gz. By default, CSV on standard output. In CSV, text that a spreadsheet
        would run as a formula gets an apostrophe in front, which tfhnn's readers take off again.

    Examples
    --------
    >>> write_table({"node": ["007", "=1+1"], "label": ["-1", "red"]})
    node,label
    007,-1
    '=1+1,red
    """
    check_polars()
    _write_frame(pl.DataFrame({name: as_column(values) for name, values in columns.items()}), path)


def write_matrix(
    nodes: Sequence[Hashable],
    Z: Any,
    path: StrPath | None = None,
    *,
    names: Sequence[str] | None = None,
) -> None:
    """Write a matrix with a row for each node.

    Parameters
    ----------
    nodes : sequence of ids
    Z : array or sparse matrix of shape (n_nodes, width)
    path : path, optional
        The matrix alone for .npy, the arrays ``nodes`` and ``X`` for .npz, and otherwise a table
        with a ``node`` column, as for `write_table`.
    names : sequence of str, optional
        The table's other columns. By default ``x0``, ``x1`` and so on.
    """
    Z = Z.toarray() if sp.issparse(Z) else np.asarray(Z)
    if path is None or suffix(path) not in (".npy", ".npz"):
        check_polars()
        frame = pl.DataFrame(Z, list(names or (f"x{i}" for i in range(Z.shape[1]))), orient="row")
        _write_frame(frame.insert_column(0, as_column(nodes).alias("node")), path)
        return
    with _opened(path) as file:
        if suffix(path) == ".npy":
            np.save(file, Z)
        else:
            np.savez(file, nodes=np.array([str(node) for node in nodes]), X=Z)


def write_hypergraph(
    hg: Hypergraph,
    path: StrPath | None = None,
    *,
    labels: PerNode | None = None,
    features: PerNode | None = None,
) -> None:
    """Write a hypergraph with its kinds, times, weights, isolated nodes and empty hyperedges.

    Parameters
    ----------
    hg : Hypergraph
    path : path, optional
        HIF for .json and .hif. Otherwise a table with the columns ``group`` and ``node``, as for
        `write_table`.
    labels : mapping or table, optional
    features : table, optional
        Stored as the nodes' attributes. Only HIF can hold them.
    """
    check_hypergraph(hg)
    if any(len(set(map(str, ids))) < len(ids) for ids in (hg.nodes, hg.hyperedge_ids)):
        raise InputError("two ids, such as 7 and '7', would be written alike. Rename one")
    if path is not None and hif.is_json(path):
        document = hif.to_hif(hg, _attributes(hg, labels, features))
        with _opened(path) as file:
            file.write(json.dumps(document, ensure_ascii=False, default=str).encode())
    elif labels is not None or features is not None:
        raise InputError("only HIF holds labels and features too. Name a .json file")
    else:
        check_polars()
        _write_frame(_membership_table(hg), path)


def _attributes(hg: Hypergraph, labels: Any, features: Any) -> dict[Any, dict[str, Any]]:
    attributes: dict[Any, dict[str, Any]] = {}
    if features is not None:
        ids, frame = split_ids(hg, features)
        for row, record in zip(locate(hg, ids), frame.fill_nan(None).to_dicts(), strict=True):
            if row >= 0:
                attributes[hg.nodes[row]] = {k: v for k, v in record.items() if v is not None}
    if labels is not None:
        for row, label in zip(*join_labels(hg, labels), strict=True):
            attributes.setdefault(hg.nodes[row], {})["label"] = label
    return attributes


def _membership_table(hg: Hypergraph) -> pl.DataFrame:
    groups = pl.DataFrame({"group": as_column(hg.hyperedge_ids), "weight": hg.weights})
    if hg.kind_codes is not None:
        groups.insert_column(1, pl.Series("kind", hg.kind_names, pl.String).gather(hg.kind_codes))
    if hg.times is not None:
        groups = groups.with_columns(time=hg.times)
    # An empty hyperedge takes one row, with no node.
    owner = np.repeat(np.arange(hg.n_hyperedges), np.maximum(hg.sizes, 1))
    slots = np.flatnonzero(hg.sizes[owner] > 0)
    entry = pl.Series(dtype=pl.Int64).clear(len(owner)).scatter(slots, np.arange(len(slots)))
    nodes = as_column(hg.nodes)
    table = groups[owner].insert_column(1, nodes.gather(hg.members).gather(entry).alias("node"))
    if hg.member_weights is not None:
        table = table.with_columns(member_weight=pl.Series(hg.member_weights).gather(entry))
    if (hg.weights == 1).all():
        table = table.drop("weight")
    # Isolated nodes go first, where an empty group cell cannot be taken for "as above".
    isolated = nodes.filter(np.bincount(hg.members, minlength=hg.n_nodes) == 0)
    return pl.concat([table.clear(), isolated.to_frame("node"), table], how="diagonal")


def _write_frame(frame: pl.DataFrame, path: StrPath | None) -> None:
    if path is None:
        sys.stdout.flush()
        raw = getattr(sys.stdout, "buffer", None)  # UTF-8 whatever the locale; notebooks have none
        for text in _csv(frame, ","):
            text = printable(text) if sys.stdout.isatty() else text
            (raw or sys.stdout).write(text.encode() if raw else text)  # type: ignore[arg-type]
        sys.stdout.flush()
        return
    kind = suffix(path)
    if kind in (*excel.SUFFIXES, *_READ_ONLY):
        raise InputError(f"cannot write a table as {kind}. Name a .csv, .parquet or .json file")
    with _opened(path) as file:
        if kind in (".parquet", ".pq"):
            frame.write_parquet(packed := BytesIO())  # Polars would hide a full disk's OSError
            file.write(packed.getbuffer())
        elif kind == ".json":
            file.write(frame.write_json().encode())
        elif kind in (".jsonl", ".ndjson"):
            file.write(frame.write_ndjson().encode())
        else:
            file.writelines(text.encode() for text in _csv(frame, "\t" if kind == ".tsv" else ","))


def _csv(frame: pl.DataFrame, separator: str) -> Iterator[str]:
    lists = [name for name, dtype in frame.schema.items() if dtype == pl.List]
    spell = json.JSONEncoder(ensure_ascii=False).encode
    for name in lists:  # sets of labels repeat, so each distinct list is spelled once
        distinct, codes = factorise(frame[name])
        frame = frame.with_columns(pl.Series(name, [*map(spell, distinct), "null"]).gather(codes))
    frame = frame.with_columns(escaped(pl.col(pl.String)))
    frame.columns = pl.select(escaped(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
    # A quoted tab may look like two rows of a file that quotes nothing, unless all text is quoted.
    texts = frame.select(pl.col(pl.String))
    has_tabs = separator == "\t" and any(cells.str.contains("\t").any() for cells in texts)
    step = max(1, CHUNK_CELLS // frame.width)
    for start in range(0, max(1, frame.height), step):
        yield frame.slice(start, step).write_csv(
            separator=separator,
            include_header=start == 0,
            quote_style="non_numeric" if has_tabs else "necessary",
        )


@contextmanager
def _opened(path: StrPath) -> Iterator[IO[bytes]]:
    with replacing(path) as scratch, scratch.open("wb") as file:
        if str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
                yield packed  # type: ignore[misc]
        else:
            yield file
