"""What every estimator shares: scikit-learn's conventions, seeds, classes, saving and loading."""

from collections.abc import Callable, Sequence
from functools import cache
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

import tfhnn
from tfhnn import archive
from tfhnn.atomic import StrPath
from tfhnn.errors import InputError, TFHNNError, check_choice, check_integer, examples
from tfhnn.inputs import STORED


class Model:
    """An estimator that can be kept in a file.

    It follows scikit-learn's protocol without inheriting from it, because importing scikit-learn
    takes longer than fitting a few thousand nodes.
    """

    _saved: ClassVar[tuple[str, ...]]  # the fitted attributes
    _parts: ClassVar[tuple[type, ...]] = ()  # the dataclasses that these may hold

    random_state: int | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return {name: getattr(self, name) for name in sorted(signature(type(self)).parameters)}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments. They apply from the next fit."""
        for name in params:
            check_choice(f"a parameter of {type(self).__name__}", name, self.get_params())
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        usual = {f"{p.name}={p.default!r}" for p in signature(type(self)).parameters.values()}
        given = (f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({', '.join(text for text in given if text not in usual)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(None, TargetTags(required=False))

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
            raise _not_fitted_error()(f"this {type(self).__name__} is not fitted. Call fit first")

    def _keep(self, **fitted: Any) -> None:
        """Set the fitted attributes together, so that a failed fit leaves the earlier one whole."""
        self.__dict__.update({f"{name}_": value for name, value in fitted.items()})

    def _rng(self) -> np.random.Generator:
        if self.random_state is not None:
            check_integer("random_state", self.random_state, 0)
        return np.random.default_rng(self.random_state)


@cache
def _not_fitted_error() -> type[TFHNNError]:
    from sklearn import exceptions

    class NotFittedError(TFHNNError, exceptions.NotFittedError):
        __qualname__ = "NotFittedError"  # pickle then finds it through `__getattr__`

    return NotFittedError


def __getattr__(name: str) -> Any:
    if name != "NotFittedError":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _not_fitted_error()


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
