"""The paper's node classifier: an MLP on the rows of ``S X``."""

import time
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tfhnn._arguments import RowNumbers
from tfhnn._typing import Mask, Matrix
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Labels
from tfhnn.model_selection.likeness import Likeness
from tfhnn.nn.estimator import NeuralEstimator, Standardiser
from tfhnn.nodes.base import BaseClassifier, mark_uninformed
from tfhnn.nodes.row_numbers import other_rows
from tfhnn.persistence.state import State
from tfhnn.stacking.fitting import Problem
from tfhnn.targets.answers import Answers
from tfhnn.targets.scope import Scope


class TFHNNClassifier(BaseClassifier, NeuralEstimator):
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

    _state = (*BaseClassifier._state, *NeuralEstimator._state)

    def _fit(self, problem: Problem) -> State:
        settings, rng, hg = self._checked(), self._rng(), problem.hg
        from tfhnn.nn import classify

        train, validation = problem.train, problem.validation
        if not validation:
            train, validation = _hold_out(train, rng)
        start = time.perf_counter()
        standardiser = Standardiser.fit(problem.X, problem.encoder, rng)
        with self._propagated(hg, standardiser(hg, problem.X, hg.nodes)) as Z:
            before = time.perf_counter() - start
            weights, outcome = classify.fit(Z, train, validation or train, settings, rng)
            proba = classify.predict(weights, Z, train.target.width, settings)
        labelled, prior, summary = problem.train.rows, train.target.prior, None
        uninformed = mark_uninformed(proba, hg, problem.described, labelled, prior)
        unrepresented = np.zeros(hg.n_nodes, bool)
        if validation:
            chosen = {"n_hops": self.n_hops, "alpha": self.alpha, "epoch": outcome.best_epoch}
            method = "held out, but they chose the epoch"
            summary = validation.summarise(proba[validation.rows], method, chosen)
            if Likeness.of(hg, validation.rows, others := problem.unlabelled).is_unusual:
                unrepresented[others] = True
                counts = len(others), len(others)
                summary = summary.within(Scope(len(validation), 1, *counts, "groups"))
        state: State = {"predictions": proba, "uninformed": uninformed, "summary": summary}
        state["unrepresented"] = unrepresented
        return state | {"standardiser": standardiser} | self._trained(weights, outcome, before)

    def _predict(self, hg: Hypergraph, X: Matrix, described: Mask) -> Answers:
        fitted, earlier = self._as_fitted(), self.predictions_
        from tfhnn.nn import classify

        with fitted._propagated(hg, self.standardiser_(hg, X, self.nodes_)) as Z:
            proba = classify.predict(self.weights_, Z, self.target_.width, fitted)
        # With no features, each node has a vector by its id. No hyperedges are kept to check it by.
        numbered = X is None and isinstance(hg.nodes, RowNumbers)
        if numbered and (proba.shape != earlier.shape or abs(proba - earlier).max() > 0.02):
            raise other_rows()
        found = self._labelled_in(hg)
        uninformed = mark_uninformed(proba, hg, described, found[found >= 0], self.target_.prior)
        unrepresented = self._unrepresented_at(self._positions_at_fit(hg))
        answers = Answers.plain(self.target_, self.summary_, proba)
        return replace(answers, uninformed=uninformed, unrepresented=unrepresented)


def _hold_out(labels: Labels, rng: Generator) -> tuple[Labels, Labels]:
    """Split off every fifth label of each class, so that rare classes stay in training."""
    order = np.lexsort((rng.random(len(labels)), labels.y))
    ordered = labels.y[order]
    held = np.zeros(len(labels), bool)
    held[order] = (np.arange(len(labels)) - np.searchsorted(ordered, ordered)) % 5 == 4
    return labels[~held], labels[held]
