"""The default node classifier. docs/method.md explains its design."""

from collections.abc import Hashable
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.errors import check_integer
from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.folds import HELD_CELLS
from tfhnn.nodes.base import Labels, NodeModel, Proba, Problem, mark_uninformed
from tfhnn.nodes.explanation import Explanation, split_evidence, votes_for
from tfhnn.nodes.row_numbers import check_same_rows
from tfhnn.nodes.stack import PARTS, Stack
from tfhnn.summary import Summary


class NodeClassifier(NodeModel):
    """Label nodes from their features, their groups and the known labels. Nothing to tune.

    Small learners on the features and on ``S X``, and the known labels passed along the
    hyperedges, each give an opinion. A logistic model blends these, and is trained only on
    opinions that were formed without the label in question.

    Parameters
    ----------
    random_state : int or None, default 0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    nodes_ : sequence of ids
        The rows of the predictions. A node given in `labels` keeps its label, with probability 1.
    summary_ : Summary
        Held-out accuracy and macro-F1 beside two baselines, and the settings chosen.
    uninformed_ : ndarray of bool, of shape (n_nodes,)
        The nodes with no features and no path to a label. They get the shares of the classes.

    Examples
    --------
    >>> hg = Hypergraph([["a", "b", "c"], ["a", "b"], ["x", "y", "z"], ["x", "y"]])
    >>> labels = {"a": "red", "b": "red", "x": "blue", "y": "blue"}
    >>> NodeClassifier().fit(hg, None, labels).predict().tolist()
    ['red', 'red', 'red', 'blue', 'blue', 'blue']
    """

    _saved = (*NodeModel._saved, "stack_", "known_", "hypergraph_", "beliefs_")
    _parts = (Summary, *PARTS)

    stack_: Stack
    known_: NDArray[np.intp]  # the class of each of `labelled_`
    hypergraph_: Hypergraph  # with the weights that were used
    beliefs_: Proba | None  # from the features alone

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _bytes_needed(
        self, hg: Hypergraph, has_features: bool, n_labels: int, n_classes: int
    ) -> int:
        # Measured peaks: passing labels and beliefs, the blend's held-out rows, and its Hessian.
        passing = ((24 + 10 * has_features) * hg.n_nodes + 8 * hg.n_hyperedges) * n_classes
        held = (100 + 250 * has_features) * min(n_labels * n_classes, HELD_CELLS)
        return passing + held + 60 * n_classes**2

    def _fit(self, problem: Problem) -> dict[str, Any]:
        rng = self._rng()
        with ExitStack() as files:
            stack, sources, held = Stack.fit(problem, rng, files)
            proba, beliefs = stack.apply(sources, problem.train)
        shares = stack.blend.shares
        uninformed = _settle(proba, problem.hg, problem.described, problem.train, shares)
        extra = problem.validation[rng.permutation(len(problem.validation))]
        extra = extra[: HELD_CELLS // problem.n_classes]
        truth, alone = np.concatenate([held.labels.y, extra.y]), None
        if beliefs is not None and held.features_only is not None:
            guesses = np.vstack([held.features_only, beliefs[extra.rows]]).argmax(1)
            alone = float(np.mean(guesses == truth))
        summary = Summary(
            "cross-validated, and validation labels" if len(extra) else "cross-validated",
            stack.features.settings if stack.features else {"learners": "labels only"},
            alone,
            float(np.mean(truth == shares.argmax())),
            np.concatenate([held.labels.rows, extra.rows]),
            truth,
            np.vstack([held.proba, proba[extra.rows]]),
        )
        return {
            "proba": proba,
            "uninformed": uninformed,
            "summary": summary,
            "stack": stack,
            "known": problem.train.y,
            "hypergraph": sources.hg,
            "beliefs": beliefs,
        }

    def _predict(self, hg: Hypergraph, X: Any, described: Any) -> tuple[Proba, NDArray[np.bool_]]:
        check_same_rows(self.hypergraph_, hg)
        found = self._labelled_in(hg)
        known = Labels(found, self.known_)[found >= 0]
        with ExitStack() as files:
            proba, _ = self.stack_.apply(self.stack_.sources(hg, X, files), known)
        return proba, _settle(proba, hg, described, known, self.stack_.blend.shares)

    def explain(self, node: Hashable, k: int | None = 10) -> Explanation:
        """The hyperedges and neighbours that speak most for a node's predicted label.

        The split of the propagated evidence is exact. That evidence stands in for the model,
        whose learners and blend are not linear. See `Explanation`.

        Parameters
        ----------
        node : id
        k : int or None, default 10
            How many hyperedges and neighbours to list. None lists all.
        """
        self._check_fitted()
        if k is not None:
            check_integer("k", k, 1)
        hg, row = self.hypergraph_, int(self.hypergraph_.positions([node])[0])
        label = int(self.proba_[row].argmax())
        signals = np.zeros_like(self.proba_) if self.beliefs_ is None else self.beliefs_.copy()
        signals[self.labelled_] = self.proba_[self.labelled_]
        with jit.sparing(hg):
            votes = votes_for(label, hg, signals, self.proba_, self.labelled_)
            evidence = split_evidence(hg, row, votes, k)
        name, probability = self.classes_.tolist()[label], float(self.proba_[row, label])
        return Explanation(hg.nodes[row], name, probability, *evidence)


def _settle(proba: Proba, hg: Hypergraph, described: Any, known: Labels, shares: Any) -> Any:
    """Write the known labels into `proba`, and mark the nodes that nothing is known about."""
    proba[known.rows] = 0
    proba[known.rows, known.y] = 1
    return mark_uninformed(proba, hg, described, known.rows, shares)
