"""An order of nodes, hyperedges and columns that follows from what they hold.

A fit draws folds and samples by position. In this order it gives the same answers, to the last
digit, however the files were sorted. The keys are Weisfeiler-Lehman hashes, whose sums wrap
around, and so are the same in any order.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from tfhnn._arguments import Coded
from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Block, Indices, Keys
from tfhnn.hypergraph import Hypergraph

ROUNDS = 3


@dataclass(frozen=True)
class Order:
    """The given position of each node, hyperedge and column of features."""

    nodes: Indices
    hyperedges: Indices
    columns: Indices

    @classmethod
    def of(cls, hg: Hypergraph, X: Block | None, labelled: Indices, y: Indices) -> Self:
        nodes = np.zeros(hg.n_nodes, np.uint64)
        nodes[labelled] = _mixed(y.astype(np.uint64))
        H = _bits(hg.incidence())
        edges = given = _mixed(_bits(hg.weights))
        for trait in (hg.kind_codes, hg.times):
            edges = given = given if trait is None else _mixed(given + _bits(trait))
        columns = np.zeros(0, np.uint64)
        for step in range(ROUNDS):
            if X is not None and step == 1:
                columns, rows = _of_features(X, nodes)
                nodes += rows
            edges = _mixed(given + H.T @ _mixed(nodes))
            nodes = _mixed(nodes + H @ edges)
        names = _by_name(hg, nodes)
        hyperedges = np.lexsort((H.T @ _mixed(names), edges))
        # Nodes follow their first hyperedge. So copies of a pattern stay apart, and hops are fast.
        first = np.full(hg.n_nodes, hg.n_hyperedges)
        np.minimum.at(first, hg.members, np.repeat(hyperedges.argsort(), hg.sizes))
        return cls(np.lexsort((names, nodes, first)), hyperedges, columns.argsort(kind="stable"))

    @property
    def undone(self) -> "Order":
        return Order(self.nodes.argsort(), self.hyperedges.argsort(), self.columns.argsort())

    def hypergraph(self, hg: Hypergraph, named_like: Hypergraph | None = None) -> Hypergraph:
        """In this order. It has the ids of `named_like`, or else none."""
        edges, codes, times = self.hyperedges, hg.kind_codes, hg.times
        H = hg.incidence(bool if hg.member_weights is None else np.float64)[:, edges]
        H.indices, H.has_sorted_indices = self.nodes.argsort()[H.indices].astype(np.int32), False
        return Hypergraph.from_incidence(
            H,
            nodes=named_like.nodes if named_like else None,
            hyperedge_ids=named_like.hyperedge_ids if named_like else None,
            weights=hg.weights[edges],
            weighted_members=hg.member_weights is not None,
            kinds=None if codes is None else Coded(hg.kind_names, codes[edges]),
            times=None if times is None else times[edges],
        )


def _of_features(X: Block, nodes: Keys) -> tuple[Keys, Keys]:
    """The keys of the columns, and from those of the rows."""
    blocks = [slice(None)] if sp.issparse(X) else list(row_blocks(len(X), X.shape[1], 2**16))
    columns = _mixed(np.sum([_mixed(nodes[rows]) @ _bits(X[rows]) for rows in blocks], 0))
    return columns, np.concatenate([_bits(X[rows]) @ columns for rows in blocks])


def _by_name(hg: Hypergraph, keys: Keys) -> Keys:
    """Ranks that settle the order of nodes whose keys are equal."""
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    tied, ranks = np.flatnonzero(counts[which] > 1).tolist(), np.zeros(hg.n_nodes, np.uint64)
    if not isinstance(hg.nodes, range):  # shorter names first, so that numbers ascend as there
        tied.sort(key=lambda i: (len(name := str(hg.nodes[i])), name))
    ranks[tied] = np.arange(len(tied))
    return ranks


def _bits(values: Block) -> Block:
    """A whole number for each value, and 0 for 0."""
    if not isinstance(values, np.ndarray):
        return type(values)((_bits(values.data), values.indices, values.indptr), values.shape)
    with np.errstate(over="ignore"):
        return (values.astype(np.float32, copy=False) + 0).view(np.uint32).astype(np.uint64)


def _mixed(keys: Keys) -> Keys:
    """The last steps of SplitMix64."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
