"""Finding the columns that would flatter a fit, and say nothing of the items to predict."""

import warnings
from collections.abc import Mapping

import numpy as np
import polars as pl

from tfhnn._typing import Block, Mask
from tfhnn.exceptions import DataWarning, examples
from tfhnn.preprocessing.labels import Known, as_text

HOLDS = "holds the labels"
RESTATES = "only restates the labels"
SEPARATES = "tells the labelled nodes from the others outright"

PROOF = 25.0  # minus the log of a chance that is too small, even among thousands of columns
STRAYS = 0.02  # the share of rows that may break a rule


def warn_of(left_out: Mapping[str, str]) -> None:
    for why in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == why]
        others = f", like {len(names) - 1:,} more ({examples(names[1:])})" * (len(names) > 1)
        message = f"column {names[0]!r} {why}, so it is not a feature{others}"
        warnings.warn(message, DataWarning, stacklevel=5)


def restating(table: pl.DataFrame, known: Known) -> list[str]:
    """The columns that are the labels under other names, or in other units.

    A table's only column is spared, since with it the user asks for just that.
    """
    if table.width < 2 or not len(known.rows):
        return []
    labels = as_text(known.values)
    _, codes, counts = np.unique(labels.rank("dense"), return_inverse=True, return_counts=True)
    entropy = -np.log(counts / len(codes))[codes].mean()
    cells = table.select(~pl.selectors.nested() & ~pl.selectors.object())[known.rows]
    numbers, found = labels.cast(pl.Float64, strict=False), []
    count = len(counts)
    for column in (cells[n.name] for n in cells.select(pl.all().n_unique()) if n[0] == count):
        if (len(codes) - count) * entropy > PROOF:
            same = pl.DataFrame({"cell": column, "label": codes}).n_unique() == count
        else:  # with few repeats, only the order of numbers proves anything
            same = count >= 40 and column.dtype.is_numeric() and _in_step(column, numbers)
        found += [column.name] * same
    return found


def _in_step(first: pl.Series, second: pl.Series) -> bool:
    return any(
        first.rank("dense", descending=way).equals(second.rank("dense")) for way in (False, True)
    )


def separating(ours: Block, theirs: Block) -> Mask:
    """Which columns tell the labelled rows, `ours`, from the others.

    Either the two hardly overlap, or `theirs` are all alike where many of `ours` differ.
    """
    counts = ours.shape[0], theirs.shape[0]
    worth = np.log1p(counts[1] / counts[0])  # of each labelled row that no other resembles
    filled = [np.asarray((part != 0).sum(axis=0)).ravel() for part in (ours, theirs)]
    found = _only_ours(filled[0], filled[1], counts, worth)
    dense = np.flatnonzero(
        np.maximum(*(n / count for n, count in zip(filled, counts, strict=True))) > 0.9
    )
    if len(dense) and min(counts) * np.log1p(max(counts) / min(counts)) > PROOF:
        A, B = (
            part[:, dense] if isinstance(part, np.ndarray) else part[:, dense].toarray()
            for part in (ours, theirs)
        )
        (low, _, high), (least, usual, most) = (
            np.sort(part, 0)[(np.array([STRAYS, 0.5, 1 - STRAYS]) * len(part)).astype(int)]
            for part in (A, B)
        )
        found[dense] |= (high < least) | (most < low)
        found[dense] |= _only_ours((usual != A).sum(0), (usual != B).sum(0), counts, worth)
    return found


def _only_ours(ours: np.ndarray, theirs: np.ndarray, counts: tuple[int, int], worth: float) -> Mask:
    """From how many rows of each stand out."""
    return (theirs / counts[1] <= STRAYS * ours / counts[0]) & (ours * worth > PROOF + 6 * theirs)
