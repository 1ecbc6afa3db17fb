"""What the paper's two estimators share, short of PyTorch itself, which loads only to compute."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.devices import torch_device
from tfhnn.embedding import random_signs
from tfhnn.errors import check_integer, check_number
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import FeatureEncoder
from tfhnn.inputs.tables import locate
from tfhnn.matrices import propagated, take
from tfhnn.model import Model

if TYPE_CHECKING:
    from tfhnn.nn.training import Outcome

SIGNATURE_WIDTH = 256


@dataclass(frozen=True)
class Recipe:
    """Checked settings of a network and its training."""

    n_layers: int
    hidden: int
    dropout: float
    learning_rate: float
    weight_decay: float
    max_epochs: int
    patience: int | None
    batch_size: int | None
    device: Any
    precision: str

    def __post_init__(self) -> None:
        for name in ("n_layers", "hidden", "max_epochs", "patience", "batch_size"):
            if getattr(self, name) is not None or name not in ("patience", "batch_size"):
                check_integer(name, getattr(self, name), 1)
        check_number("dropout", self.dropout, 0, 1)
        check_number("learning_rate", self.learning_rate, 0, ends="()")
        check_number("weight_decay", self.weight_decay, 0)


@dataclass(frozen=True)
class Standardiser:
    """Makes features fit for a network. Arrays stay as they are, as in the paper.

    A table's number `columns` are standardised, but for a matrix of 0 and 1 written out.
    With no features at all, each node of the fit gets a random signature drawn from `seed`, which
    propagation turns into its neighbourhood.
    """

    seed: int
    columns: NDArray[np.intp]
    mean: NDArray[np.float64]
    spread: NDArray[np.float64]

    @classmethod
    def fit(cls, X: Any, encoder: FeatureEncoder, rng: np.random.Generator) -> Self:
        columns = np.array(encoder.standardise, np.intp)
        numbers = take(X[:, columns], slice(None), np.float64) if len(columns) else np.ones((1, 0))
        as_given = np.isin(columns, encoder.counts) & ((numbers == 0) | (numbers == 1)).all(0)
        columns, numbers = columns[~as_given], numbers[:, ~as_given]
        spread = numbers.std(0)
        return cls(int(rng.integers(2**31)), columns, numbers.mean(0), spread + (spread == 0))

    def __call__(self, hg: Hypergraph, X: Any, fitted_nodes: Sequence[Any]) -> Any:
        if X is None:
            shape = len(fitted_nodes), SIGNATURE_WIDTH
            signatures = random_signs(self.seed, *shape)
            if hg.nodes is fitted_nodes:
                return signatures
            found, X = locate(hg, fitted_nodes), np.zeros((hg.n_nodes, SIGNATURE_WIDTH), np.float32)
            X[found[found >= 0]] = signatures[found >= 0]
        elif len(self.columns):
            numbers = (take(X[:, self.columns], slice(None), np.float64) - self.mean) / self.spread
            rest = X[:, np.delete(np.arange(X.shape[1]), self.columns)]
            stack = sp.hstack if sp.issparse(X) else np.hstack
            X = stack([numbers, rest], dtype=np.float32)
        return X


class NeuralModel(Model):
    """An estimator with a PyTorch head on propagated features."""

    _saved: ClassVar[tuple[str, ...]] = (
        "settings_",
        "standardiser_",
        "weights_",
        "best_epoch_",
        "n_epochs_",
        "seconds_to_best_",
        "seconds_",
    )

    n_hops: float
    alpha: float
    operator: str
    device: Any
    settings_: dict[str, Any]
    standardiser_: Standardiser
    weights_: dict[str, NDArray[np.float32]]
    best_epoch_: int
    n_epochs_: int
    seconds_to_best_: float
    seconds_: float

    def _as_fitted(self) -> Self:
        """This model with the settings of its fit, whatever `set_params` has done since."""
        fitted = copy(self)
        fitted.__dict__.update(self.settings_)
        return fitted

    def _recipe(self) -> Recipe:
        settings = {field.name: getattr(self, field.name) for field in fields(Recipe)}
        settings["device"] = torch_device(self.device)
        return Recipe(**settings)

    def _propagated(self, hg: Hypergraph, X: Any) -> AbstractContextManager[Any]:
        device = None if torch_device(self.device).type == "cpu" else self.device
        return propagated(hg, X, self.n_hops, self.alpha, operator=self.operator, device=device)

    def _trained(
        self, standardiser: Standardiser, weights: Any, outcome: "Outcome", seconds_before: float
    ) -> dict[str, Any]:
        return {
            "settings": {
                name: value for name, value in self.get_params().items() if name != "device"
            },
            "standardiser": standardiser,
            "weights": weights,
            "best_epoch": outcome.best_epoch,
            "n_epochs": outcome.n_epochs,
            "seconds_to_best": seconds_before + outcome.seconds_to_best,
            "seconds": seconds_before + outcome.seconds,
        }
