"""What every estimator shares: scikit-learn's conventions, seeds, classes, saving and loading."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import exceptions
from sklearn.base import BaseEstimator

import tfhnn
from tfhnn import archive
from tfhnn.atomic import StrPath
from tfhnn.errors import InputError, TFHNNError, check_integer, examples
from tfhnn.inputs import STORED


class NotFittedError(TFHNNError, exceptions.NotFittedError):
    """A model was used before `fit`."""


class Model(BaseEstimator):
    """An estimator that can be kept in a file."""

    _saved: ClassVar[tuple[str, ...]]  # the fitted attributes
    _parts: ClassVar[tuple[type, ...]] = ()  # the dataclasses that these may hold

    random_state: int | None

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one file, whole or not at all. `tfhnn.load` reads it."""
        self._check_fitted()
        settings = self.get_params()
        if "device" in settings:
            settings["device"] = "cpu"  # the file must open on a machine with no GPU
        fitted = {name: getattr(self, name) for name in self._saved}
        archive.write(path, type(self).__name__, {"settings": settings, "fitted": fitted})

    def _check_fitted(self) -> None:
        if not all(hasattr(self, name) for name in self._saved):
            raise NotFittedError(f"this {type(self).__name__} is not fitted. Call fit first")

    def _keep(self, **fitted: Any) -> None:
        """Set the fitted attributes together, so that a failed fit leaves the earlier one whole."""
        self.__dict__.update({f"{name}_": value for name, value in fitted.items()})

    def _rng(self) -> np.random.Generator:
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        return np.random.default_rng(self.random_state)


def load(path: StrPath) -> Any:
    """Open a model written by its `save` method. No code in the file is run.

    Raises `InputError` if the file is damaged or comes from a newer release.
    """
    return archive.read(path, _restore)


def _restore(kind: str, content: Callable[..., Any]) -> Model:
    cls = getattr(tfhnn, kind) if kind in tfhnn.__all__ else None
    if not (isinstance(cls, type) and issubclass(cls, Model)):
        raise ValueError(f"unknown model {kind!r}")
    stored = content((*STORED, *cls._parts))
    model = cls(**stored["settings"])
    model.__dict__.update({name: stored["fitted"][name] for name in cls._saved})
    return model


def encode_classes(labels: Sequence[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct labels, sorted where they can be, and the position of each label among them."""
    try:
        distinct = sorted(set(labels))
    except TypeError:
        distinct = sorted(set(labels), key=repr)
    if len(distinct) < 2:
        found = f"only {examples(distinct)}" if distinct else "none"
        raise InputError(f"labels of at least two classes are needed, but found {found}")
    position = {label: index for index, label in enumerate(distinct)}
    kinds = set(map(type, distinct))
    # NumPy would turn a mix of numbers and text into text, and tuples into a second axis.
    plain = len(kinds) == 1 and kinds <= {bool, int, float, str}
    classes = np.array(distinct) if plain else None
    if classes is None or classes.tolist() != distinct:
        classes = np.fromiter(distinct, object)
    return classes, np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
