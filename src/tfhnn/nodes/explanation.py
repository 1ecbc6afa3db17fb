"""Splitting a node's prediction among its features, its hyperedges and other nodes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.hypergraph import Hypergraph
from tfhnn.nodes.occlusion import Occlusion
from tfhnn.propagation import propagate
from tfhnn.propagation.operators import make_operator
from tfhnn.targets.answers import Answers
from tfhnn.targets.attribution import Attribution, Output, adding_up, effects_of
from tfhnn.targets.classes import Classes

Ranked = list[tuple[Hashable, float]]

N_HOPS = 2


@dataclass(frozen=True)
class Explanation(Attribution):
    """An `Attribution`, with what the hypergraph tells the node. Positive speaks for the `label`.

    Every node casts a vote, from its known label or else from its features. `evidence` is the sum
    of the votes that two hops of message passing bring here. It is split exactly, in two ways.

    Attributes
    ----------
    hyperedges : list of (hyperedge id, votes)
        The node's hyperedges, strongest first, each with all that arrives through it.
    neighbours : list of (node id, votes)
        The nodes whose votes arrive, strongest first.
    own : float
        The node's own vote. With either full list, it adds up to `evidence`.
    """

    evidence: float
    own: float
    hyperedges: Ranked
    neighbours: Ranked


class View(NamedTuple):
    """A model's view of a hypergraph: with the weights that it used, and its soft labels."""

    hg: Hypergraph
    answers: Answers
    soft_labels: Dense | None
    prior: Dense


def explained(
    view: View, row: int, output: Output, features: Occlusion | None, k: int | None
) -> Explanation:
    """The features lead from the prior to the soft label, and the groups on to the prediction."""
    hg, answers, soft, prior = view
    soft = np.broadcast_to(prior, answers.predictions.shape) if soft is None else soft
    votes, final, alone = _votes(view, output.position), output(answers.predictions), output(soft)
    own, by_edge, by_node = split_evidence(hg, row, votes)
    edges, nodes = hg.incidence(bool).T @ (np.arange(hg.n_nodes) == row), np.flatnonzero(by_node)
    edges, baseline = np.flatnonzero(edges), float(output(prior[None])[0])
    final[answers.known] = answers.y if answers.target.numeric else final[answers.known]

    # Over all unlabelled nodes, this much of a change in the prediction goes with a unit of votes.
    arrived = np.delete(propagate(hg, votes, N_HOPS, 0), answers.known)
    slope = arrived @ np.delete(final - alone, answers.known) / (arrived @ arrived + 1e-12)
    given, gain = row in answers.known, final[row] - alone[row]
    of_groups = slope * by_edge.sum() if given else gain * bool(by_edge.any())
    of_features = alone[row] - baseline + (0 if given else gain - of_groups)
    edge_effects = adding_up(slope * by_edge[edges], of_groups)
    kinds = np.zeros(len(edges), int) if hg.kind_codes is None else hg.kind_codes[edges]
    present, which = np.unique(kinds, return_inverse=True)
    names, raw, values = features or (["all features"], np.ones(1), [None])
    if view.soft_labels is None:
        names = ["being in no group with a label nearby"]
    parts = [
        effects_of("feature", names, adding_up(raw, of_features), k, values),
        effects_of(
            "kind",
            [(hg.kind_names or ["groups"])[i] for i in present],
            np.bincount(which, edge_effects),
            k,
        ),
        effects_of("label", ["given"], np.array([(gain - of_groups) * given]), k),
    ]
    parts = [part.filter(pl.col("contribution").abs() > 1e-12) for part in parts]
    ranked = []
    for kind, ids, rows, amounts, effects in (
        ("group", hg.hyperedge_ids, edges, by_edge, edge_effects),
        ("neighbour", hg.nodes, nodes, by_node, adding_up(slope * by_node[nodes], of_groups)),
    ):
        best = np.argsort(-amounts[rows], kind="stable")[:k]
        ranked.append([(ids[i], float(amounts[i])) for i in rows[best].tolist()])
        parts.append(effects_of(kind, [ids[i] for i in rows.tolist()], effects, k))
    told = hg.nodes[row], output.label, float(final[row]), baseline, pl.concat(parts)
    return Explanation(*told, own + float(by_node.sum()), own, *ranked)


def _votes(view: View, output: int) -> Doubles:
    hg, answers, soft, prior = view
    proba, known, one_class = (
        answers.predictions,
        answers.known,
        isinstance(answers.target, Classes),
    )
    signals = np.zeros_like(proba) + (0 if one_class else prior) if soft is None else soft.copy()
    signals[known] = proba[known]
    if one_class:
        return _votes_for_a_class(output, hg, signals, proba, known)
    return (signals[:, output] - prior[output]).astype(float)


def _votes_for_a_class(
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


def split_evidence(hg: Hypergraph, row: int, votes: Doubles) -> tuple[float, Doubles, Doubles]:
    """The evidence at `row`: its own part, and the rest by hyperedge and by node."""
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
    return own, by_edge, by_node
