"""The paper's link model: a deep set on the rows of ``S X``."""

import time
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator

from tfhnn._typing import Dense, Indices, Matrix
from tfhnn.exceptions import InputError
from tfhnn.features.embedding import Embedding, random_signs, unit_rows
from tfhnn.features.kinds import Pool, separated
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.base import LinkEstimator
from tfhnn.links.index import PROJECTION_WIDTH
from tfhnn.links.sampling import hidden_folds, sample_negatives
from tfhnn.nn.estimator import NeuralEstimator, Standardiser
from tfhnn.persistence.state import State
from tfhnn.preprocessing.encoder import FeatureEncoder

POSITIVES = 8000
NEGATIVES = 5  # as `sample_negatives` draws


@dataclass(kw_only=True, eq=False, repr=False)
class TFHNNLinkPredictor(LinkEstimator, NeuralEstimator):
    """The paper's hyperlink predictor: a deep set on propagated features. Needs the `torch` extra.

    Parameters
    ----------
    masked : bool, default True
        Train on each hyperedge with features propagated without it. Otherwise the head learns to
        spot hyperedges that were already propagated, which no new group has been.
    similarities : bool, default True
        Show the head each member's cosine with the rest of its group, in the propagated features
        and in propagated random projections, and its degree. With both options off, the set-up is
        the paper's.
    n_hops, alpha, operator
        See `propagate`.
    n_layers, hidden, dropout, learning_rate, weight_decay, max_epochs, patience, batch_size,
    device, precision, random_state
        See `TFHNNClassifier`. A part of the hyperedges is held out to choose the epoch, by AUC.

    Attributes
    ----------
    hypergraph_ : Hypergraph
    best_epoch_, n_epochs_, seconds_to_best_, seconds_
        See `TFHNNClassifier`.
    """

    masked: bool = True
    similarities: bool = True
    alpha: float = 0.1
    hidden: int = 128
    dropout: float = 0.0
    learning_rate: float = 2e-3
    max_epochs: int = 200
    patience: int | None = 15

    _state = (*LinkEstimator._state, *NeuralEstimator._state, "rows", "views")

    rows_: Dense = field(init=False)  # what the head reads of each node
    views_: tuple[int, ...] = field(init=False)

    def _fit(
        self, hg: Hypergraph, pools: list[Pool], X: Matrix, encoder: FeatureEncoder, rng: Generator
    ) -> State:
        settings = self._checked()
        from tfhnn.nn import deepset

        start, seed = time.perf_counter(), int(rng.integers(2**31))
        folds = hidden_folds(hg, POSITIVES, NEGATIVES, rng)
        standardiser = Standardiser.fit(X, encoder, rng)
        if not self.similarities:
            inputs = [standardiser(hg, X, hg.nodes)]
        else:
            inputs = [random_signs(seed, hg.n_nodes, PROJECTION_WIDTH)]
            if X is not None:
                inputs.append(unit_rows(Embedding.fit(X, encoder, rng).transform(X)))
        views = tuple(part.shape[1] for part in inputs) * max(len(pools), 1) * self.similarities
        rows = self._node_rows(hg, pools, inputs)
        training, validation = [], []
        for seen, positives, drawn in folds:
            own_rows = self._node_rows(seen, pools, inputs) if self.masked else rows
            judged = np.arange(positives.n_hyperedges) % 5 == 0
            unseen = drawn.select(np.arange(drawn.n_hyperedges) // NEGATIVES % 5 == 0)
            validation.append((own_rows, positives.select(judged), unseen))
            if not judged.all():
                training.append((own_rows, positives.select(~judged)))
        if not training:
            raise InputError("this model needs more than 5 distinct groups. Use LinkPredictor")
        negatives = partial(sample_negatives, known=hg, skip_impossible=True, random_state=rng)
        before = time.perf_counter() - start
        trained = deepset.fit(training, validation, negatives, views, settings, rng)
        state = {"seed": seed, "rows": rows, "views": views, "standardiser": standardiser}
        return state | self._trained(*trained, before)

    def _node_rows(self, hg: Hypergraph, pools: list[Pool], inputs: list[Matrix]) -> Dense:
        parts = []
        for of_kind, X in product(separated(hg, pools), inputs):
            with self._propagated(of_kind, X) as Z:
                parts.append(np.array(Z, np.float32))
        if not self.similarities:
            return np.hstack(parts)
        degrees = np.log1p(hg.degrees)[:, None]
        return np.hstack([*map(unit_rows, parts), degrees], dtype=np.float32)

    def _log_odds(self, hyperedges: Hypergraph) -> Dense:
        settings = self._as_fitted()
        from tfhnn.nn import deepset

        return deepset.predict(self.weights_, self.rows_, hyperedges, self.views_, settings)

    def _rank(self, queries: Hypergraph, nodes: Indices, features: Dense) -> Dense:
        """The head's score of each group with each candidate added."""
        copies = queries.select(np.repeat(np.arange(len(nodes)), nodes.shape[1]))
        members = np.insert(copies.members, copies.offsets[1:], nodes.ravel().clip(0))
        grown = copies.with_positions(copies.offsets + np.arange(nodes.size + 1), members)
        return self._log_odds(grown).reshape(nodes.shape)
