"""The node regressor. docs/method.md explains its design."""

from collections.abc import Sequence
from dataclasses import replace

from sklearn.utils import Tags

from tfhnn._typing import Doubles, PerNode
from tfhnn.hypergraph import Hypergraph
from tfhnn.nodes.stacked import StackedEstimator
from tfhnn.targets.numbers import Numbers, NumberSummary, numbers_for


class NodeRegressor(StackedEstimator):
    """Predict a number for each node, from features, hyperedges and the known numbers.

    It is the pipeline of `NodeClassifier`, and has nothing to tune either.

    Parameters
    ----------
    loss : {"squared", "absolute"}, default "squared"
        Predict the mean, or the median. The median resists outliers, but does not add up to totals.
    random_state : int or None, default 0

    Attributes
    ----------
    nodes_ : sequence of ids
        The rows of the predictions. A node given in `labels` keeps its number.
    summary_ : NumberSummary
        Held-out `r2`, `rmse` and `mae` beside baselines, and what was chosen and skipped.
    uninformed_ : ndarray of bool, of shape (n_nodes,)
        The nodes with no features and no path to a label. They get the labels' mean or median.
    unrepresented_ : ndarray of bool, of shape (n_nodes,)
        The nodes that are unlike nearly all labelled ones. They get wider intervals.

    Examples
    --------
    >>> hg = Hypergraph([["a", "b", "c"], ["a", "b"], ["x", "y", "z"], ["x", "y"]])
    >>> model = NodeRegressor().fit(hg, None, {"a": 10, "b": 12, "x": 50, "y": 54})
    >>> price = dict(zip(hg.nodes, model.predict().tolist()))
    >>> price["a"], price["c"] < 30 < price["z"]
    (10.0, True)
    """

    _target = Numbers

    target_: Numbers
    summary_: NumberSummary

    def __init__(self, *, loss: str = "squared", random_state: int | None = 0) -> None:
        super().__init__(random_state=random_state)
        self.loss = loss

    def _target_for(self, values: Sequence[object]) -> type[Numbers]:
        return numbers_for(self.loss)

    def predict(self, hg: Hypergraph | None = None, X: PerNode | None = None) -> Doubles:
        """The number of each node, in the order of `hg.nodes`.

        With no arguments, of the hypergraph given to `fit`. Another one, with its features, may
        have new nodes and hyperedges. Nodes are recognised by id.
        """
        return self.answers(hg, X).decoded

    def predict_interval(
        self, hg: Hypergraph | None = None, X: PerNode | None = None, *, coverage: float = 0.9
    ) -> Doubles:
        """Conformal intervals, of shape (n_nodes, 2). See `predict`.

        On average over the unlabelled nodes, a share `coverage` of them hold the true number.
        With too few labels to promise that, an end is infinite.
        """
        return self.answers(hg, X).intervals(coverage)

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), estimator_type="regressor")
