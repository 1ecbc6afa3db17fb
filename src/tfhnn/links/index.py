"""A hypergraph prepared for questions about hyperedges: who is in what, and who resembles whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tfhnn._typing import Dense, Indices
from tfhnn.features.embedding import random_signs, unit_rows
from tfhnn.features.kinds import Pool, separated
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.embeddings import NodeEmbeddings
from tfhnn.propagation import propagate

PROJECTION_WIDTH = 128
PROJECTION_HOPS = (2, 10)  # the second continues from the first
NEIGHBOUR_WEIGHT = 0.1


class Adjacency(NamedTuple):
    """A hypergraph for the kernels. Node ``v`` is in ``joined[starts[v]:starts[v + 1]]``."""

    offsets: Indices
    members: Indices
    starts: Indices
    joined: Indices
    weights: Dense
    degrees: Dense


@dataclass(frozen=True)
class Index:
    """Each of `spaces` gives every node a unit vector.

    Random projections, once propagated, have cosines that estimate how much two nodes'
    neighbourhoods overlap, with no n x n matrix. With features, three more spaces hold them as
    they are, propagated, and propagated widely.
    """

    graph: Adjacency
    embeddings: NodeEmbeddings | None
    spaces: tuple[Dense, ...]

    @classmethod
    def build(cls, hg: Hypergraph, embeddings: NodeEmbeddings | None, seed: int) -> Self:
        spaces, Z = [], random_signs(seed, hg.n_nodes, PROJECTION_WIDTH)
        # On a dense hypergraph all rows near this direction, which would hide their differences.
        stationary = np.sqrt(hg.degrees + 1).astype(np.float32)
        stationary /= np.linalg.norm(stationary)
        for n_hops in PROJECTION_HOPS:
            Z = propagate(hg, Z, n_hops, 0, tolerance=1e-3)
            spaces.append(unit_rows(Z - np.outer(stationary, stationary @ Z)))
        if embeddings is not None:
            spaces += [embeddings.vectors, unit_rows(propagate(hg, embeddings.vectors, 2, 0.1))]
            wider = _with_neighbours(hg, embeddings.neighbours)
            spaces.append(unit_rows(propagate(wider, embeddings.vectors, 8, 0, tolerance=1e-2)))
        by_node = hg.incidence(bool).tocsr()
        starts, joined = by_node.indptr.astype(np.int32), by_node.indices.astype(np.int32)
        weights, degrees = hg.weights.astype(np.float32), (by_node @ hg.weights).astype(np.float32)
        graph = Adjacency(hg.offsets, hg.members, starts, joined, weights, degrees)
        return cls(graph, embeddings, tuple(spaces))

    @cached_property
    def popular(self) -> Indices:
        return np.argsort(-self.graph.degrees, kind="stable")


def index_kinds(
    hg: Hypergraph, pools: Sequence[Pool], embeddings: NodeEmbeddings | None, seed: int
) -> list[Index]:
    return [Index.build(part, embeddings, seed) for part in separated(hg, pools)]


def _with_neighbours(hg: Hypergraph, neighbours: Indices) -> Hypergraph:
    """`hg` and a light hyperedge of each node's neighbours, which joins up a scattered one."""
    offsets = hg.n_memberships + neighbours.shape[1] * np.arange(1, hg.n_nodes + 1)
    both = hg.with_positions(np.append(hg.offsets, offsets), np.append(hg.members, neighbours))
    return both.reweighted(weights=np.append(hg.weights, np.full(hg.n_nodes, NEIGHBOUR_WEIGHT)))
