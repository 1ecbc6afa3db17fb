"""What every estimator shares: scikit-learn's conventions, a seed, and saving."""

from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from sklearn import exceptions
from sklearn.base import BaseEstimator

from tfhnn._typing import StrPath
from tfhnn.exceptions import TFHNNError, check_integer
from tfhnn.persistence import archive


class NotFittedError(TFHNNError, exceptions.NotFittedError):
    """A model was used before its fit."""


class Estimator(BaseEstimator):
    """An estimator that can be kept in a file."""

    _state: ClassVar[tuple[str, ...]]  # the keys that are saved. Each names the attribute `key_`

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one file, whole or not at all. `tfhnn.load` reads it."""
        self._check_fitted()
        settings = self.get_params()
        if "device" in settings:
            settings["device"] = "cpu"  # the file must open on a machine with no GPU
        state = {key: getattr(self, f"{key}_") for key in self._state}
        archive.write(path, type(self).__name__, settings, state)

    def _check_fitted(self) -> None:
        if not all(hasattr(self, f"{key}_") for key in self._state):
            raise NotFittedError(f"this {type(self).__name__} is not fitted. Call fit first")

    def _set_state(self, **state: object) -> Self:
        """Set the fitted attributes together, so that a failed fit leaves the earlier one whole."""
        self.__dict__.update({f"{key}_": state[key] for key in self._state})
        return self

    def _rng(self) -> Generator:
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        return np.random.default_rng(self.random_state)
