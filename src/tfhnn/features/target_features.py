"""The named features that come from other nodes' labels. They go straight to the meta-learner.

Each is a score relative to the target's prior, for the rows of its `Messages`. One function yields
those that share their work. Saved models refer to the names.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense
from tfhnn.features.embedding import unit_rows
from tfhnn.features.messages import Messages
from tfhnn.features.neighbourhood import structure
from tfhnn.features.spectral import spectral_embedding

Scores = Iterator[tuple[str, Dense]]
TargetFeature = Callable[[Messages], Scores]

# The meta-learner's weights before any evidence. The others start at 0.
PRIOR_WEIGHTS = {"labels_2_hops": 0.2, "labels_16_hops": 0.2, "soft_labels_4_hops": 0.3}
PRIOR_WEIGHTS |= {"spectral_near": 0.6, "spectral_far": 0.2}


def label_spreading(m: Messages) -> Scores:
    # With few labels little weight arrives anywhere, so the smoothing shrinks to match.
    smoothing = 0.04 * max(float(m.labels[:, -1, -1].sum()), 1) / m.hg.n_nodes
    for n_hops in (2, 16):
        yield f"labels_{n_hops}_hops", m.scores(m.pick(m.propagate(m.labels, n_hops)), smoothing)


def soft_label_means(m: Messages) -> Scores:
    if m.soft_labels is None:
        return
    yield "soft_labels_4_hops", m.scores(m.pick(m.propagate(m.soft_labels, 4)), 0.02)
    yield from _comember_soft_labels(m, sums := _soft_sums(m, m.soft_labels))
    # Against the two-hop neighbourhood, co-members show hyperedges that are filled by quota, as
    # committees are.
    nearby = m.mean(m.pick(m.propagate(m.soft_labels, 2)), 0.02)
    yield "comembers_against_2_hops", m.root_degrees * m.scores(sums, 1.0, nearby)


def comember_means(m: Messages) -> Scores:
    """The cheapest of the means above and below, for each of many kinds."""
    yield "comember_labels", m.scores(m.pick(m.comember_sums), 0.3)
    if m.soft_labels is not None:
        yield from _comember_soft_labels(m, _soft_sums(m, m.soft_labels))


def _soft_sums(m: Messages, soft_labels: Dense) -> Dense:
    return m.pick(m.over_comembers(soft_labels, m.gather(soft_labels)))


def _comember_soft_labels(m: Messages, sums: Dense) -> Scores:
    yield "comember_soft_labels", m.scores(sums, 0.3)
    # This grows with the number of hyperedges.
    yield "comembers_against_prior", m.root_degrees * m.scores(sums, 1.0)


def label_means(m: Messages) -> Scores:
    votes = m.pick(m.scatter(m.scores(m.hyperedge_sums, 2.0), m.hg.weights))
    yield "hyperedge_labels", votes / m.root_degrees
    del votes
    yield "comember_labels", m.scores(m.pick(m.comember_sums), 0.3)


def class_compatibility(m: Messages) -> Scores:
    """How well a node's co-members match those that each class tends to have, alike or not."""
    if m.target.numeric:
        return
    scores = np.empty_like(m.labels[..., :-1])
    for fold in range(scores.shape[1]):
        labels, sums = m.labels[:, fold], m.comember_sums[:, fold]
        around = np.maximum(sums[:, :-1], 0)
        around /= sums[:, -1:] + 0.3
        known = np.flatnonzero(labels[:, -1])
        pairs = labels[known, :-1].T @ around[known]
        usual = (pairs.sum(0) + 1) / (pairs.sum() + len(pairs))
        affinity = m.scores(np.c_[pairs, pairs.sum(1)], len(pairs) ** 0.5 + 5, usual)
        scores[:, fold] = around @ affinity.T
    yield "class_compatibility", m.pick(scores)


def structural_ridge(m: Messages) -> Scores:
    """For a kind that tells by how many hyperedges a node has, and not by who else is in them."""
    yield "structure", _ridge(m, structure(m.hg))


def spectral_ridge(m: Messages) -> Scores:
    """Ridge regression on the spectrum, as it is and smoothed. It needs far fewer labels."""
    draws = 3 if len(m.labelled) < thresholds.SPECTRAL_LABELS else 1
    totals: dict[str, np.ndarray] = {}
    for draw in range(draws):
        Z = spectral_embedding(m.hg, m.labelled, draw)
        for name, rows in (("near", Z), ("far", unit_rows(m.propagate(Z, 16)))):
            scores = _ridge(m, rows) * rows[m.rows].any(1, keepdims=True)
            totals[name] = totals.get(name, 0) + scores / draws
    yield from ((f"spectral_{name}", scores) for name, scores in totals.items())


def _ridge(m: Messages, Z: Dense) -> Dense:
    labels, known, prior = m.labels[m.labelled], Z[m.labelled], m.target.prior
    centre = known.sum(0) / max(len(known), 1)
    known = known - centre
    penalty = (np.square(known).sum() / max(len(known), 1) + 1e-3) * np.eye(
        Z.shape[1], dtype=np.float32
    )
    rows = Z[m.rows] - centre
    scores = np.empty((len(rows), len(prior)), np.float32)
    for fold in range(labels.shape[1]):
        sums, weights = labels[:, fold, :-1], labels[:, fold, -1:]
        gram, moments = known.T @ (weights * known), known.T @ (sums - weights * prior)
        asked = np.broadcast_to(m.folds == fold, len(rows))
        scores[asked] = rows[asked] @ np.linalg.solve(gram + penalty, moments)
    return m.target.family.slope(prior) * scores
