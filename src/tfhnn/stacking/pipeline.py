"""The one pipeline for nodes: named features, small learners, and a meta-learner."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._runtime.memory import row_blocks
from tfhnn._runtime.progress import track
from tfhnn._typing import Dense, Mask, Matrix
from tfhnn.features.messages import Messages
from tfhnn.features.node_features import Featuriser, NodeFeatures
from tfhnn.features.search import promising_propagations
from tfhnn.features.target_features import PRIOR_WEIGHTS, Scores, TargetFeature
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import FINAL, Folds, Labels, Splitter
from tfhnn.model_selection.splitters import StratifiedSplitter
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.stacking.learner import BaseModel, LearnerTable, Selection
from tfhnn.stacking.meta_learner import DegreeGate, MetaLearner


@dataclass(frozen=True)
class Recipe:
    """What an estimator puts through the pipeline.

    `own_learners` ignore the hypergraph, and their predictions become the soft labels.
    """

    own_learners: LearnerTable
    graph_learners: LearnerTable
    target_features: Sequence[TargetFeature]
    splitter: Splitter = field(default_factory=StratifiedSplitter)


@dataclass(frozen=True)
class Problem:
    """A checked request to fit. `described` marks the nodes that have features."""

    hg: Hypergraph
    X: Matrix
    encoder: FeatureEncoder
    described: Mask
    train: Labels
    validation: Labels


@stored("stack", "models", "meta_learner")
@dataclass(frozen=True)
class Stack:
    """Base models, and a meta-learner over their predictions and perhaps others."""

    models: Sequence[BaseModel]
    meta_learner: MetaLearner

    def base(self, features: NodeFeatures, folds: slice) -> Scores:
        width = len(self.meta_learner.offset)
        return ((model.name, model.predict(features, folds, width)) for model in self.models)

    def final(self) -> Self:
        """Without the folds' learners."""
        models = [replace(model, learners=model.learners[FINAL]) for model in self.models]
        return replace(self, models=models)


@stored("pipeline", "featuriser", "own", "gate", "graph")
@dataclass(frozen=True)
class Pipeline:
    """The meta-learner of `graph` also weighs the models of `own`, and the target features."""

    featuriser: Featuriser
    own: Stack | None
    gate: DegreeGate
    graph: Stack

    @property
    def settings(self) -> dict[str, object]:
        models = [*(self.own.models if self.own else ()), *self.graph.models]
        chosen = vars(self.featuriser.propagation) if self.featuriser.propagation else {}
        return chosen | {"learners": " + ".join(model.name for model in models) or "labels only"}

    def predict(
        self, recipe: Recipe, features: NodeFeatures, known: Labels
    ) -> tuple[Dense, Dense | None]:
        """Every node's prediction: from everything, and from its own features alone."""
        family, hg = known.target.family, features.hg
        own = dict(self.own.base(features, FINAL)) if self.own else {}
        soft = family.mean(self.own.meta_learner.predict(own.items())) if self.own else None

        def base() -> Scores:  # one at a time, to save memory
            yield from ((name, own.pop(name)[:, 0]) for name in list(own))
            yield from ((name, scores[:, 0]) for name, scores in self.graph.base(features, FINAL))
            messages = Messages.of(hg, known, np.ones((1, len(known)), bool), soft)
            for feature in recipe.target_features:
                yield from feature(messages)

        scores = self.graph.meta_learner.predict(base(), self.gate(hg.degrees))
        return family.mean(scores), None if soft is None else soft[:, 0]


class Fit(NamedTuple):
    """A pipeline, the features that it chose, and how it predicted the held-out labels."""

    pipeline: Pipeline
    features: NodeFeatures
    held_out: Labels
    predictions: Dense
    features_only: Dense | None
    skipped: dict[str, str]

    def loss(self) -> float:
        held = self.held_out
        return float(held.target.family.loss(held.encoded, self.predictions).mean())


def fit_pipeline(recipe: Recipe, problem: Problem, rng: Generator, files: ExitStack) -> Fit:
    """`files` keeps the features open."""
    hg, X, folds = problem.hg, problem.X, Folds.split(problem.train, recipe.splitter, rng)
    features = Featuriser.fit(hg, X, problem.encoder, rng)(hg, X, files)
    first = Selection(folds, rng).fit(recipe.own_learners, features)
    own, alone = None, None
    if first.models:
        meta, alone = MetaLearner.fit(first.scores, _prior_weights(first.models, 2), folds)
        own = Stack(first.models, meta)
        # The folds share most of the work, so they predict in one pass if there is room.
        if hg.n_nodes * len(folds.visible) * folds.labels.target.width <= thresholds.FOLD_CELLS:
            features.computed.update(own.base(features, slice(None)))
        if len(first.folds.labels) < len(folds.labels):
            first.skipped["labels"] = f"learners read {thresholds.LEARNER_ROWS:,} of them"

    def complete(features: NodeFeatures) -> Fit:
        second = Selection(folds, rng).fit(recipe.graph_learners, features)
        base = first.scores | second.scores | cross_fit(recipe, features, folds, own)
        priors = PRIOR_WEIGHTS | _prior_weights(first.models + second.models, 1)
        degrees = features.hg.degrees[folds.held_out.rows]
        gate = DegreeGate.fit(degrees)
        meta, predictions = MetaLearner.fit(base, priors, folds, gate(degrees))
        graph, skipped = Stack(second.models, meta).final(), first.skipped | second.skipped
        pipeline = Pipeline(features.settings, own.final() if own else None, gate, graph)
        return Fit(pipeline, features, folds.held_out, predictions, alone, skipped)

    candidates = promising_propagations(features, folds.labels, problem.validation, first.skipped)
    return min(map(complete, candidates), key=Fit.loss)


def cross_fit(
    recipe: Recipe, features: NodeFeatures, folds: Folds, own: Stack | None
) -> dict[str, Dense]:
    """The target features of each held-out label, from the labels that its fold may see."""
    hg, target, pieces = features.hg, folds.labels.target, []
    mean = target.family.mean
    batches = row_blocks(len(folds.visible) - 1, hg.n_nodes * target.width, thresholds.FOLD_CELLS)
    for batch in track(list(batches), "Propagating labels"):
        held = (batch.start <= folds.fold) & (folds.fold < batch.stop)
        rows, fold = folds.labels.rows[held], folds.fold[held] - batch.start
        soft = mean(own.meta_learner.predict(own.base(features, batch))) if own else None
        messages = Messages.of(hg, folds.labels, folds.seen[batch], soft)
        messages = replace(messages, rows=rows, folds=fold)
        pieces.append(dict(chain(*(feature(messages) for feature in recipe.target_features))))
        del messages, soft  # before the next batch is made
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _prior_weights(models: Sequence[BaseModel], total: float) -> dict[str, float]:
    """The flexible models share `total`. The others are overconfident, and only stand in."""
    flexible = [model for model in models if model.learners[0].flexible]
    chosen, total = (flexible, total) if flexible else (models, total / 4)
    return {model.name: total / len(chosen) for model in chosen}
