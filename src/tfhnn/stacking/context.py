"""The second stage: learners that read base predictions beside a node's neighbourhood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.features.matrices import SideBySide, map_rows
from tfhnn.features.neighbourhood import STATISTICS, telling_columns
from tfhnn.features.node_features import NodeFeatures
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.persistence.state import TAGS, stored
from tfhnn.stacking.learner import Learner, Skipped, gain_over, held_out_scores
from tfhnn.stacking.meta_learner import MetaLearner
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial

# Hiding a fold moves a large hyperedge's mean label slightly against that fold. A learner that can
# tell the hyperedges apart would learn to read this, so it trains on scores with as much noise.
NOISE = 0.35
CROWD = 20  # labelled co-members from which it takes all that noise. Smaller groups are too many


@stored("context", "inputs", "learners", "meta_learner")
@dataclass(frozen=True)
class Context:
    """`learners` read the base predictions `inputs`, and are weighed with the first stage."""

    inputs: Sequence[str]
    learners: dict[str, Learner]
    meta_learner: MetaLearner

    @classmethod
    def fit(
        cls,
        kinds: Sequence[type[Learner]],
        features: NodeFeatures,
        base: Mapping[str, Dense],
        blend: Dense,
        folds: Folds,
        rng: Generator,
        skipped: dict[str, str],
    ) -> tuple[Self, Dense] | None:
        """Also its held-out predictions. `base` has the most important first."""
        folds = folds.within_held_out()
        held, target = folds.labels, folds.labels.target
        inputs = list(base)[: thresholds.CONTEXT_SCORES // target.width]
        scores = np.hstack([_as_columns(base[name], target) for name in inputs])
        X = np.c_[scores, features.sample("neighbourhood", held.rows)]
        blurred = X.copy()
        blurred[:, : scores.shape[1]] += rng.normal(0, _noise(features.hg, held), scores.shape)
        own = features["own"]
        wide = own is not None and own.shape[1] > 2 * thresholds.CONTEXT_COLUMNS
        unpromising = wide and len(held) < thresholds.CONTEXT_TRIAL_LABELS
        least = max(thresholds.CONTEXT_GAIN, thresholds.CONTEXT_LUCK / len(held))
        learners: dict[str, Learner] = {}
        stacked = {"blend": blend}
        for kind in kinds:
            name = f"context_{TAGS[kind]}"
            try:
                if kind.flexible and unpromising and not learners:
                    raise Skipped("a linear model on the same columns added nothing")
                each = kind.fit(blurred, folds, blend, rng)
                found = held_out_scores(each, X, folds)
                if gain_over(blend, found, held) < least:
                    raise Skipped("it added nothing to the first stage")
                learners[name], stacked[name] = each[-1], found
            except Skipped as why:
                skipped[name] = str(why)
        if not learners:
            return None
        priors = dict.fromkeys(stacked, 1 / len(stacked))
        meta, predictions = MetaLearner.fit(stacked, priors, folds, non_negative=True)
        return cls(inputs, learners, meta), predictions

    def predict(
        self, features: NodeFeatures, base: Mapping[str, Dense], blend: Dense, target: Target
    ) -> Dense:
        """Scores for every node."""
        scores = [_as_columns(base[name], target) for name in self.inputs]
        X = SideBySide([*scores, features["neighbourhood"]])
        found = ((n, map_rows(one.predict, X, target.width)) for n, one in self.learners.items())
        return self.meta_learner.predict([("blend", blend), *found])


def obstacle(labels: Labels) -> str | None:
    """Why there can be no second stage."""
    if len(labels) < thresholds.CONTEXT_LABELS:
        return f"fewer than {thresholds.CONTEXT_LABELS} labels"
    if labels.target.width > thresholds.CONTEXT_CLASSES:
        return f"more than {thresholds.CONTEXT_CLASSES} classes"
    return None


def columns_to_follow(features: NodeFeatures, labels: Labels) -> Indices | None:
    if features["numeric"] is None:
        return None
    cells = STATISTICS * features.hg.n_nodes * (len(features.by_kind) + 1)
    most = min(thresholds.CONTEXT_COLUMNS, thresholds.CONTEXT_CELLS // cells)
    return telling_columns(features.sample("numeric", labels.rows), labels.encoded, most)


def _noise(hg: Hypergraph, labels: Labels) -> Doubles:
    H = hg.incidence(bool).tocsr()[labels.rows]
    comembers = H @ ((H.sum(axis=0) - 1) * (hg.weights > 0))
    return NOISE * np.clip(comembers / CROWD, 0.3, 1)[:, None]


def _as_columns(scores: Dense, target: Target) -> Dense:
    repeated = isinstance(target.family, Multinomial) and target.width == 2
    return target.family.centred(scores)[:, int(repeated) :]
