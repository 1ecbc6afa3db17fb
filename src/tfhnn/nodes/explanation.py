"""Splitting the evidence that reaches a node among its hyperedges, and among other nodes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.hypergraph import Hypergraph
from tfhnn.propagation import propagate
from tfhnn.propagation.operators import make_operator

Ranked = list[tuple[Hashable, float]]

N_HOPS = 2


@dataclass(frozen=True)
class Explanation:
    """What the hypergraph tells a node about its predicted `label`. Positive speaks for it.

    Every node casts a vote, from its known label or else from its features. `evidence` is the sum
    of the votes that two hops of message passing bring here. It is split exactly, in two ways.

    Attributes
    ----------
    hyperedges : list of (hyperedge id, contribution)
        The node's hyperedges, strongest first, each with all that arrives through it.
    neighbours : list of (node id, contribution)
        The nodes whose votes arrive, strongest first.
    own : float
        The node's own vote. With either full list, it adds up to `evidence`.
    """

    node: Hashable
    label: Hashable
    probability: float
    evidence: float
    own: float
    hyperedges: Ranked
    neighbours: Ranked


def votes_for(
    label: int, hg: Hypergraph, signals: Dense, proba: Dense, labelled: Indices
) -> Doubles:
    """How much each node's signal speaks for a class, going by the model's own predictions.

    A class counts for `label` if it reaches the nodes predicted to be `label` more than it reaches
    others. That is `label` itself where co-members agree, and its partners where they differ.
    """
    arrived = propagate(hg, signals, N_HOPS, 0)
    arrived /= arrived.sum(1, keepdims=True) + 1e-12
    arrived[labelled] = 0  # their own labels would drown out their neighbours'
    # One imagined node of each class, among its own kind, settles hypergraphs that are too small.
    typical = proba[:, label] @ arrived + (np.arange(signals.shape[1]) == label) + 0.1
    overall = arrived.sum(0) + 1.1
    return signals @ np.log(typical / typical.sum() * overall.sum() / overall)


def split_evidence(
    hg: Hypergraph, row: int, votes: Doubles, k: int | None
) -> tuple[float, float, Ranked, Ranked]:
    """The evidence at `row`, its own part, and the `k` top hyperedges and neighbours."""
    alone = np.zeros(hg.n_nodes)
    alone[row] = 1
    by_node = propagate(hg, alone, N_HOPS, 0) * votes  # S is symmetric: this is its row
    own, by_node[row] = float(by_node[row]), 0
    # A vote is credited to the last hyperedge on its way. After that it only stays at the node.
    W, H = make_operator(hg), hg.incidence()
    travelling, waiting = np.where(alone, 0, votes), np.zeros(hg.n_nodes)
    for _ in range(N_HOPS):
        waiting = W.own[row] * waiting + travelling
        travelling = propagate(hg, travelling, 1, 0)
    membership = H.T @ alone
    by_edge = W.left[row] * membership * W.edge * (H.T @ (W.right * waiting))
    hyperedges = _ranked(hg.hyperedge_ids, by_edge, membership != 0, k)
    return own + float(by_node.sum()), own, hyperedges, _ranked(hg.nodes, by_node, by_node != 0, k)


def _ranked(ids: Sequence[Hashable], values: Doubles, listed: Mask, k: int | None) -> Ranked:
    rows = np.flatnonzero(listed)
    rows = rows[np.argsort(-values[rows], kind="stable")[:k]]
    return [(ids[row], float(values[row])) for row in rows.tolist()]
