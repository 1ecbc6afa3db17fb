"""Tree ensembles, kept as plain arrays that need no pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfhnn import jit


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
    def from_full_trees(cls, feature: Any, threshold: Any, leaves: Any, base: Any) -> Self:
        """From a row for each tree, with its splits level by level. They score the last classes."""
        n_trees, n_leaves, width = leaves.shape
        below = np.pad(np.arange(1, 2 * n_leaves - 1).reshape(-1, 2), ((0, n_leaves), (0, 0)))
        roots, children = _numbered([len(below)] * n_trees, np.tile(below, (n_trees, 1)))
        return cls(
            roots=roots,
            depths=np.full(n_trees, n_leaves.bit_length() - 1, np.int32),
            outputs=np.full(n_trees, len(base) - width, np.int32),
            feature=np.pad(feature, ((0, 0), (0, n_leaves))).ravel().astype(np.int32),
            threshold=np.pad(threshold, ((0, 0), (0, n_leaves))).ravel(),
            children=children,
            value=np.pad(leaves, ((0, 0), (n_leaves - 1, 0), (0, 0))).reshape(-1, width),
            base=base,
        )

    @classmethod
    def from_random_forest(cls, forest: Any) -> Self:
        """From scikit-learn's. These trees score probabilities."""
        trees = [member.tree_ for member in forest.estimators_]
        below = np.hstack([[tree.children_left, tree.children_right] for tree in trees]).T
        roots, children = _numbered([tree.node_count for tree in trees], below)
        return cls(
            roots=roots,
            depths=np.array([tree.max_depth for tree in trees], np.int32),
            outputs=np.zeros(len(trees), np.int32),
            feature=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
            threshold=np.concatenate([tree.threshold for tree in trees]),
            children=children,
            value=np.vstack([tree.value[:, 0] for tree in trees]) / len(trees),
            base=np.zeros(forest.n_classes_),
        )

    def scores(self, X: NDArray[Any]) -> NDArray[np.float64]:
        X = np.require(X, np.float32, ["C", "W"])
        if X.shape[1] <= self.feature.max():
            raise ValueError("too few columns for these trees")
        out = np.tile(self.base, (len(X), 1))
        steps = len(X) * int(self.depths.sum())
        if jit.spared(10 * steps):
            at, rows = np.repeat(self.roots[:, None], len(X), 1), np.arange(len(X)) * X.shape[1]
            for _ in range(self.depths.max()):
                right = X.take(rows + self.feature[at]) > self.threshold[at]
                at = self.children.take(2 * at + right)
            for output, leaves in zip(self.outputs.tolist(), at, strict=True):
                out[:, output : output + self.value.shape[1]] += self.value[leaves]
            return out
        from tfhnn.learners.kernels import descend

        splits = self.feature, self.threshold, self.children.ravel()

        def work(start: int, stop: int) -> None:
            trees = self.roots, self.depths, self.outputs
            descend(*trees, *splits, self.value, X[start:stop], out[start:stop])

        jit.over_ranges(work, len(X), steps)
        return out


def _numbered(sizes: list[int], below: Any) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Roots and children, from children that count within each tree and are 0 or -1 at a leaf."""
    roots, own = np.cumsum([0, *sizes[:-1]]), np.arange(len(below))[:, None]
    children = np.where(below > 0, below + np.repeat(roots, sizes)[:, None], own)
    return roots.astype(np.int32), np.ascontiguousarray(children, np.int32)
