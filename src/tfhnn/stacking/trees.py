"""Tree ensembles through LightGBM, kept as its text format.

Each call takes one thread, and ours share out the work. OpenMP's would hang after a fork, and spin
against each other when two fits run at once.
"""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from types import ModuleType
from typing import TYPE_CHECKING, Self

import numpy as np

from tfhnn._runtime.threads import over_ranges, with_openmp
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.exceptions import MissingExtraError
from tfhnn.persistence.state import State, stored

if TYPE_CHECKING:
    from lightgbm import Booster

_QUIET: State = {"num_threads": 1, "verbose": -1, "force_col_wise": True}


@stored("trees", "text")
@dataclass(frozen=True)
class Trees:
    text: str

    def __post_init__(self) -> None:
        # LightGBM checks no bounds, and the text may come from a file.
        def numbers(name: str) -> Indices:
            return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", self.text)), int, sep=" ")

        sizes, features = numbers("num_leaves") - 1, numbers("split_feature")
        end, own = np.repeat(sizes, sizes), np.concatenate([[], *map(np.arange, sizes)])
        child = np.stack([numbers("left_child"), numbers("right_child")])
        inside = np.where(child < 0, ~child <= end, (own < child) & (child < end))
        inside &= (features >= 0) & (features <= numbers("max_feature_idx"))
        if not inside.all() or numbers("num_class").min() < 1:
            raise ValueError("inconsistent trees")

    @classmethod
    def boost(cls, X: Dense, y: np.ndarray, settings: State, start: Dense | None = None) -> Self:
        """Trees that add to the scores `start`. The `settings` are LightGBM's."""
        lightgbm, settings = _lightgbm(), _QUIET | settings
        init_score = None if start is None else np.tile(start, (len(X), 1)).squeeze()
        data = lightgbm.Dataset(X, y, init_score=init_score, params=settings)
        return cls(lightgbm.train(settings, data, keep_training_booster=True).model_to_string())

    def predict(self, X: Dense) -> Dense:
        """Raw scores, with a column for each output."""
        booster = self._booster
        options: State = _QUIET | {"raw_score": True, "predict_disable_shape_check": True}
        cost = 50 * len(X) * booster.num_trees()
        parts = over_ranges(lambda a, b: booster.predict(X[a:b], **options), len(X), cost)
        return np.vstack([np.c_[part] for part in parts], dtype=np.float32)

    def first(self, rounds: int) -> Self:
        return type(self)(self._booster.model_to_string(rounds))

    @property
    def rounds(self) -> int:
        return self._booster.current_iteration()

    @property
    def gains(self) -> Doubles:
        """How much each column lowered the loss."""
        return self._booster.feature_importance("gain")

    @cached_property
    def _booster(self) -> "Booster":
        return with_openmp(partial(_lightgbm().Booster, model_str=self.text))


def _lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise MissingExtraError(
            f"LightGBM needs the system's OpenMP library ({error}). Install it with "
            "`apt-get install libgomp1`, `dnf install libgomp` or `brew install libomp`"
        ) from error
    return lightgbm
