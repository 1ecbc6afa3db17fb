"""The default node classifier. docs/method.md explains its design."""

from collections.abc import Hashable, Sequence

import numpy as np

from tfhnn.exceptions import InputError, check_integer
from tfhnn.nodes.base import BaseClassifier
from tfhnn.nodes.explanation import Explanation, split_evidence, votes_for
from tfhnn.nodes.stacked import StackedEstimator
from tfhnn.targets.base import Target
from tfhnn.targets.label_sets import LabelSets, classes_or_sets


class NodeClassifier(BaseClassifier, StackedEstimator):
    """Label nodes from their features, their hyperedges and the known labels. Nothing to tune.

    Small learners on the features and on ``S X``, and the known labels passed along the
    hyperedges, each give a base prediction. A meta-learner weighs these, and is trained only on
    those that were made without the label in question.

    Parameters
    ----------
    random_state : int or None, default 0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    nodes_ : sequence of ids
        The rows of the predictions. A node given in `labels` keeps its label, with probability 1.
    summary_ : ClassSummary
        Held-out accuracy and macro-F1 beside two baselines, and what was chosen and skipped.
    uninformed_ : ndarray of bool, of shape (n_nodes,)
        The nodes with no features and no path to a label. They get the class priors.

    Examples
    --------
    >>> from tfhnn import Hypergraph
    >>> hg = Hypergraph([["a", "b", "c"], ["a", "b"], ["x", "y", "z"], ["x", "y"]])
    >>> labels = {"a": "red", "b": "red", "x": "blue", "y": "blue"}
    >>> NodeClassifier().fit(hg, None, labels).predict().tolist()
    ['red', 'red', 'red', 'blue', 'blue', 'blue']
    """

    def _target_for(self, values: Sequence[object]) -> type[Target]:
        return classes_or_sets(values)

    def explain(self, node: Hashable, k: int | None = 10) -> Explanation:
        """The hyperedges and neighbours that speak most for a node's predicted label.

        The split of the propagated evidence is exact. That evidence stands in for the model,
        which is not linear. See `Explanation`.

        Parameters
        ----------
        node : id
        k : int or None, default 10
            How many hyperedges and neighbours to list. None lists all.
        """
        self._check_fitted()
        if isinstance(self.target_, LabelSets):
            raise InputError("only a model of one label a node explains. Fit one for that label")
        if k is not None:
            check_integer("k", k, 1)
        hg, proba = self.hypergraph_, self.predictions_
        row = int(hg.positions([node], "Only the nodes of the fit can be explained")[0])
        label = int(proba[row].argmax())
        signals = np.zeros_like(proba) if self.soft_labels_ is None else self.soft_labels_.copy()
        signals[self.labelled_] = proba[self.labelled_]
        evidence = split_evidence(hg, row, votes_for(label, hg, signals, proba, self.labelled_), k)
        name = self.classes_.tolist()[label]
        return Explanation(hg.nodes[row], name, float(proba[row, label]), *evidence)
