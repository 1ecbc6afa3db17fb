"""Judging each kind of hyperedge by what it adds to a model with none."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.features.embedding import unit_rows
from tfhnn.features.kinds import Kinds, Pool
from tfhnn.features.target_features import PRIOR_WEIGHTS
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.propagation import propagate
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import Operator, comember_operator
from tfhnn.stacking.meta_learner import MetaLearner

WITNESSES = 3  # the kinds, best first, with which each other is compared


class Evidence(NamedTuple):
    """The share of the held-out loss that a kind saves, with its standard error."""

    saving: float
    error: float


def weigh(base: Mapping[str, Dense], alone: Dense, folds: Folds) -> Evidence:
    """`base` is the kind's target features, and `alone` the predictions with no hyperedges."""
    held, target = folds.held_out, folds.labels.target
    own = {"own": target.family.link(alone) - target.offset}
    _, predictions = MetaLearner.fit({**base, **own}, PRIOR_WEIGHTS | {"own": 1}, folds)
    before, after = (target.family.loss(held.encoded, mean) for mean in (alone, predictions))
    saved = (before - after) / (before.mean() + 1e-9)
    return Evidence(float(saved.mean()), float(saved.std() / len(saved) ** 0.5) + 1e-9)


def choose_kinds(
    pools: Sequence[Pool],
    parts: Sequence[Hypergraph],
    evidence: Sequence[Evidence],
    of_all: Callable[[], Evidence],
    known: Labels,
    soft_labels: Dense | None,
) -> Kinds:
    """A useful kind's weight grows with the loss that it saves for each of its memberships.

    `of_all` gives the evidence for their union, which decides where little else can.
    """
    saving, error = np.transpose(evidence)
    ranked, certain = np.argsort(-saving, kind="stable"), saving > thresholds.KIND_MARGIN * error
    unit = np.array([hg.weights.mean() or 1 for hg in parts])  # each kind may have its own
    mass = np.array([hg.weights @ (hg.sizes * (hg.sizes > 1)) for hg in parts]) / unit + 1e-9
    useful = certain.copy()
    if not useful.all():
        found = _agreement(parts, ranked, known, soft_labels)
        if found.max() > thresholds.AGREEMENT_MARGIN:
            # A small kind cannot prove much. It needs a fair part of what its size allows.
            reach = np.array([np.count_nonzero(hg.degrees) for hg in parts]) + 1
            fair = 0.4 * found.max() * np.sqrt(reach / reach[found.argmax()])
            useful |= found >= np.minimum(fair, thresholds.AGREEMENT_MARGIN)
        else:
            useful |= of_all().saving >= saving.max()
            useful[ranked[0]] = True
    if len(known) < thresholds.KIND_LABELS:
        return Kinds(pools, useful * unit[ranked[0]] / unit, [])
    # Kinds count alike, as far as their standard errors allow.
    alike = mass * max(saving @ useful / (mass @ useful), 1e-12)
    plausible = np.clip(alike, saving - error, np.maximum(saving + error, error))
    weights = useful * np.sqrt(plausible / mass) / unit
    major = certain & (saving > thresholds.SEPARATE_SHARE * (plausible @ useful))
    separate = ranked[major[ranked]][: thresholds.SEPARATE_KINDS * (useful.sum() > 1)]
    return Kinds(pools, weights / weights[ranked[useful[ranked]][0]], sorted(separate.tolist()))


def _agreement(
    parts: Sequence[Hypergraph], ranked: Indices, known: Labels, soft_labels: Dense | None
) -> Doubles:
    """How far each kind agrees with the soft labels or with another kind, in standard errors.

    Two agree if the labels that one suggests are alike among the co-members of the other. Unlike
    the held-out loss, this has every node to go on, so it can vouch for a small kind.
    """
    labels = np.zeros((parts[0].n_nodes, known.target.width), np.float32)
    soft = labels.copy() if soft_labels is None else soft_labels - known.target.prior
    labels[known.rows] = soft[known.rows] = known.encoded - known.target.prior

    def suggested(hg: Hypergraph) -> Dense:
        guesses = unit_rows(propagate(hg, labels, 16, 0.1, tolerance=1e-3))
        guesses[known.rows] = 0  # or any kind would seem to know these
        return guesses

    def alike(guesses: Dense, W: Operator) -> float:
        counted = guesses.any(1) & ~W.alone
        centred = (guesses - counted @ guesses / max(int(counted.sum()), 1)) * counted[:, None]
        products = np.vecdot(centred, hop(W, centred))
        return abs(products.sum()) / np.sqrt(2 * products @ products + 1e-9)  # a pair counts twice

    witnesses = {i: (suggested(parts[i]), comember_operator(parts[i])) for i in ranked[:WITNESSES]}
    found = []
    for kind, hg in enumerate(parts):
        guesses, W = witnesses.get(kind) or (suggested(hg), comember_operator(hg))
        others = [witness for i, witness in witnesses.items() if i != kind]
        both_ways = (max(alike(theirs, W), alike(guesses, its)) for theirs, its in others)
        found.append(max(alike(soft, W), *both_ways))
    return np.array(found)
