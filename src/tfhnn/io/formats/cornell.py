"""The text formats of the Cornell collection, https://www.cs.cornell.edu/~arb/data/."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from tfhnn._typing import StrPath
from tfhnn.exceptions import InputError
from tfhnn.io.formats.files import read_bytes
from tfhnn.io.formats.grid import ROW
from tfhnn.io.formats.text import as_utf8
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.reading import Reading, reading

_TIMED = re.compile(r"(.*-)(?:nverts|simplices|times)(\.txt(?:\.gz)?)")


def is_hyperedges(path: StrPath) -> bool:
    """Whether a file is named as one with a group of node numbers on each line."""
    return bool(re.fullmatch(r"hyperedges-.*\.txt(\.gz)?", Path(path).name))


def is_timed(path: StrPath) -> bool:
    """Whether a file is named as one of the three that make a timestamped set."""
    return bool(_TIMED.fullmatch(Path(path).name))


def file_in(folder: Path) -> Path:
    """The groups file of a folder that holds one set."""
    found = [path for path in folder.iterdir() if is_hyperedges(path) or "-nverts.txt" in path.name]
    if len(found) != 1:
        raise InputError("it is a folder, and not one of a Cornell data set. Name a file")
    return found[0]


def read_node_names(source: StrPath, *, encoding: str | None = None) -> dict[str, str]:
    """Read the name of each node of a Cornell set by its number, for `Hypergraph.renamed`.

    Nodes that share a name stay distinct: each gets its number too, as in ``Springfield (17)``.

    Parameters
    ----------
    source : path
        The set's folder or its file of groups, as for `read_hypergraph`.
    encoding : str, optional
    """
    with Reading(source).naming_errors():
        groups = file_in(Path(source)) if Path(source).is_dir() else Path(source)
        path = _names_file(groups)
    with reading(path) as account:
        account.layout.append("a name for each node")
        lines = pl.read_lines(as_utf8(read_bytes(path), encoding)).to_series()
        texts = as_ids(lines.str.strip_chars(), text=True).to_list()
        if is_timed(groups):  # each line starts with its node's number
            numbered = [re.split(r"\s+", f"{text} ", maxsplit=1) for text in texts]
        else:
            numbered = [[str(number), text] for number, text in enumerate(texts, 1)]
    names = {number: name.strip() for number, name in numbered if name}
    count = Counter(names.values())
    return {n: name if count[name] == 1 else f"{name} ({n})" for n, name in names.items()}


def _names_file(groups: Path) -> Path:
    if is_timed(groups):
        path = _companion(groups, "node-labels")
    elif is_hyperedges(groups):  # beside these, "node-labels" holds classes
        path = groups.with_name(groups.name.replace("hyperedges", "node-names", 1))
    else:
        raise InputError("node names come only with the files of a Cornell set. Name its folder")
    if not path.exists():
        raise InputError(f"the set has no file of node names, {path.name}. Use the numbers")
    return path


def _companion(path: Path, part: str) -> Path:
    return path.with_name(_TIMED.sub(rf"\g<1>{part}\g<2>", path.name))


def timed_memberships(path: StrPath, with_times: bool) -> pl.DataFrame:
    """The rows that `assemble` takes, and each group's time as `kept` if asked."""
    sizes = _part(path, "nverts", pl.UInt32).to_numpy()
    members = _part(path, "simplices", pl.Int64).cast(pl.String)
    times = _part(path, "times", pl.Float64) if with_times else None
    if sizes.sum() != len(members) or (times is not None and len(times) != len(sizes)):
        raise InputError("the lengths of its nverts, simplices and times files do not agree")
    groups = np.repeat(np.arange(len(sizes)), sizes)
    rows = pl.DataFrame({ROW: groups + 1, "group": groups, "node": members})
    return rows if times is None else rows.with_columns(kept=times.gather(groups))


def _part(path: StrPath, part: str, dtype: type[pl.DataType]) -> pl.Series:
    path = _companion(Path(path), part)
    try:
        lines = pl.read_csv(as_utf8(read_bytes(path)), has_header=False, schema={part: dtype})
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path.name} must hold one number a line") from error
    return lines.to_series().drop_nulls()
