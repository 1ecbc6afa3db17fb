"""The one pipeline for nodes: named features, small learners, and a meta-learner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense
from tfhnn.features.messages import Messages
from tfhnn.features.node_features import Features, Featuriser, NodeFeatures
from tfhnn.features.recency import arrivals
from tfhnn.features.target_features import Scores, TargetFeature, label_spreading
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import FINAL, Labels, Splitter
from tfhnn.model_selection.splitters import ForwardSplitter, StratifiedSplitter
from tfhnn.persistence.state import stored
from tfhnn.stacking.context import Context
from tfhnn.stacking.learner import BaseModel, Learner, LearnerTable
from tfhnn.stacking.meta_learner import DegreeGate, MetaLearner
from tfhnn.targets.base import Target


@dataclass(frozen=True)
class Recipe:
    """What an estimator puts through the pipeline.

    `own_learners` ignore the hypergraph, and their predictions become the soft labels. Of the
    target features, `kind_features` are computed for each kind, and `scarce_features` only where
    labels are scarce or nodes have no features. `context_learners` are the second stage.
    """

    own_learners: LearnerTable
    graph_learners: LearnerTable
    target_features: Sequence[TargetFeature]
    kind_features: Sequence[TargetFeature] = (label_spreading,)
    scarce_features: Sequence[TargetFeature] = ()
    context_learners: Sequence[type[Learner]] = ()
    splitter: Splitter = field(default_factory=StratifiedSplitter)

    def splitter_for(self, hg: Hypergraph, labels: Labels) -> Splitter:
        """With times, the newest labelled nodes stand in for those that arrive after them."""
        if hg.times is None or len(labels) < thresholds.FORWARD_LABELS:
            return self.splitter
        times = arrivals(hg)
        ours, others = np.sort(times[labels.rows]), np.delete(times, labels.rows)
        ours, others = ours[ours < np.inf], others[others < np.inf]
        held = min(len(ours) // 4, thresholds.HELD_OUT_ROWS)
        if not held or 2 * np.searchsorted(ours, start := ours[-held]) < len(ours):
            return self.splitter
        if np.count_nonzero(others < start) > 0.4 * len(others):
            return self.splitter
        times[times == np.inf] = -np.inf  # a node in no hyperedge is not known to be new
        return ForwardSplitter(times, np.array([start]), 0, "the nodes that arrived last")

    def passed(
        self, messages: Messages, scarce: bool, by_kind: Mapping[str, Hypergraph] | None = None
    ) -> Scores:
        for feature in (*self.target_features, *(self.scarce_features if scarce else ())):
            yield from feature(messages)
        for kind, part in (by_kind or {}).items():
            yield from of_kind(kind, self.passed_in(messages, part))

    def passed_in(self, messages: Messages, kind: Hypergraph) -> Scores:
        messages = replace(messages, hg=kind)
        for feature in self.kind_features:
            yield from feature(messages)


@stored("stack", "models", "meta_learner")
@dataclass(frozen=True)
class Stack:
    """Base models, and a meta-learner over their predictions and perhaps others."""

    models: Sequence[BaseModel]
    meta_learner: MetaLearner

    def base(self, features: Features, folds: slice) -> Scores:
        width = len(self.meta_learner.offset)
        return ((model.name, model.predict(features, folds, width)) for model in self.models)

    def soft_labels(self, features: NodeFeatures, folds: slice, target: Target) -> Dense:
        return target.family.mean(self.meta_learner.predict(self.base(features, folds)))

    def final(self) -> Self:
        """Without the folds' learners."""
        models = [replace(model, learners=model.learners[FINAL]) for model in self.models]
        return replace(self, models=models)


@stored("pipeline", "featuriser", "own", "gate", "graph", "scarce", "context")
@dataclass(frozen=True)
class Pipeline:
    """The meta-learner of `graph` also weighs the models of `own`, and the target features."""

    featuriser: Featuriser
    own: Stack | None
    gate: DegreeGate
    graph: Stack
    scarce: bool
    context: Context | None = None

    @property
    def settings(self) -> dict[str, object]:
        models = [*(self.own.models if self.own else ()), *self.graph.models]
        chosen = vars(self.featuriser.propagation) if self.featuriser.propagation else {}
        chosen = chosen | ({"half_life": life} if (life := self.featuriser.half_life) else {})
        names = [
            *(model.name for model in models),
            *(self.context.learners if self.context else ()),
        ]
        return chosen | {"learners": " + ".join(names) or "labels only"}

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
            yield from recipe.passed(messages, self.scarce, features.by_kind)

        def noted(scores: Scores) -> Scores:  # but for those that the second stage reads
            for name, values in scores:
                if self.context and name in self.context.inputs:
                    inputs[name] = values
                yield name, values

        inputs: dict[str, Dense] = {}
        scores = self.graph.meta_learner.predict(noted(base()), self.gate(hg.degrees))
        if self.context:
            scores -= known.target.offset
            scores = self.context.predict(features, inputs, scores, known.target)
        return family.mean(scores), None if soft is None else soft[:, 0]


def of_kind(kind: str, scores: Iterable[tuple[str, Dense]]) -> Scores:
    return ((f"{name} in {kind}", values) for name, values in scores)
