"""The named features that learners read. They use no labels."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from tfhnn._typing import Block, Indices, Matrix
from tfhnn.features.embedding import Embedding
from tfhnn.features.kinds import Kinds
from tfhnn.features.matrices import SideBySide, map_rows, mapped, propagated, take, take_sparse
from tfhnn.features.member_weights import weigh_members
from tfhnn.features.neighbourhood import describe
from tfhnn.features.recency import decayed
from tfhnn.hypergraph import Hypergraph
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.encoder import FeatureEncoder

OWN = "own", "numeric", "words"  # the features that ignore the hypergraph


@stored("propagation", "n_hops", "alpha", "weigh_members")
@dataclass(frozen=True)
class Propagation:
    """How features are propagated."""

    n_hops: int
    alpha: float
    weigh_members: bool = False


@stored("featuriser", "weight_scale", "embedding", "propagation", "kinds", "followed", "half_life")
@dataclass(frozen=True)
class Featuriser:
    """What a fit chose for its features. What the data gave no ground for is None.

    `followed` are the numeric columns that describe a node's co-members.
    """

    weight_scale: float
    embedding: Embedding | None
    propagation: Propagation | None = None
    kinds: Kinds | None = None
    followed: Indices | None = None
    half_life: float | None = None

    @classmethod
    def fit(cls, hg: Hypergraph, X: Matrix, encoder: FeatureEncoder, rng: Generator) -> Self:
        # Next to the self-loop's weight of 1, small weights would switch message passing off.
        weights = hg.weights[hg.weights > 0]
        scale = max(1.0, 1 / float(weights.mean())) if len(weights) else 1.0
        return cls(scale, None if X is None else Embedding.fit(X, encoder, rng, 512, emphasis=1.25))

    def __call__(self, hg: Hypergraph, X: Matrix, files: ExitStack) -> "NodeFeatures":
        return self.resumed(hg, X, files, {})

    def resumed(
        self, hg: Hypergraph, X: Matrix, files: ExitStack, computed: dict[str, Matrix]
    ) -> "NodeFeatures":
        hg = hg if self.weight_scale == 1 else hg.reweighted(weights=hg.weights * self.weight_scale)
        features = NodeFeatures(computed, hg, {}, X, self, files)
        features = features.decaying(self.half_life)
        return features.weighing(self.kinds).propagating(self.propagation)


@dataclass(frozen=True)
class Features:
    """``features[name]`` has a row for each item, or is None."""

    computed: dict[str, Matrix]

    def __getitem__(self, name: str) -> Matrix:
        return self.computed[name]

    def sample(self, name: str, rows: Any) -> Block:
        """Some rows, in memory."""
        return self[name][rows]


@dataclass(frozen=True)
class NodeFeatures(Features):
    """The features of a hypergraph's nodes. Each is computed on first use."""

    hg: Hypergraph
    by_kind: dict[str, Hypergraph]  # those that are also propagated on their own
    X: Matrix
    settings: Featuriser
    files: ExitStack  # keeps the matrices that are too large for memory

    def __getitem__(self, name: str) -> Matrix:
        if name not in self.computed:
            self.computed[name] = FEATURES[name](self)
        return self.computed[name]

    def sample(self, name: str, rows: Indices) -> Block:
        # The user's own matrix may be too wide to make dense.
        return (take_sparse if self[name] is self.X else take)(self[name], rows)

    def on(self, hg: Hypergraph, files: ExitStack) -> "NodeFeatures":
        """The same nodes with other hyperedges. What ignores those is not computed again."""
        kept = {name: X for name, X in self.computed.items() if name.startswith(OWN)}
        return self.settings.resumed(hg, self.X, files, kept)

    def choosing(self, **settings: Any) -> Self:
        """With other settings, for the features that are still to be computed."""
        return replace(
            self, settings=replace(self.settings, **settings), computed={**self.computed}
        )

    def decaying(self, half_life: float | None) -> Self:
        return replace(self.choosing(half_life=half_life), hg=decayed(self.hg, half_life))

    def weighing(self, kinds: Kinds | None) -> Self:
        if kinds is None:
            return self
        hg = kinds.together(self.hg)
        return replace(self.choosing(kinds=kinds), hg=hg, by_kind=kinds.apart(self.hg))

    def propagating(self, propagation: Propagation | None) -> Self:
        weighed = propagation and propagation.weigh_members
        hg = weigh_members(self.hg, self["own"]) if weighed else self.hg
        return replace(self.choosing(propagation=propagation), hg=hg)


def own(features: NodeFeatures) -> Matrix:
    """The node's own features, on one scale."""
    if not (embedding := features.settings.embedding):
        return None
    return features.files.enter_context(mapped(embedding, features.X, embedding.width))


def numeric(features: NodeFeatures) -> Matrix:
    """Of those, the columns that are no mixtures of words."""
    embedding = features.settings.embedding
    return features["own"][:, : embedding.scaler.width] if embedding and embedding.scaler else None


def words(features: NodeFeatures) -> Matrix:
    """The word counts as given, since LSA would miss a single word that decides the label."""
    embedding = features.settings.embedding
    return features.X if embedding and embedding.lsa else None


def propagated_own(features: NodeFeatures) -> Matrix:
    """``S X``."""
    if not (chosen := features.settings.propagation):
        return None
    Z = propagated(features.hg, features["own"], chosen.n_hops, chosen.alpha)
    return features.files.enter_context(Z)


def neighbourhood(features: NodeFeatures) -> Matrix:
    """The followed columns, and for each kind a node's structure and its co-members' columns."""
    X, columns = np.empty((features.hg.n_nodes, 0), np.float32), features.settings.followed
    if columns is not None and len(columns):
        X = map_rows(itemgetter(np.s_[:, columns]), features["numeric"], len(columns))
    parts, kinds = [*features.by_kind.values()], features.settings.kinds
    if kinds is None or len(parts) < np.count_nonzero(kinds.weights):
        parts.append(features.hg)
    return SideBySide([X, *(part for hg in parts for part in describe(hg, X))])


# Saved models refer to these names.
FEATURES = {"own": own, "numeric": numeric, "words": words, "propagated": propagated_own}
FEATURES["neighbourhood"] = neighbourhood
