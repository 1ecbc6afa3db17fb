"""What the paper's two estimators share, short of PyTorch itself, which loads only to compute."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator

from tfhnn._runtime.devices import torch_device
from tfhnn._typing import Dense, Doubles, Indices, Matrix
from tfhnn.estimator import Estimator
from tfhnn.exceptions import check_integer, check_number
from tfhnn.features.embedding import random_signs
from tfhnn.features.matrices import propagated, take
from tfhnn.hypergraph import Hypergraph
from tfhnn.persistence.state import State, stored
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.preprocessing.tables import locate

if TYPE_CHECKING:
    from tfhnn.nn.training import Outcome

PROJECTION_WIDTH = 256


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkSettings:
    """The estimators' parameters, which `TFHNNClassifier` describes."""

    n_hops: float = 2
    alpha: float = 0.3
    operator: str = "tfhnn"
    n_layers: int = 3
    hidden: int = 1024
    dropout: float = 0.7
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    max_epochs: int = 60
    patience: int | None = 100
    batch_size: int | None = None
    device: Any = "cpu"
    precision: str = "auto"
    random_state: int | None = 0


@stored("standardiser", "seed", "columns", "mean", "spread")
@dataclass(frozen=True)
class Standardiser:
    """Makes features fit for a network. Arrays stay as they are, as in the paper.

    A table's number `columns` are standardised, but for a matrix of 0 and 1 written out.
    With no features at all, each node of the fit gets a random vector drawn from `seed`, which
    propagation turns into a random projection of its neighbourhood.
    """

    seed: int
    columns: Indices
    mean: Doubles
    spread: Doubles

    @classmethod
    def fit(cls, X: Matrix, encoder: FeatureEncoder, rng: Generator) -> Self:
        columns = np.array(encoder.standardise, np.intp)
        numbers = take(X[:, columns], slice(None), np.float64) if len(columns) else np.ones((1, 0))
        as_given = np.isin(columns, encoder.counts) & ((numbers == 0) | (numbers == 1)).all(0)
        columns, numbers = columns[~as_given], numbers[:, ~as_given]
        spread = numbers.std(0)
        return cls(int(rng.integers(2**31)), columns, numbers.mean(0), spread + (spread == 0))

    def __call__(self, hg: Hypergraph, X: Matrix, fitted_nodes: Sequence[Hashable]) -> Matrix:
        if X is None:
            signs = random_signs(self.seed, len(fitted_nodes), PROJECTION_WIDTH)
            if hg.nodes is fitted_nodes:
                return signs
            found = locate(hg, fitted_nodes)
            X = np.zeros((hg.n_nodes, PROJECTION_WIDTH), np.float32)
            X[found[found >= 0]] = signs[found >= 0]
        elif len(self.columns):
            numbers = (take(X[:, self.columns], slice(None), np.float64) - self.mean) / self.spread
            rest = X[:, np.delete(np.arange(X.shape[1]), self.columns)]
            stack = sp.hstack if sp.issparse(X) else np.hstack
            X = stack([numbers, rest], dtype=np.float32)
        return X


class NeuralEstimator(NetworkSettings, Estimator):
    """An estimator with a PyTorch head on propagated features."""

    _state: ClassVar[tuple[str, ...]] = "settings", "standardiser", "weights"
    _state += "best_epoch", "n_epochs", "seconds_to_best", "seconds"

    settings_: dict[str, object]
    standardiser_: Standardiser
    weights_: dict[str, Dense]

    def _checked(self, **changes: object) -> Self:
        """A copy whose settings are valid, and whose device is PyTorch's own."""
        checked = copy(self).set_params(**changes)
        checked.device = torch_device(self.device)
        for name in ("n_layers", "hidden", "max_epochs", "patience", "batch_size"):
            if getattr(checked, name) is not None or name not in ("patience", "batch_size"):
                check_integer(name, getattr(checked, name), 1)
        check_number("dropout", checked.dropout, 0, 1)
        check_number("learning_rate", checked.learning_rate, 0, ends="()")
        check_number("weight_decay", checked.weight_decay, 0)
        return checked

    def _as_fitted(self) -> Self:
        """With the settings of the fit, whatever `set_params` has done since."""
        return self._checked(**self.settings_)

    def _propagated(self, hg: Hypergraph, X: Matrix) -> AbstractContextManager[Matrix]:
        device = None if torch_device(self.device).type == "cpu" else self.device
        return propagated(hg, X, self.n_hops, self.alpha, operator=self.operator, device=device)

    def _trained(
        self, weights: dict[str, Dense], outcome: "Outcome", seconds_before: float
    ) -> State:
        return {
            "settings": {key: value for key, value in self.get_params().items() if key != "device"},
            "weights": weights,
            "best_epoch": outcome.best_epoch,
            "n_epochs": outcome.n_epochs,
            "seconds_to_best": seconds_before + outcome.seconds_to_best,
            "seconds": seconds_before + outcome.seconds,
        }
