"""Opinions about a node's class that come from features: its own, and the propagated ones."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.embedding import Embedding, Numbers, Topics
from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.blend import Blend
from tfhnn.learners.boosting import Boosting
from tfhnn.learners.centroids import Centroids
from tfhnn.learners.folds import Folds
from tfhnn.learners.kernel import ANGULAR_WIDTH, LANDMARKS, KernelRidge
from tfhnn.learners.trees import Forest
from tfhnn.matrices import map_rows, mapped, propagated, take
from tfhnn.memory import row_blocks
from tfhnn.nodes.base import Problem
from tfhnn.nodes.search import Passing, promising_passings

Array = NDArray[np.float32]

SAMPLE_ROWS = 40_000  # labelled rows that the learners read; message passing uses all labels
SLOT_CELLS = 2**24  # nodes x slots x classes that are held together
WORTH = 0.98  # below this share of a simpler learner's accuracy, a learner only adds noise and cost


@dataclass(frozen=True)
class Sources:
    """What the learners read, each with a row per node, and the hypergraph that was used."""

    hg: Hypergraph
    raw: Any = None
    own: Any = None
    propagated: Any = None
    scored: dict[str, Array] | None = None  # the own opinions of all slots, if they were kept


@dataclass(frozen=True)
class FeatureModel:
    """Learners named "SOURCE KIND", and the blend of those that ignore the hypergraph."""

    embedding: Embedding
    passing: Passing
    learners: dict[str, Any]
    alone: Blend
    n_slots: int

    @classmethod
    def candidates(
        cls, problem: Problem, folds: Folds, rng: np.random.Generator, files: ExitStack
    ) -> Iterator[tuple[Self, Sources, dict[str, Array], Array]]:
        """A model for each promising way to pass messages.

        Each comes with its sources, its held-out opinions, and the held-out probabilities from
        features alone. `problem.train` is in the order of `folds`. `files` keeps the sources open.
        """
        X = problem.X
        embedding = Embedding.fit(X, problem.encoder, rng, rank=512, emphasis=1.25)
        folds, rows = folds[:SAMPLE_ROWS], problem.train.rows[:SAMPLE_ROWS]
        own = files.enter_context(mapped(embedding, X, embedding.width))
        sample = take(own, rows)
        fits = _dense_learners("own", sample, folds)
        if embedding.topics:  # the topics would miss a single word that decides the class
            fits["raw words"] = Centroids.fit(_sparse_rows(X, rows), folds, presence=True)
        # A few common words among word counts are no table, and trees would only cost time.
        tabular = not problem.encoder.is_matrix or not embedding.topics
        if embedding.numbers and (tabular or embedding.numbers.width > 8):
            rival = max((held for _, held in fits.values()), key=folds.accuracy)
            trees = Boosting.fit(sample[:, : embedding.numbers.width], folds, rival, rng)
            if trees and folds.accuracy(trees[1]) > WORTH * folds.accuracy(rival):
                fits["own trees"] = trees
        opinions = {name: held for name, (_, held) in fits.items()}
        ones = np.ones((folds.n_held, 1), np.float32)
        alone, proba = Blend.fit(opinions, _expected(opinions), ones, folds)
        shape, scored = (folds.count + 1, folds.n_classes), None
        if X.shape[0] * shape[0] * shape[1] <= SLOT_CELLS:  # each candidate would score them again
            learners = {name: learner for name, (learner, _) in fits.items()}
            scored = _opinions(learners, Sources(problem.hg, X, own), shape)
        for passing, hg in promising_passings(problem.hg, own, rows, folds, problem.validation):
            sources = replace(_sources(hg, X, own, passing, files), scored=scored)
            both = fits | _dense_learners("propagated", take(sources.propagated, rows), folds)
            learners = {name: learner for name, (learner, _) in both.items()}
            model = cls(embedding, passing, learners, alone, folds.count + 1)
            yield model, sources, {name: held for name, (_, held) in both.items()}, proba

    @property
    def expected(self) -> dict[str, float]:
        return {name: weight / 2 for name, weight in _expected(self.learners).items()}

    @property
    def settings(self) -> dict[str, Any]:
        return vars(self.passing) | {"learners": " + ".join(self.learners)}

    def only(self, slots: slice) -> Self:
        learners = {name: learner.only(slots) for name, learner in self.learners.items()}
        return replace(self, learners=learners, n_slots=len(range(self.n_slots)[slots]))

    def sources(self, hg: Hypergraph, X: Any, files: ExitStack) -> Sources:
        own = files.enter_context(mapped(self.embedding, X, self.embedding.width))
        return _sources(self.passing.hypergraph(hg, own), X, own, self.passing, files)

    def opinions(self, sources: Sources, slots: slice, *, propagated: bool) -> dict[str, Array]:
        """Each of shape (n_nodes, n_slots, n_classes)."""
        if sources.scored and not propagated:
            return {name: opinion[:, slots] for name, opinion in sources.scored.items()}
        chosen = self.only(slots)
        learners = {
            name: learner
            for name, learner in chosen.learners.items()
            if name.startswith("propagated") == propagated
        }
        return _opinions(learners, sources, (chosen.n_slots, len(self.alone.shares)))

    def blended(self, own: dict[str, Array]) -> Array:
        """Probabilities from the features alone."""
        n_nodes = len(next(iter(own.values())))
        return self.alone.proba(own.items(), np.ones((n_nodes, 1), np.float32))


PARTS = (
    FeatureModel,
    Passing,
    Embedding,
    Numbers,
    Topics,
    Centroids,
    KernelRidge,
    Boosting,
    Forest,
)


def _dense_learners(source: str, sample: Array, folds: Folds) -> dict[str, tuple[Any, Array]]:
    linear = Centroids.fit(sample, folds)
    fits: dict[str, Any] = {f"{source} centroids": linear}
    if len(sample) > 2 * LANDMARKS:  # a trial on a part costs a fortieth of the whole
        part = slice(None, None, -(-len(sample) // LANDMARKS))
        if len(_dense_learners(source, sample[part], folds[part])) == 1:
            return fits
    kernel = KernelRidge.fit(sample, folds, angular=sample.shape[1] >= ANGULAR_WIDTH)
    if folds.accuracy(kernel[1]) > WORTH * folds.accuracy(linear[1]):
        fits[f"{source} kernel"] = kernel
    return fits


def _opinions(learners: Any, sources: Sources, shape: tuple[int, int]) -> dict[str, Array]:
    def opinion(name: str) -> Array:
        source = getattr(sources, name.split()[0])
        return map_rows(learners[name].scores, source, shape[0] * shape[1]).reshape(-1, *shape)

    return {name: opinion(name) for name in learners}


def _expected(names: Any) -> dict[str, float]:
    """Starting weights. Centroids are overconfident, since they take columns as independent."""
    if flexible := [name for name in names if name.endswith(("kernel", "trees"))]:
        return dict.fromkeys(flexible, 2 / len(flexible))
    return dict.fromkeys(names, 0.5 / len(names))


def _sources(hg: Hypergraph, X: Any, own: Any, passing: Passing, files: ExitStack) -> Sources:
    Z = files.enter_context(propagated(hg, own, passing.n_hops, passing.alpha))
    return Sources(hg, X, own, Z)


def _sparse_rows(X: Any, rows: NDArray[np.intp]) -> Any:
    if sp.issparse(X):
        return X[rows]
    blocks = row_blocks(len(rows), X.shape[1])
    return sp.vstack([sp.csr_array(take(X, rows[block])) for block in blocks], format="csr")
