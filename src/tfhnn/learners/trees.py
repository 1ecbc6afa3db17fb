"""Boosted trees: grown by scikit-learn, then kept as plain arrays that need no pickle."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from tfhnn import jit

SMALL_CELLS = 10**6  # below this, OpenMP's threads cost more than they save
BLOCK = 256  # rows that go through all trees while they are in cache


@dataclass(frozen=True)
class Forest:
    """Trees whose leaves add up to a log-odds score for each class.

    A node sends a row to ``children[node, row[feature[node]] > threshold[node]]``. A leaf is its
    own child, so every row can take `depths` steps with no branch to mispredict.
    """

    roots: NDArray[np.int32]
    depths: NDArray[np.int32]
    outputs: NDArray[np.int32]
    feature: NDArray[np.int32]
    threshold: NDArray[np.float64]
    children: NDArray[np.int32]
    value: NDArray[np.float64]
    base: NDArray[np.float64]

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        count = len(self.value)
        shapes = self.feature.shape, self.threshold.shape, self.children.shape
        limits = (self.roots, count), (self.children, count), (self.outputs, len(self.base))
        if (
            shapes != ((count,), (count,), (count, 2))
            or not self.roots.shape == self.depths.shape == self.outputs.shape
            or any(np.any((index < 0) | (index >= limit)) for index, limit in limits)
            or np.any(self.feature < 0)
        ):
            raise ValueError("inconsistent trees")

    @classmethod
    def fit(
        cls, X: NDArray[Any], y: NDArray[Any], n_classes: int, seed: int, **settings: Any
    ) -> Self:
        """`settings` are those of scikit-learn's HistGradientBoostingClassifier."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        booster = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
        with _openmp().limit(limits=1 if X.size < SMALL_CELLS else None):
            booster.set_params(**settings).fit(X, y)
        return cls.from_booster(booster, n_classes)

    @classmethod
    def from_booster(cls, booster: Any, n_classes: int) -> Self:
        # scikit-learn has no public access to these trees. A test compares the predictions.
        trees = [tree.nodes for step in booster._predictors for tree in step]
        scored = booster.classes_[-booster.n_trees_per_iteration_ :].astype(np.int32)
        base = np.full(n_classes, -10.0)  # for classes that it never saw
        base[booster.classes_.astype(int)] = 0
        base[scored] = booster._baseline_prediction.ravel()
        sizes = [len(tree) for tree in trees]
        roots, nodes = np.cumsum([0, *sizes[:-1]]), np.concatenate(trees)
        children = np.stack([nodes["left"], nodes["right"]], 1) + np.repeat(roots, sizes)[:, None]
        leaves = np.flatnonzero(nodes["is_leaf"])
        children[leaves] = leaves[:, None]
        return cls(
            roots.astype(np.int32),
            np.maximum.reduceat(nodes["depth"], roots).astype(np.int32),
            np.resize(scored, len(trees)),
            nodes["feature_idx"].astype(np.int32),
            nodes["num_threshold"].copy(),
            children.astype(np.int32),
            nodes["value"].copy(),
            base,
        )

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        X = np.require(X, np.float32, "CW")
        if X.shape[1] <= self.feature.max():
            raise ValueError("too few columns for these trees")
        out = np.tile(self.base, (len(X), 1))
        splits = self.feature, self.threshold, self.children.ravel()

        def work(start: int, stop: int) -> None:
            trees = self.roots, self.depths, self.outputs
            _descend(*trees, *splits, self.value, X[start:stop], out[start:stop])

        jit.over_ranges(work, len(X), len(X) * int(self.depths.sum()))
        return out


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@jit.kernel
def _descend(
    roots: Any,
    depths: Any,
    outputs: Any,
    feature: Any,
    threshold: Any,
    children: Any,
    value: Any,
    X: Any,
    out: Any,
) -> None:
    at = np.empty(BLOCK, np.uint32)
    for start in range(0, len(X), BLOCK):
        count = min(BLOCK, len(X) - start)
        for tree in range(len(roots)):
            for i in range(count):
                at[i] = roots[tree]
            for _ in range(depths[tree]):
                for i in range(count):
                    node = at[i]
                    right = X[unsigned(start + i), unsigned(feature[node])] > threshold[node]
                    at[i] = children[unsigned(2 * node + right)]
            for i in range(count):
                out[start + i, outputs[tree]] += value[at[i]]
