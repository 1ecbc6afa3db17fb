"""The default link model. docs/method.md explains its design."""

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._runtime.progress import track
from tfhnn._typing import Dense, Indices, Matrix
from tfhnn.features.kinds import Pool
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.base import LinkEstimator
from tfhnn.links.candidates import design, fit_ranker, training_queries
from tfhnn.links.embeddings import NodeEmbeddings
from tfhnn.links.features import hyperedge_features
from tfhnn.links.index import index_kinds
from tfhnn.links.sampling import hidden_folds
from tfhnn.links.scorer import Scorer
from tfhnn.persistence.state import State
from tfhnn.preprocessing.encoder import FeatureEncoder

NEGATIVES = 6  # for each positive


class LinkPredictor(LinkEstimator):
    """Score, complete and propose hyperedges. Nothing to tune, and features are optional.

    A hyperedge is described by how well each member fits the rest: through the hyperedges that
    they share, through propagated random projections, and through their features. A small model
    learns to tell positives from half-random negatives, each described without itself.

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

    _state = (*LinkEstimator._state, "embeddings", "scorer", "ranker")

    scorer_: Scorer
    ranker_: Dense

    def _fit(
        self, hg: Hypergraph, pools: list[Pool], X: Matrix, encoder: FeatureEncoder, rng: Generator
    ) -> State:
        seed = int(rng.integers(2**31))
        embeddings = None if X is None else NodeEmbeddings.fit(X, encoder, rng)
        positives, negatives, queries = [], [], []
        rounds = range(int(np.clip(thresholds.FEW_POSITIVES // hg.n_hyperedges, 1, 4)))
        folds = [f for _ in rounds for f in hidden_folds(hg, thresholds.POSITIVES, NEGATIVES, rng)]
        most = thresholds.RANKER_QUERIES // len(folds) // max(len(pools) // 2, 1)
        for seen, hidden, drawn in track(folds, "Fitting"):
            indexes = index_kinds(seen, pools, embeddings, seed)
            positives.append(hyperedge_features(indexes, hidden))
            negatives.append(hyperedge_features(indexes, drawn))
            queries.append(training_queries(indexes, hidden, most, rng))
            del indexes
        scorer = Scorer.fit(np.vstack(positives), np.vstack(negatives), seed)
        inputs, places, offered = map(np.concatenate, zip(*queries, strict=True))
        ranker = fit_ranker(inputs, places, offered, hg.n_hyperedges, max(len(pools), 1))
        return {"seed": seed, "embeddings": embeddings, "scorer": scorer, "ranker": ranker}

    def _log_odds(self, hyperedges: Hypergraph) -> Dense:
        return self.scorer_.log_odds(hyperedge_features(self._indexes, hyperedges))

    def _rank(self, queries: Hypergraph, nodes: Indices, features: Dense) -> Dense:
        return design(features, queries.sizes) @ self.ranker_
