"""Checking the groups, ids, kinds, times and weights that a hypergraph is built from."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import Doubles, Indices
from tfhnn.exceptions import InputError, examples


class Distinct(tuple[Any, ...]):
    """Ids that their maker knows to differ, which spares hashing millions of them again."""


class RowNumbers(tuple[int, ...]):
    """Ids that only count a table's rows, and so mean other nodes in another table."""


class Coded(NamedTuple):
    """Kinds as positions in `names`, which spares spelling out millions of them."""

    names: Sequence[str]
    codes: Indices


GivenKinds = Iterable[Hashable] | Mapping[Any, Hashable] | Coded | None


def keyed(values: Any) -> Any:
    """A pandas Series with an index of its own, as a mapping. Anything else as it is."""
    index = values.index if hasattr(values, "iloc") and values.ndim == 1 else None
    if index is None or not index.is_unique:
        return values
    counts_rows = index.name is None and index.tolist() == list(range(len(index)))
    return values if counts_rows else values.to_dict()


def flatten(hyperedges: Any) -> tuple[list[Any], Indices]:
    """All members in one list, and where each hyperedge starts in it."""
    if sp.issparse(hyperedges) or hasattr(hyperedges, "columns"):
        raise InputError(
            "give a list of groups. For a matrix use Hypergraph.from_incidence, "
            "and for a table use read_hypergraph"
        )
    try:
        groups = [listed(group) for group in hyperedges]
    except TypeError as error:
        raise InputError(
            f"each hyperedge must be a list of ids, as in [['a', 'b'], ['b', 'c']]: {error}"
        ) from error
    sizes = np.fromiter(map(len, groups), np.intp, len(groups))
    return list(chain.from_iterable(groups)), np.concatenate([[0], np.cumsum(sizes)])


def listed(group: Any) -> Sequence[Any]:
    if isinstance(group, list | tuple):
        return group
    if isinstance(group, str | bytes | Mapping):
        raise TypeError(f"found {examples([group])}")
    if isinstance(group, set | frozenset):
        return sorted(group, key=repr)  # a set of strings has another order in every process
    return list(group.tolist() if hasattr(group, "tolist") else group)


def default_order(flat: list[Any]) -> Sequence[Any]:
    ids = as_ids(flat, "ids", repeats=True)
    if all(issubclass(kind, Integral) for kind in set(map(type, ids))):
        return tuple(sorted(ids))  # so that row i of a bare array is node i
    if missing := [node for node in ids if node is None or str(node == node) != "True"]:
        raise InputError(f"{examples(missing)} cannot be an id. Remove the missing members")
    return ids


def as_ids(values: Any, name: str, repeats: bool = False) -> Sequence[Any]:
    if isinstance(values, range | RowNumbers):
        return values
    if isinstance(values, Distinct):
        return tuple(values)
    try:
        ids = tuple(values.tolist() if hasattr(values, "tolist") else values)
        if repeats:
            return tuple(dict.fromkeys(ids))
        distinct = len(set(ids))
    except TypeError as error:
        raise InputError(f"{name} must be hashable, as text and numbers are: {error}") from error
    if distinct < len(ids):
        twice = (value for value, count in Counter(ids).items() if count > 1)
        raise InputError(f"`{name}` lists {examples(twice)} more than once. Remove the repeats")
    return ids


def as_kinds(kinds: Any, ids: Sequence[Hashable]) -> Coded:
    """Only the names in use, sorted, so that the order of the hyperedges has no effect."""
    if not isinstance(kinds, Coded):
        if isinstance(kinds := keyed(kinds), Mapping):
            kinds = [kinds.get(name) for name in ids]
        if isinstance(kinds, str) or not isinstance(kinds, Iterable):
            raise InputError(
                f"`kinds` is {examples([kinds])}. Give a list, with one for each group"
            )
        kinds = list(kinds.tolist() if hasattr(kinds, "tolist") else kinds)
        place = {kind: i for i, kind in enumerate(as_ids(kinds, "kinds", repeats=True))}
        if bad := [kind for kind in place if not isinstance(kind, str | Integral) or kind == ""]:
            raise InputError(f"{examples(bad)} cannot be a kind. Give each group's kind a name")
        kinds = Coded([*map(str, place)], np.fromiter(map(place.__getitem__, kinds), np.int32))
    names = sorted({kinds.names[i] for i in np.flatnonzero(np.bincount(kinds.codes))})
    places = np.array([bisect_left(names, name) for name in kinds.names], np.int32)
    return Coded(tuple(names), places[kinds.codes])


def as_times(times: Any, ids: Sequence[Hashable]) -> Doubles:
    """Numbers as they are, and dates as seconds since 1970 in UTC."""
    if isinstance(times := keyed(times), Mapping):
        times = [times.get(name) for name in ids]
    if (array := np.asarray(times)).dtype.kind in "OU" and array.ndim == 1:
        moments = [_moment(time) for time in array.tolist()]
        if len({moment.tzinfo is None for moment in moments}) > 1:
            raise InputError("some `times` have a time zone, and others have none. Give all one")
        array = np.array([m.replace(tzinfo=m.tzinfo or UTC).timestamp() for m in moments])
    elif array.dtype.kind == "M":
        array = (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise InputError(
            "`times` has gaps, or holds neither dates nor numbers. Give each group one"
        )
    return array.astype(np.float64)


def _moment(time: object) -> datetime:
    try:
        return datetime.fromisoformat(time.isoformat() if isinstance(time, date) else time)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(
            f"{examples([time])} in `times` is no date. Give numbers, or dates such as 2024-01-31"
        ) from None


def check_weights(values: object, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must all be numbers, found {examples(array.ravel().tolist())}")
    bad = array[~np.isfinite(array) | (array < 0)]
    if bad.size:
        raise InputError(f"{name} must be finite and not negative, found {examples(bad.tolist())}")
    return array
