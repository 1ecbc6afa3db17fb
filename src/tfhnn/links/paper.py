"""The paper's link model: a deep set on the rows of ``S X``."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.embedding import Embedding, random_signs, unit_rows
from tfhnn.errors import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import FeatureEncoder
from tfhnn.links.base import LinkModel
from tfhnn.links.sampling import hidden_folds, sample_negatives
from tfhnn.matrices import map_rows
from tfhnn.neural import NeuralModel, Standardiser

Array = NDArray[np.float32]

POSITIVES = 8000
NEGATIVES = 5
SIGNATURE_WIDTH = 128


class TFHNNLinkPredictor(LinkModel, NeuralModel):
    """The paper's hyperlink predictor: a deep set on propagated features. Needs the `torch` extra.

    Parameters
    ----------
    masked : bool, default True
        Train on each hyperedge with features propagated without it. Otherwise the head learns to
        spot hyperedges that were already propagated, which no new group has been.
    similarities : bool, default True
        Show the head each member's cosine with the rest of its group, in the propagated features
        and in propagated random signatures, and its degree. With both options off, the set-up is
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

    _saved = (*LinkModel._saved, *NeuralModel._saved, "rows_", "views_")
    _parts = (Standardiser,)

    rows_: Array  # what the head reads of each node
    views_: tuple[int, ...]

    def __init__(
        self,
        *,
        masked: bool = True,
        similarities: bool = True,
        n_hops: float = 2,
        alpha: float = 0.1,
        operator: str = "tfhnn",
        n_layers: int = 3,
        hidden: int = 128,
        dropout: float = 0.0,
        learning_rate: float = 2e-3,
        weight_decay: float = 0.0,
        max_epochs: int = 200,
        patience: int | None = 15,
        batch_size: int | None = None,
        device: Any = "cpu",
        precision: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.masked = masked
        self.similarities = similarities
        self.n_hops = n_hops
        self.alpha = alpha
        self.operator = operator
        self.n_layers = n_layers
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_epochs = max_epochs
        self.patience = patience
        self.batch_size = batch_size
        self.device = device
        self.precision = precision
        self.random_state = random_state

    def _fit(
        self, hg: Hypergraph, X: Any, encoder: FeatureEncoder, seed: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        recipe = self._recipe()
        from tfhnn.nn import deepset

        start = time.perf_counter()
        folds = hidden_folds(hg, POSITIVES, NEGATIVES, rng)
        standardiser = Standardiser.fit(X, encoder, rng)
        if not self.similarities:
            inputs = [standardiser(hg, X, hg.nodes)]
        else:
            inputs = [random_signs(seed, hg.n_nodes, SIGNATURE_WIDTH)]
            if X is not None:
                embedding = Embedding.fit(X, encoder, rng)
                inputs.append(unit_rows(map_rows(embedding, X, embedding.width)))
        views = tuple(part.shape[1] for part in inputs) if self.similarities else ()
        rows = self._node_rows(hg, inputs)
        training, validation = [], []
        for seen, real, fake in folds:
            own_rows = self._node_rows(seen, inputs) if self.masked else rows
            judged = np.arange(real.n_hyperedges) % 5 == 0
            rivals = fake.select(np.arange(fake.n_hyperedges) // NEGATIVES % 5 == 0)
            validation.append((own_rows, real.select(judged), rivals))
            if not judged.all():
                training.append((own_rows, real.select(~judged)))
        if not training:
            raise InputError("this model needs more than 5 distinct groups. Use LinkPredictor")

        def negatives(real: Hypergraph) -> Hypergraph:
            return sample_negatives(
                real, NEGATIVES, known=hg, skip_impossible=True, random_state=rng
            )

        before = time.perf_counter() - start
        weights, outcome = deepset.fit(training, validation, negatives, views, recipe, rng)
        return {"rows": rows, "views": views} | self._trained(
            standardiser, weights, outcome, before
        )

    def _node_rows(self, hg: Hypergraph, inputs: list[Any]) -> Array:
        parts = []
        for X in inputs:
            with self._propagated(hg, X) as Z:
                parts.append(np.array(Z, np.float32))
        if not self.similarities:
            return parts[0]
        degrees = np.log1p(hg.degrees)[:, None]
        return np.hstack([*map(unit_rows, parts), degrees], dtype=np.float32)

    def _log_odds(self, candidates: Hypergraph) -> NDArray[Any]:
        recipe = self._as_fitted()._recipe()
        from tfhnn.nn import deepset

        return deepset.predict(self.weights_, self.rows_, candidates, self.views_, recipe)

    def _rank(self, partials: Hypergraph, nodes: NDArray[np.int32], figures: Array) -> Array:
        """The head's score of each group with each shortlisted node added."""
        copies = partials.select(np.repeat(np.arange(len(nodes)), nodes.shape[1]))
        members = np.insert(copies.members, copies.offsets[1:], nodes.ravel().clip(0))
        grown = copies.with_positions(copies.offsets + np.arange(nodes.size + 1), members)
        return self._log_odds(grown).reshape(nodes.shape)
