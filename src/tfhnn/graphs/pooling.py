"""One row of numbers for each hypergraph, from one propagation over all of them."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.hypergraph import Hypergraph
from tfhnn.propagation import propagate
from tfhnn.propagation.operators import inverse

BINS = np.array([0, 1, 2, 3, 4, 5, 7, 11, 21])  # of degrees and sizes
HOPS = (1, 3)  # the second continues from the first


def side_by_side(hypergraphs: Sequence[Hypergraph]) -> Hypergraph:
    """The disjoint union, with its nodes numbered in order."""
    n_nodes = np.array([hg.n_nodes for hg in hypergraphs])
    shift = np.repeat(np.cumsum(n_nodes) - n_nodes, [hg.n_memberships for hg in hypergraphs])
    members = np.concatenate([hg.members for hg in hypergraphs]) + shift
    offsets = np.cumsum(np.concatenate([[0], *(hg.sizes for hg in hypergraphs)]))
    entries = [
        np.ones(hg.n_memberships) if hg.member_weights is None else hg.member_weights
        for hg in hypergraphs
    ]
    H = sp.csc_array((np.concatenate(entries), members, offsets), (n_nodes.sum(), len(offsets) - 1))
    weights = np.concatenate([hg.weights for hg in hypergraphs])
    return Hypergraph.from_incidence(H, weights=weights, weighted_members=True)


def pool(hypergraphs: Sequence[Hypergraph], features: Dense | None) -> Dense:
    """`features` has the rows of all the hypergraphs' nodes, one hypergraph after another."""
    union = side_by_side(hypergraphs)
    n_nodes = np.array([hg.n_nodes for hg in hypergraphs])
    n_edges = np.array([hg.n_hyperedges for hg in hypergraphs])
    H, sizes, degrees = union.incidence(np.float32), union.sizes, union.degrees
    per_member, per_edge = inverse(sizes)[:, None], inverse(degrees)[:, None]

    def over_members(values: np.ndarray) -> np.ndarray:
        return per_member * (H.T @ values)

    def over_hyperedges(values: np.ndarray) -> np.ndarray:
        return per_edge * (H @ (union.weights[:, None] * values))

    log_sizes, log_degrees = np.log1p(sizes)[:, None], np.log1p(degrees)[:, None]
    # For a hyperedge: its size, and its members' mean degree, spread, and share in no other.
    mean, square, private = over_members(np.hstack([log_degrees, log_degrees**2, per_edge])).T
    edges = np.column_stack([log_sizes, mean, np.maximum(square - mean**2, 0), private])
    nodes = np.hstack([log_degrees, over_hyperedges(edges)], dtype=np.float32)

    def columns() -> Iterator[np.ndarray]:
        yield np.column_stack([n_nodes, n_edges, n_edges * inverse(n_nodes)])
        for values, counts in ((degrees, n_nodes), (sizes, n_edges)):
            histogram = _sums(np.eye(len(BINS))[np.searchsorted(BINS, values, "right") - 1], counts)
            yield from (histogram, histogram * inverse(counts)[:, None])
            yield from _statistics(values[:, None], counts)
        yield _sums(sizes[:, None], n_edges)
        yield from _statistics(edges[:, 1:], n_edges)
        for Z in (nodes,) if features is None else (nodes, features):
            yield from _statistics(Z, n_nodes)
            for n_hops in HOPS:
                Z = propagate(union, Z, n_hops, 0)
                yield from _statistics(Z, n_nodes)
            yield from _statistics(over_members(Z), n_edges)

    # Rounding hides the order of summation, which would tell two copies of one shape apart.
    return np.hstack(list(columns())).round(4).astype(np.float32)


def _reduce(function: np.ufunc, values: np.ndarray, counts: Indices) -> Doubles:
    out, filled = np.zeros((len(counts), values.shape[1])), counts > 0
    if filled.any():
        out[filled] = function.reduceat(values, (np.cumsum(counts) - counts)[filled], dtype=float)
    return out


def _sums(values: np.ndarray, counts: Indices) -> Doubles:
    return _reduce(np.add, values, counts)


def _statistics(values: np.ndarray, counts: Indices) -> list[Doubles]:
    """The mean, deviation, least and greatest of each run of `counts` rows."""
    share = inverse(counts)[:, None]
    mean = _sums(values, counts) * share
    spread = np.sqrt(_sums((values - np.repeat(mean, counts, 0)) ** 2, counts) * share)
    return [mean, spread, _reduce(np.minimum, values, counts), _reduce(np.maximum, values, counts)]
