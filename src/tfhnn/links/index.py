"""A hypergraph prepared for questions about groups: who is in what, and who resembles whom."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.embedding import random_signs, unit_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.traits import Traits
from tfhnn.propagation import propagate

Array = NDArray[np.float32]

SIGNATURE_WIDTH = 128
SIGNATURE_HOPS = (2, 10)  # the second continues from the first
LOOKALIKE_WEIGHT = 0.1


@dataclass(frozen=True)
class Index:
    """Node ``v`` is in the hyperedges ``joined[starts[v]:starts[v + 1]]``.

    Each of `spaces` gives every node a unit vector. Random signatures, once propagated, have
    cosines that estimate how much two nodes' neighbourhoods overlap, with no n x n matrix. With
    features, three more spaces hold them as they are, propagated, and propagated widely.
    """

    hg: Hypergraph
    traits: Traits | None
    starts: NDArray[np.int32]
    joined: NDArray[np.int32]
    sizes: NDArray[np.int32]
    weights: Array
    degrees: Array
    spaces: tuple[Array, ...]

    @classmethod
    def build(cls, hg: Hypergraph, traits: Traits | None, seed: int) -> Self:
        by_node = hg.incidence(bool).tocsr()
        spaces, signatures = [], random_signs(seed, hg.n_nodes, SIGNATURE_WIDTH)
        for n_hops in SIGNATURE_HOPS:
            signatures = propagate(hg, signatures, n_hops, 0, tolerance=1e-3)
            # On a dense hypergraph all rows near one direction, which would hide their differences.
            spaces.append(unit_rows(signatures - _common_part(hg, signatures)))
        if traits is not None:
            spaces += [traits.vectors, unit_rows(propagate(hg, traits.vectors, 2, 0.1))]
            wider = _with_lookalikes(hg, traits.lookalikes)
            spaces.append(unit_rows(propagate(wider, traits.vectors, 8, 0, tolerance=1e-2)))
        starts, joined = by_node.indptr.astype(np.int32), by_node.indices.astype(np.int32)
        weights, degrees = hg.weights.astype(np.float32), (by_node @ hg.weights).astype(np.float32)
        return cls(hg, traits, starts, joined, hg.sizes, weights, degrees, tuple(spaces))

    @cached_property
    def by_node(self) -> sp.csr_array:
        parts = np.ones(len(self.joined), np.float32), self.joined, self.starts
        return sp.csr_array(parts, (self.hg.n_nodes, self.hg.n_hyperedges))

    @cached_property
    def met(self) -> sp.csr_array:
        """1 where two nodes share a hyperedge. It is n x n, so for small hypergraphs only."""
        return (self.by_node @ self.by_node.T).sign()

    @cached_property
    def popular(self) -> NDArray[np.intp]:
        return np.argsort(-self.degrees, kind="stable")


def _with_lookalikes(hg: Hypergraph, lookalikes: NDArray[np.int32]) -> Hypergraph:
    """`hg` and a light hyperedge of each node's lookalikes, which joins up a scattered one."""
    offsets = hg.n_memberships + lookalikes.shape[1] * np.arange(1, hg.n_nodes + 1)
    both = hg.with_positions(np.append(hg.offsets, offsets), np.append(hg.members, lookalikes))
    return both.reweighted(weights=np.append(hg.weights, np.full(hg.n_nodes, LOOKALIKE_WEIGHT)))


def _common_part(hg: Hypergraph, Z: Array) -> Any:
    stationary = np.sqrt(hg.degrees + 1).astype(np.float32)
    stationary /= np.linalg.norm(stationary)
    return np.outer(stationary, stationary @ Z)
