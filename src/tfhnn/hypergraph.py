"""The hypergraph: an immutable value made of index arrays, weights and ids."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NoReturn, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tfhnn._arguments import (
    Coded,
    Distinct,
    GivenKinds,
    as_ids,
    as_kinds,
    as_times,
    check_weights,
    default_order,
    flatten,
    keyed,
)
from tfhnn._typing import Block, Doubles, Indices
from tfhnn.exceptions import InputError, examples

MAX_SIZE = 2**31 - 1  # nodes, hyperedges or memberships: the kernels use 32-bit indices


class Hypergraph:
    """Nodes, and groups of nodes called hyperedges.

    A member listed twice counts once. A repeated hyperedge counts each time.

    Parameters
    ----------
    hyperedges : iterable of iterables of ids, or a mapping from hyperedge id to members
        Ids are any hashable values.
    nodes : iterable of ids, optional
        Every node, in the order of the rows of features and predictions. It may name nodes that
        are in no hyperedge. By default whole numbers ascend, and other ids come in order of first
        appearance.
    weights : array-like of shape (n_hyperedges,), optional
        Finite and not negative. A weight of 3 equals three copies of the hyperedge.
    kinds : iterable of str, optional
        What sort of group each hyperedge is, such as "cast" or "director". Models keep them apart.
    times : array-like of dates or numbers, optional
        When each hyperedge formed. Models then try whether recent ones should count for more.

    Attributes
    ----------
    nodes, hyperedge_ids : sequence of ids
    offsets, members : ndarray of int32
        Hyperedge ``e`` holds the nodes at positions ``members[offsets[e]:offsets[e + 1]]``, which
        ascend.
    weights : ndarray of shape (n_hyperedges,)
    member_weights : ndarray of shape (n_memberships,), or None when all are 1
    kind_names : tuple of str
        The distinct kinds, sorted. Empty if none were given.
    kind_codes : ndarray of int32, or None
        Each hyperedge's position in `kind_names`.
    times : ndarray of shape (n_hyperedges,), or None
        Dates are seconds since 1970 in UTC.

    Examples
    --------
    >>> hg = Hypergraph([["ann", "bo", "cy"], ["bo", "di"]])
    >>> hg
    Hypergraph(4 nodes, 2 hyperedges, 5 memberships)
    >>> hg.nodes
    ('ann', 'bo', 'cy', 'di')
    """

    nodes: Sequence[Any]
    hyperedge_ids: Sequence[Any]
    offsets: NDArray[np.int32]
    members: NDArray[np.int32]
    weights: Doubles
    member_weights: Doubles | None
    kind_names: tuple[str, ...]
    kind_codes: NDArray[np.int32] | None
    times: Doubles | None

    def __init__(
        self,
        hyperedges: Iterable[Iterable[Hashable]] | Mapping[Any, Iterable[Hashable]],
        nodes: Iterable[Hashable] | None = None,
        weights: ArrayLike | None = None,
        *,
        kinds: GivenKinds = None,
        times: Any = None,
    ) -> None:
        ids = None
        if isinstance(hyperedges := keyed(hyperedges), Mapping):
            ids, hyperedges = tuple(hyperedges), hyperedges.values()
        flat, offsets = flatten(hyperedges)
        vars(self)["nodes"] = default_order(flat) if nodes is None else as_ids(nodes, "nodes")
        members = self.positions(flat, "List every member in `nodes`, or leave `nodes` out")
        self._fill(self._rows(offsets, members), weights, ids, kinds, times)

    @classmethod
    def from_incidence(
        cls,
        H: Block,
        *,
        nodes: Iterable[Hashable] | None = None,
        weights: ArrayLike | None = None,
        hyperedge_ids: Iterable[Hashable] | None = None,
        weighted_members: bool = False,
        kinds: GivenKinds = None,
        times: Any = None,
    ) -> Self:
        """Build from an incidence matrix, whose entries that are not zero are the memberships.

        Parameters
        ----------
        H : sparse matrix or array of shape (n_nodes, n_hyperedges)
        nodes, hyperedge_ids : iterable of ids, optional
            Names for the rows and the columns. By default they are numbered from 0.
        weights : array-like of shape (n_hyperedges,), optional
        weighted_members : bool, default False
            Keep the entries as a weight for each member, such as a quantity in a basket.
        kinds : iterable of str, optional
        times : array-like of dates or numbers, optional
        """
        H = H if sp.issparse(H) else np.asarray(H)
        if H.ndim != 2 or H.dtype.kind not in "biuf":
            raise InputError("an incidence matrix holds numbers, a row a node and a column a group")
        by_edge = sp.csr_array(H.T, copy=True)
        check_weights(by_edge.data, "the incidence matrix's entries")
        self = cls.__new__(cls)
        vars(self)["nodes"] = as_ids(range(H.shape[0]) if nodes is None else nodes, "nodes")
        if self.n_nodes != H.shape[0]:
            raise InputError(f"`nodes` has {self.n_nodes} ids, but there are {H.shape[0]} rows")
        by_edge = by_edge.astype(np.float64 if weighted_members else bool, copy=False)
        self._fill(by_edge, weights, hyperedge_ids, kinds, times)
        return self

    def _rows(self, offsets: ArrayLike, members: ArrayLike) -> sp.csr_array:
        shape = np.size(offsets) - 1, self.n_nodes
        return sp.csr_array((np.ones(np.size(members), bool), members, offsets), shape, copy=True)

    def _sibling(
        self,
        by_edge: sp.csr_array,
        weights: object = None,
        ids: Any = None,
        kinds: GivenKinds = None,
        times: Any = None,
    ) -> Self:
        """Other hyperedges on these nodes, which need no second check or index."""
        sibling = self.__new__(type(self))
        vars(sibling).update({k: v for k, v in vars(self).items() if k in ("nodes", "_position")})
        sibling._fill(by_edge, weights, ids, kinds, times)
        return sibling

    def _fill(
        self, by_edge: sp.csr_array, weights: object, ids: Any, kinds: GivenKinds, times: Any
    ) -> None:
        by_edge.sum_duplicates()
        by_edge.eliminate_zeros()
        if max(by_edge.nnz, *by_edge.shape) > MAX_SIZE:
            raise InputError(f"a hypergraph holds at most {MAX_SIZE:,} memberships. Split it")
        count = by_edge.shape[0]
        ids = as_ids(range(count) if ids is None else ids, "hyperedge_ids")
        if isinstance(weights := keyed(weights), Mapping):
            weights = [weights.get(name) for name in ids]
        weights = check_weights(np.ones(count) if weights is None else weights, "weights")
        names, codes = ((), None) if kinds is None else as_kinds(kinds, ids)
        times = None if times is None else as_times(times, ids)
        arrays = {"weights": weights, "kinds": codes, "times": times}
        shapes = {name: array.shape for name, array in arrays.items() if array is not None}
        for name, shape in (shapes | {"hyperedge_ids": (len(ids),)}).items():
            if shape != (count,):
                raise InputError(f"`{name}` has shape {shape}. Give one for each of {count} groups")
        state = {
            "hyperedge_ids": ids,
            "offsets": by_edge.indptr.astype(np.int32, copy=False),
            "members": by_edge.indices.astype(np.int32, copy=False),
            "weights": weights.astype(np.float64),
            "member_weights": None if (by_edge.data == 1).all() else by_edge.data,
            "kind_names": names,
            "kind_codes": codes,
            "times": times,
        }
        self.__setstate__(state)

    def __setstate__(self, state: Mapping[str, object]) -> None:
        # The kernels check no bounds, so the arrays must stay as they were validated.
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        vars(self).update(state)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a Hypergraph is immutable. Build a new one")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        kinds = f" of {len(self.kind_names):,} kinds" * (len(self.kind_names) > 1)
        return (
            f"Hypergraph({self.n_nodes:,} nodes, {self.n_hyperedges:,} hyperedges{kinds}, "
            f"{self.n_memberships:,} memberships)"
        )

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def n_hyperedges(self) -> int:
        return len(self.weights)

    @property
    def n_memberships(self) -> int:
        return len(self.members)

    @property
    def sizes(self) -> NDArray[np.int32]:
        """The number of members of each hyperedge."""
        return np.diff(self.offsets)

    @property
    def degrees(self) -> Doubles:
        """For each node, the total weight of the hyperedges that hold it."""
        return self.incidence() @ self.weights

    @property
    def hyperedges(self) -> list[tuple[Any, ...]]:
        """The members of each hyperedge, as ids."""
        flat = tuple(map(self.nodes.__getitem__, self.members.tolist()))
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    @property
    def kinds(self) -> tuple[str, ...] | None:
        """The kind of each hyperedge, if any were given."""
        codes = self.kind_codes
        return None if codes is None else tuple(map(self.kind_names.__getitem__, codes.tolist()))

    def _coded(self, kept: Indices | slice = slice(None)) -> "Coded | None":
        return None if self.kind_codes is None else Coded(self.kind_names, self.kind_codes[kept])

    def incidence(self, dtype: DTypeLike = np.float64) -> sp.csc_array:
        """The matrix ``H`` of shape (n_nodes, n_hyperedges). Its entries are the member weights."""
        given = self.member_weights
        data = np.ones(self.n_memberships, dtype) if given is None else given.astype(dtype)
        return sp.csc_array((data, self.members, self.offsets), (self.n_nodes, self.n_hyperedges))

    @cached_property
    def _position(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(self.n_nodes), strict=True))

    def find(self, ids: Sequence[Hashable]) -> Indices:
        """The position of each id in `nodes`, or -1 where it is no node."""
        try:
            return np.fromiter(map(self._position.get, ids, [-1] * len(ids)), np.intp, len(ids))
        except TypeError as error:
            raise InputError(f"ids must be hashable, as text and numbers are: {error}") from error

    def positions(self, ids: Sequence[Hashable], cure: str = "Check the spelling") -> Indices:
        """The position of each id in `nodes`. An unknown id is an error."""
        found = self.find(ids)
        if (found < 0).any():
            unknown = dict.fromkeys(ids[i] for i in np.flatnonzero(found < 0).tolist())
            raise InputError(
                f"unknown node ids ({len(unknown):,}): {examples(unknown)}. "
                f"The nodes look like {examples(self.nodes)}. {cure}"
            )
        return found

    def with_nodes(self, ids: Iterable[Hashable]) -> "Hypergraph":
        """This hypergraph, with those of `ids` that are new appended as isolated nodes."""
        new = [node for node in dict.fromkeys(ids) if node not in self._position]
        H = self.incidence()
        H.resize(self.n_nodes + len(new), self.n_hyperedges)
        return self._on_nodes((*self.nodes, *new) if new else self.nodes, H)

    def renamed(self, names: Mapping[Any, Hashable]) -> "Hypergraph":
        """This hypergraph with each node under its new name. A node that has none keeps its id."""
        return self._on_nodes([names.get(node, node) for node in self.nodes], self.incidence())

    def reordered(self, order: Indices) -> "Hypergraph":
        """This hypergraph with the node at position ``order[i]`` moved to position ``i``."""
        if np.array_equal(order, np.arange(self.n_nodes)):
            return self
        return self._on_nodes(map(self.nodes.__getitem__, order.tolist()), self.incidence()[order])

    def _on_nodes(self, nodes: Iterable[Hashable], H: sp.sparray) -> "Hypergraph":
        kept: dict[str, Any] = {"weights": self.weights, "hyperedge_ids": self.hyperedge_ids}
        kept |= {"kinds": self._coded(), "times": self.times}
        return Hypergraph.from_incidence(H, nodes=nodes, weighted_members=True, **kept)

    def reweighted(
        self, *, weights: ArrayLike | None = None, member_weights: ArrayLike | None = None
    ) -> "Hypergraph":
        """This hypergraph with other weights. `member_weights` is aligned with `members`."""
        H = self.incidence()
        if member_weights is not None:
            H.data = check_weights(member_weights, "member_weights")
            if H.data.shape != self.members.shape:
                raise InputError(f"give a member weight for each of {self.n_memberships:,} members")
        weights = self.weights if weights is None else weights
        by_edge = H.T.astype(np.float64, copy=True)
        return self._sibling(by_edge, weights, self._ids, self._coded(), self.times)

    def select(self, hyperedges: ArrayLike) -> "Hypergraph":
        """The same nodes with some of the hyperedges, chosen by position or by a boolean mask."""
        chosen = np.asarray(hyperedges)
        kept = np.arange(self.n_hyperedges)[chosen if chosen.size else []]
        ids: Any = None  # a hyperedge may be chosen twice, and then ids could not be told apart
        if np.bincount(kept).max(initial=0) < 2:
            numbered = self.hyperedge_ids == range(self.n_hyperedges)
            ids = kept.tolist()
            ids = Distinct(ids if numbered else map(self.hyperedge_ids.__getitem__, ids))
        by_edge = self.incidence(bool if self.member_weights is None else np.float64).T
        times = None if self.times is None else self.times[kept]
        return self._sibling(by_edge[kept], self.weights[kept], ids, self._coded(kept), times)

    def of_kind(self, *kinds: str) -> "Hypergraph":
        """The same nodes with the hyperedges of these kinds."""
        if self.kind_codes is None or not {*kinds} <= {*self.kind_names}:
            found = f"Choose from {examples(self.kind_names, 12)}" if self.kind_names else ""
            unknown = examples(kind for kind in kinds if kind not in self.kind_names)
            raise InputError(f"no group is of the kind {unknown}. {found or 'Give them `kinds`'}")
        return self.select(np.isin(self.kind_names, kinds)[self.kind_codes])

    def with_kinds(self, kinds: GivenKinds) -> "Hypergraph":
        """This hypergraph with other kinds. None makes all hyperedges alike."""
        return self._sibling(self.incidence().T.copy(), self.weights, self._ids, kinds, self.times)

    def with_times(self, times: Any) -> "Hypergraph":
        """This hypergraph with other times, or with none."""
        return self._sibling(
            self.incidence().T.copy(), self.weights, self._ids, self._coded(), times
        )

    @property
    def _ids(self) -> Sequence[Any]:
        ids = self.hyperedge_ids
        return ids if isinstance(ids, range) else Distinct(ids)

    def with_hyperedges(self, hyperedges: Iterable[Iterable[Hashable]]) -> "Hypergraph":
        """The same nodes with other hyperedges, given by id."""
        flat, offsets = flatten(hyperedges)
        return self.with_positions(offsets, self.positions(flat))

    def with_positions(self, offsets: ArrayLike, members: ArrayLike) -> "Hypergraph":
        """The same nodes with other hyperedges, given like `offsets` and `members`."""
        by_edge = self._rows(offsets, members)
        by_edge.check_format()
        return self._sibling(by_edge)


def check_hypergraph(hg: object) -> None:
    if not isinstance(hg, Hypergraph):
        raise InputError(
            f"expected a Hypergraph, not a {type(hg).__name__}. Build one with "
            "Hypergraph(groups), Hypergraph.from_incidence(H) or read_hypergraph(path)"
        )
