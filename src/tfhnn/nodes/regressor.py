"""The node regressor. docs/method.md explains its design."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.utils import Tags

from tfhnn._typing import Doubles, Mask, PerNode
from tfhnn.exceptions import InputError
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
        return self.answers(hg, X)[0]

    def predict_interval(
        self, hg: Hypergraph | None = None, X: PerNode | None = None, *, coverage: float = 0.9
    ) -> Doubles:
        """Conformal intervals, of shape (n_nodes, 2). See `predict`.

        On average over unlabelled nodes that resemble the labelled ones, a share `coverage` of
        them hold the true number. With too few labels to promise that, an end is infinite.
        """
        if isinstance(hg, float):
            raise InputError(f"give the coverage by name: predict_interval(coverage={hg})")
        return self.answers(hg, X, coverage)[1]

    def answers(
        self, hg: Hypergraph | None = None, X: PerNode | None = None, coverage: float = 0.9
    ) -> tuple[Doubles, Doubles, Mask]:
        """`predict`, `predict_interval` and the uninformed nodes, from one pass."""
        predictions, uninformed = self.infer(hg, X)
        numbers = self.target_.decode(predictions)
        bounds = self.target_.interval(self.summary_, numbers, coverage)
        if uninformed.any():  # no error of the model's describes these, but the labels' spread does
            bounds[uninformed] = np.quantile(self.known_, [(1 - coverage) / 2, (1 + coverage) / 2])
        rows = self.labelled_ if hg is None else self._locate(hg)
        known = self.known_[rows >= 0]  # with every digit, which the float32 predictions lack
        numbers[rows[rows >= 0]], bounds[rows[rows >= 0]] = known, known[:, None]
        return numbers, bounds, uninformed

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), estimator_type="regressor")
