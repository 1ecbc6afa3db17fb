"""The default link model. docs/method.md explains its design."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import FeatureEncoder
from tfhnn.learners.bins import Binned
from tfhnn.learners.growing import Growth
from tfhnn.learners.logit import Choices
from tfhnn.learners.trees import Forest
from tfhnn.links import completion
from tfhnn.links.base import LinkModel
from tfhnn.links.describe import describe
from tfhnn.links.index import Index
from tfhnn.links.sampling import hidden_folds
from tfhnn.links.traits import Traits
from tfhnn.progress import track

Array = NDArray[np.float32]

POSITIVES = 6000  # more teach the models nothing new
FEW_POSITIVES = 1200
LESSONS = 4000  # for the ranker
NEGATIVES = 6  # for each positive
TREE_SHARE = 0.7
TREES = Growth(rounds=60, rate=0.2, depth=4, share=0.3, leaf=20, penalty=5.0)


@dataclass(frozen=True)
class Judge:
    """Real or fake, from a candidate's statistics: a mix of boosted trees and a linear model.

    The trees find interactions, and the linear model is steadier where groups are few.
    """

    forest: Forest
    weights: Array
    offset: float

    @classmethod
    def fit(cls, real: Array, fake: Array, seed: int) -> Self:
        rows, y = np.vstack([real, fake]), np.repeat([1, 0], [len(real), len(fake)])
        forest = TREES.grow(Binned.of(rows), y, 2, seed)
        inputs = _linear_inputs(rows)
        design = np.stack([np.zeros_like(inputs), inputs], 1)
        start, penalty = np.zeros(inputs.shape[1]), 10 * inputs.var(0) + 1e-3
        choices = Choices(design, np.empty((len(y), 0), np.float32), y, 0.0)
        weights = choices.maximise(start, start, penalty).astype(np.float32)
        return cls(forest, weights, float(np.log(len(fake) / len(real))))

    def log_odds(self, rows: Array) -> NDArray[np.float64]:
        trees, linear = self.forest.scores(rows)[:, 1], _linear_inputs(rows) @ self.weights
        odds = TREE_SHARE * trees + (1 - TREE_SHARE) * linear + self.offset
        # A few strangers are weak evidence of a fake, which the models cannot learn where small
        # groups are rare. So the odds against a group level off, later for larger ones.
        floor = 2 * np.sqrt(rows[:, 0])
        return np.where(odds < 0, floor * np.tanh(odds / floor), odds)


def _linear_inputs(rows: Array) -> Array:
    """A constant and the figures, then both over the size, so that their weights vary with it."""
    plain = rows.copy()
    plain[:, 0] = 1
    return np.hstack([plain, plain / rows[:, :1]])


class LinkPredictor(LinkModel):
    """Score, complete and propose groups. Nothing to tune, and features are optional.

    A candidate is described by how well each member fits the rest: through the groups that they
    share, through propagated random signatures, and through their features. A small model learns
    to tell real hyperedges from half-random ones, each described without itself in the hypergraph.

    Parameters
    ----------
    random_state : int or None, default 0

    Attributes
    ----------
    hypergraph_ : Hypergraph
        The distinct hyperedges that it learnt from.

    Examples
    --------
    >>> baskets = [["tea", "milk"], ["tea", "milk", "sugar"], ["nails", "glue"], ["glue", "saw"]]
    >>> LinkPredictor().fit(Hypergraph(baskets)).complete(["tea", "sugar"], k=1)[0][0]
    'milk'
    """

    _saved = (*LinkModel._saved, "traits_", "judge_", "ranker_")
    _parts = (Traits, Judge, Forest)

    traits_: Traits | None
    judge_: Judge
    ranker_: Array

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _fit(
        self, hg: Hypergraph, X: Any, encoder: FeatureEncoder, seed: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        traits = None if X is None else Traits.fit(X, encoder, rng)
        real, fake, lessons = [], [], []
        # A few hyperedges teach more if each is hidden several times, in different company.
        rounds = range(int(np.clip(FEW_POSITIVES // hg.n_hyperedges, 1, 4)))
        folds = [fold for _ in rounds for fold in hidden_folds(hg, POSITIVES, NEGATIVES, rng)]
        for seen, hidden, negatives in track(folds, "Fitting"):
            index = Index.build(seen, traits, seed)
            real.append(describe(index, hidden))
            fake.append(describe(index, negatives))
            lessons.append(completion.lessons(index, hidden, LESSONS // len(folds), rng))
            del index
        judge = Judge.fit(np.vstack(real), np.vstack(fake), seed)
        inputs, filled, places = map(np.concatenate, zip(*lessons, strict=True))
        ranker = completion.fit_ranker(inputs, filled, places, hg.n_hyperedges)
        return {"traits": traits, "judge": judge, "ranker": ranker}

    def _build_index(self) -> Index:
        return Index.build(self.hypergraph_, self.traits_, self.seed_)

    def _log_odds(self, candidates: Hypergraph) -> NDArray[Any]:
        return self.judge_.log_odds(describe(self._index, candidates))

    def _rank(self, partials: Hypergraph, nodes: NDArray[np.int32], figures: Array) -> Array:
        return completion.design(figures, partials.sizes) @ self.ranker_
