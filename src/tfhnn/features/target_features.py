"""The named features that come from other nodes' labels. They go straight to the meta-learner.

Each is a score relative to the target's prior, for the rows of its `Messages`. One function yields
those that share their work. Saved models refer to the names.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tfhnn._typing import Dense
from tfhnn.features.messages import Messages

Scores = Iterator[tuple[str, Dense]]
TargetFeature = Callable[[Messages], Scores]

# The meta-learner's weights before any evidence. The others start at 0.
PRIOR_WEIGHTS = {"labels_2_hops": 0.2, "labels_16_hops": 0.2, "soft_labels_4_hops": 0.3}


def label_spreading(m: Messages) -> Scores:
    # With few labels little weight arrives anywhere, so the smoothing shrinks to match.
    smoothing = 0.04 * max(float(m.labels[:, -1, -1].sum()), 1) / m.hg.n_nodes
    for n_hops in (2, 16):
        yield f"labels_{n_hops}_hops", m.scores(m.pick(m.propagate(m.labels, n_hops)), smoothing)


def soft_label_means(m: Messages) -> Scores:
    if m.soft_labels is None:
        return
    yield "soft_labels_4_hops", m.scores(m.pick(m.propagate(m.soft_labels, 4)), 0.02)
    sums = m.pick(m.over_comembers(m.soft_labels, m.gather(m.soft_labels)))
    yield "comember_soft_labels", m.scores(sums, 0.3)
    # These grow with the number of hyperedges. Against the two-hop neighbourhood, co-members show
    # hyperedges that are filled by quota, as committees are.
    yield "comembers_against_prior", m.root_degrees * m.scores(sums, 1.0)
    nearby = m.mean(m.pick(m.propagate(m.soft_labels, 2)), 0.02)
    yield "comembers_against_2_hops", m.root_degrees * m.scores(sums, 1.0, nearby)


def label_means(m: Messages) -> Scores:
    votes = m.pick(m.scatter(m.scores(m.hyperedge_sums, 2.0), m.hg.weights))
    yield "hyperedge_labels", votes / m.root_degrees
    del votes
    yield "comember_labels", m.scores(m.pick(m.comember_sums), 0.3)


def class_compatibility(m: Messages) -> Scores:
    """How well a node's co-members match those that each class tends to have, alike or not."""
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
