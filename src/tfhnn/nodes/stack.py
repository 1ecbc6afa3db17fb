"""Gathering all opinions about the nodes, and blending them."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.blend import Blend
from tfhnn.learners.folds import Folds
from tfhnn.memory import row_blocks
from tfhnn.nodes import features as feature_opinions
from tfhnn.nodes.base import Labels, Proba, Problem
from tfhnn.nodes.features import SLOT_CELLS, FeatureModel, Sources
from tfhnn.nodes.neighbours import EXPECTED, Neighbourhood
from tfhnn.progress import track

LAST = slice(-1, None)  # the slot that has seen all labels


class HeldOut(NamedTuple):
    """Training labels, with predictions that were made without them."""

    labels: Labels
    proba: Proba
    features_only: Proba | None

    @property
    def loss(self) -> float:
        return float(-np.log(self.proba[np.arange(len(self.proba)), self.labels.y] + 1e-9).mean())


@dataclass(frozen=True)
class DegreeGate:
    """Lets the blend's weights follow the log degree, within the range that had labels."""

    mean: float
    spread: float
    low: float
    high: float

    @classmethod
    def fit(cls, degrees: NDArray[np.float32]) -> Self:
        logs = np.log1p(degrees)
        return cls(*map(float, (logs.mean(), max(logs.std(), 0.1), logs.min(), logs.max())))

    def __call__(self, degrees: NDArray[np.float32]) -> NDArray[np.float32]:
        slope = 0.3 * (np.clip(np.log1p(degrees), self.low, self.high) - self.mean) / self.spread
        return np.stack([np.ones_like(slope), slope], 1)


@dataclass(frozen=True)
class Stack:
    weight_scale: float
    features: FeatureModel | None
    gate: DegreeGate
    blend: Blend

    @classmethod
    def fit(
        cls, problem: Problem, rng: np.random.Generator, files: ExitStack
    ) -> tuple[Self, Sources, HeldOut]:
        """`files` keeps the sources open."""
        folds, order = Folds.deal(problem.train.y, problem.n_classes, rng)
        train, weights = problem.train[order], problem.hg.weights
        # Next to the self-loop's weight of 1, small weights would switch message passing off.
        scale = max(1.0, 1 / float(weights[weights > 0].mean())) if weights.any() else 1.0
        problem = replace(problem, hg=_rescaled(problem.hg, scale), train=train)
        held = train[: folds.n_held]

        def blended(
            features: FeatureModel | None, sources: Sources, opinions: Any, alone: Proba | None
        ) -> tuple[Self, Sources, HeldOut]:
            around = Neighbourhood(sources.hg, folds.shares)
            opinions |= _held_out_opinions(around, train, folds, features, sources)
            gate = DegreeGate.fit(around.degrees[held.rows])
            expected = EXPECTED | (features.expected if features else {})
            blend, proba = Blend.fit(opinions, expected, gate(around.degrees[held.rows]), folds)
            final = features.only(LAST) if features else None
            return cls(scale, final, gate, blend), sources, HeldOut(held, proba, alone)

        if problem.X is None:
            return blended(None, Sources(problem.hg), {}, None)
        candidates = FeatureModel.candidates(problem, folds, rng, files)
        return min(starmap(blended, candidates), key=lambda fit: fit[2].loss)

    def sources(self, hg: Hypergraph, X: Any, files: ExitStack) -> Sources:
        hg = _rescaled(hg, self.weight_scale)
        return self.features.sources(hg, X, files) if self.features else Sources(hg)

    def apply(self, sources: Sources, known: Labels) -> tuple[Proba, Proba | None]:
        """Every node's probabilities: from everything, and from its features alone."""
        around, features = Neighbourhood(sources.hg, self.blend.shares), self.features
        own = features.opinions(sources, LAST, propagated=False) if features else {}
        beliefs = features.blended(own) if features else None

        def opinions() -> Iterator[tuple[str, Proba]]:
            if features:
                for group in (own, features.opinions(sources, LAST, propagated=True)):
                    yield from ((name, group.pop(name)[:, 0]) for name in list(group))
            evidence = around.evidence(known, np.ones((len(known), 1), bool), beliefs)
            yield from around.opinions(*evidence, slice(None), 0)

        proba = self.blend.proba(opinions(), self.gate(around.degrees))
        return proba, None if beliefs is None else beliefs[:, 0]


PARTS = (Stack, DegreeGate, Blend, *feature_opinions.PARTS)


def _rescaled(hg: Hypergraph, scale: float) -> Hypergraph:
    return hg if scale == 1 else hg.reweighted(weights=hg.weights * scale)


def _held_out_opinions(
    around: Neighbourhood,
    train: Labels,
    folds: Folds,
    features: FeatureModel | None,
    sources: Sources,
) -> dict[str, Proba]:
    pieces = []
    batches = list(row_blocks(folds.count, around.hg.n_nodes * folds.n_classes, SLOT_CELLS))
    for slots in track(batches, "Passing labels"):
        beliefs = None
        if features:
            beliefs = features.blended(features.opinions(sources, slots, propagated=False))
        seen = folds.fold[:, None] != np.arange(slots.start, slots.stop)
        held = ~seen.all(1)
        rows, slot = train.rows[held], folds.fold[held] - slots.start
        pieces.append(dict(around.opinions(*around.evidence(train, seen, beliefs), rows, slot)))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
