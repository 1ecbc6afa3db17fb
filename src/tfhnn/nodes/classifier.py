"""The default node classifier. docs/method.md explains its design."""

from collections.abc import Sequence

from tfhnn.nodes.base import BaseClassifier
from tfhnn.nodes.stacked import StackedEstimator
from tfhnn.targets.base import Target
from tfhnn.targets.label_sets import classes_or_sets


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
    unrepresented_ : ndarray of bool, of shape (n_nodes,)
        The nodes that are unlike nearly all labelled ones. They get wider sets.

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
