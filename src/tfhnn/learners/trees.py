"""Tree ensembles: grown by scikit-learn, then kept as plain arrays that need no pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.learners.pools import openmp_threads

SMALL_CELLS = 10**6  # below this, OpenMP's threads cost more than they save
BLOCK = 256  # rows that go through all trees while they are in cache


@dataclass(frozen=True)
class Forest:
    """Trees whose leaves add up to a score for each class, from a tree's `outputs` column on.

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
        count, room = len(self.value), len(self.base) - self.value.shape[1] + 1
        shapes = self.feature.shape, self.threshold.shape, self.children.shape
        limits = (self.roots, count), (self.children, count), (self.outputs, room)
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
        """Boosted trees, which score log-odds. `settings` are HistGradientBoostingClassifier's."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        booster = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
        with openmp_threads(1 if X.size < SMALL_CELLS else None):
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
        nodes = np.concatenate(trees)
        return cls._joined(
            [len(tree) for tree in trees],
            [tree["depth"].max() for tree in trees],
            np.resize(scored, len(trees)),
            nodes["feature_idx"],
            nodes["num_threshold"],
            np.stack([nodes["left"], nodes["right"]], 1),
            nodes["value"][:, None],
            base,
        )

    @classmethod
    def from_random_forest(cls, forest: Any) -> Self:
        """Trees that score probabilities."""
        trees = [member.tree_ for member in forest.estimators_]
        return cls._joined(
            [tree.node_count for tree in trees],
            [tree.max_depth for tree in trees],
            np.zeros(len(trees)),
            np.concatenate([tree.feature for tree in trees]).clip(0),
            np.concatenate([tree.threshold for tree in trees]),
            np.hstack([[tree.children_left, tree.children_right] for tree in trees]).T,
            np.vstack([tree.value[:, 0] for tree in trees]) / len(trees),
            np.zeros(forest.n_classes_),
        )

    @classmethod
    def _joined(cls, sizes: Any, *parts: Any) -> Self:
        """From children that are numbered within each tree, and are 0 or -1 at a leaf."""
        depths, outputs, feature, threshold, children, value, base = parts
        roots, own = np.cumsum([0, *sizes[:-1]]), np.arange(len(children))[:, None]
        children = np.where(children > 0, children + np.repeat(roots, sizes)[:, None], own)
        whole = (np.array(part, np.int32) for part in (roots, depths, outputs, feature))
        splits = np.array(threshold), np.ascontiguousarray(children, np.int32)
        return cls(*whole, *splits, np.array(value), base)  # type: ignore[call-arg, arg-type]

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        X = np.require(X, np.float32, ["C", "W"])
        if X.shape[1] <= self.feature.max():
            raise ValueError("too few columns for these trees")
        out = np.tile(self.base, (len(X), 1))
        splits = self.feature, self.threshold, self.children.ravel()

        def work(start: int, stop: int) -> None:
            trees = self.roots, self.depths, self.outputs
            _descend(*trees, *splits, self.value, X[start:stop], out[start:stop])

        jit.over_ranges(work, len(X), len(X) * int(self.depths.sum()))
        return out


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
                for k in range(value.shape[1]):
                    out[start + i, outputs[tree] + k] += value[at[i], k]
