"""The paper's node classifier: an MLP on the rows of ``S X``."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph, RowNumbers
from tfhnn.learners.folds import class_shares
from tfhnn.neural import NeuralModel, Standardiser
from tfhnn.nodes.base import Labels, NodeModel, Proba, Problem, mark_uninformed
from tfhnn.nodes.row_numbers import other_rows
from tfhnn.summary import Summary


class TFHNNClassifier(NodeModel, NeuralModel):
    """TF-HNN as published: propagate once, then train an MLP. Needs the `torch` extra.

    Tang et al., "Training-Free Message Passing for Learning on Hypergraphs", ICLR 2025. The
    defaults are its settings for Cora-CA; other data needs tuning, or `NodeClassifier`.

    Parameters
    ----------
    n_hops, alpha, operator
        See `propagate`.
    n_layers, hidden, dropout : int, int, float
        The MLP's number of linear layers, their width, and the dropout between them.
    learning_rate, weight_decay : float
        Adam's.
    max_epochs : int
        The epoch with the best validation accuracy is kept. Without `validation`, a fifth of
        each class is held out for that.
    patience : int or None, default 100
        Stop after this many epochs with no better one.
    batch_size : int, optional
        By default one batch of up to 32,768 rows, and beyond that batches of 8,192.
    device : str or torch.device, default "cpu"
    precision : {"auto", "float32", "bfloat16"}
        For training. "auto" takes bfloat16 where the hardware has it.
    random_state : int or None, default 0

    Attributes
    ----------
    classes_, nodes_, summary_, uninformed_
        See `NodeClassifier`. The summary is on the validation labels.
    best_epoch_, n_epochs_ : int
    seconds_to_best_, seconds_ : float
        Wall time from the start of propagation to the best epoch, and to the last.
    """

    _saved = (*NodeModel._saved, *NeuralModel._saved, "shares_")
    _parts = (Summary, Standardiser)

    shares_: NDArray[np.float32]

    def __init__(
        self,
        *,
        n_hops: float = 2,
        alpha: float = 0.3,
        operator: str = "tfhnn",
        n_layers: int = 3,
        hidden: int = 1024,
        dropout: float = 0.7,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.0,
        max_epochs: int = 60,
        patience: int | None = 100,
        batch_size: int | None = None,
        device: Any = "cpu",
        precision: str = "auto",
        random_state: int | None = 0,
    ) -> None:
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

    def _fit(self, problem: Problem) -> dict[str, Any]:
        recipe, rng, hg = self._recipe(), self._rng(), problem.hg
        from tfhnn.nn import classify

        train, validation = problem.train, problem.validation
        if not len(validation):
            train, validation = _hold_out(train, rng)
        judge = validation if len(validation) else train
        start = time.perf_counter()
        standardiser = Standardiser.fit(problem.X, problem.encoder, rng)
        with self._propagated(hg, standardiser(hg, problem.X, hg.nodes)) as Z:
            before = time.perf_counter() - start
            weights, outcome = classify.fit(Z, train, judge, problem.n_classes, recipe, rng)
            proba = classify.predict(weights, Z, problem.n_classes, recipe)
        shares = class_shares(train.y, problem.n_classes)
        uninformed = mark_uninformed(proba, hg, problem.described, problem.train.rows, shares)
        summary = None
        if len(validation):
            chosen = {"n_hops": self.n_hops, "alpha": self.alpha, "epoch": outcome.best_epoch}
            majority = float(np.mean(validation.y == shares.argmax()))
            evidence = validation.rows, validation.y, proba[validation.rows]
            summary = Summary(
                "held out, but they chose the epoch", chosen, None, majority, *evidence
            )
        fitted = {"proba": proba, "uninformed": uninformed, "summary": summary, "shares": shares}
        return fitted | self._trained(standardiser, weights, outcome, before)

    def _predict(self, hg: Hypergraph, X: Any, described: Any) -> tuple[Proba, NDArray[np.bool_]]:
        fitted = self._as_fitted()
        recipe = fitted._recipe()
        from tfhnn.nn import classify

        with fitted._propagated(hg, self.standardiser_(hg, X, self.nodes_)) as Z:
            proba = classify.predict(self.weights_, Z, len(self.classes_), recipe)
        # With no features, each node has a signature by its id. No groups are kept to check it by.
        numbered = X is None and isinstance(hg.nodes, RowNumbers)
        if numbered and (proba.shape != self.proba_.shape or abs(proba - self.proba_).max() > 0.02):
            raise other_rows()
        labelled = self._labelled_in(hg)
        return proba, mark_uninformed(proba, hg, described, labelled[labelled >= 0], self.shares_)


def _hold_out(labels: Labels, rng: np.random.Generator) -> tuple[Labels, Labels]:
    """Split off every fifth label of each class, so that rare classes stay in training."""
    order = np.lexsort((rng.random(len(labels)), labels.y))
    ordered = labels.y[order]
    held = np.zeros(len(labels), bool)
    held[order] = (np.arange(len(labels)) - np.searchsorted(ordered, ordered)) % 5 == 4
    return labels[~held], labels[held]
