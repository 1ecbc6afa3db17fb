"""Growing boosted trees, a level at a time, with one tree a round for all classes.

scikit-learn grows a tree for each class, and takes longer to import than this takes to fit a
small table.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.learners.bins import N_CUTS, Binned
from tfhnn.learners.folds import class_shares
from tfhnn.learners.splits import DIRECTIONS, N_BINS, STRIDE, worth_compiled, worth_plain
from tfhnn.learners.trees import Forest

Array = NDArray[np.float32]

SPLIT_ROWS = 8192  # rows that choose a tree's splits. All rows set its leaves
GRAIN = 1024  # gradients are multiples of 1 / GRAIN, so that their sums hold in any order


@dataclass(frozen=True)
class Growth:
    """A level tries a `share` of the columns, and a leaf needs `leaf` rows."""

    rounds: int
    rate: float
    depth: int
    share: float
    leaf: int
    penalty: float

    def grow(self, data: Binned, y: NDArray[np.intp], n_classes: int, seed: int) -> Forest:
        """Trees that score the log-odds of `y`."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(y))  # so that any run of rows is a fair sample
        codes, y = data[order].codes, y[order]
        scored = np.arange(int(n_classes == 2), n_classes)  # of two classes, the first stays at 0
        base = np.log(class_shares(y, n_classes), dtype=np.float64)
        logits = np.repeat(base[:, None], len(y), 1).astype(np.float32)
        targets = (y == scored[:, None]).astype(np.float32)
        depth = int(np.clip(np.log2(len(y) / self.leaf) + 0.5, 1, self.depth))
        work = self.rounds * self._tried(len(codes)) * (8 * depth * len(y) + 1000 * 2**depth)
        search = worth_plain if jit.spared(work) else worth_compiled
        columns = np.empty((self.rounds, 2**depth - 1), np.intp)
        cuts, values = np.empty_like(columns), np.empty((self.rounds, 2**depth, len(scored)))
        for tree, value in enumerate(values):
            proba = np.exp(np.maximum(logits - logits.max(0), -30))
            proba = proba[scored[0] :] / proba.sum(0)
            gradient, hessian = targets - proba, proba * (1 - proba)
            leaves = self._split(codes, gradient, hessian, columns[tree], cuts[tree], search, rng)
            for column, pull, weight in zip(value.T, gradient, hessian, strict=True):
                curvature = np.bincount(leaves, weight, 2**depth) + self.penalty
                step = np.bincount(leaves, pull, 2**depth) / curvature
                column[:] = self.rate * np.minimum(np.maximum(step, -5), 5)
            logits[scored[0] :] += value.T.astype(np.float32).take(leaves, 1)
        thresholds = np.where(cuts < N_CUTS, data.cuts[columns, cuts.clip(max=N_CUTS - 1)], np.inf)
        return Forest.from_full_trees(columns, thresholds, values, base)

    def _tried(self, n_columns: int) -> int:
        return min(n_columns, max(12, round(self.share * n_columns)))

    def _split(
        self,
        codes: NDArray[np.uint8],
        gradient: Array,
        hessian: Array,
        columns: NDArray[np.intp],
        cuts: NDArray[np.intp],
        search: Any,
        rng: np.random.Generator,
    ) -> NDArray[np.intp]:
        """Fill in one tree's `columns` and `cuts`, level after level, and give each row's leaf."""
        n_columns, n_rows = codes.shape
        start = int(rng.integers(max(n_rows - SPLIT_ROWS, 0) + 1))
        part = slice(start, start + SPLIT_ROWS)
        gradient = gradient[:, part]
        if len(gradient) > DIRECTIONS:  # many classes are projected at random
            gradient = rng.standard_normal((DIRECTIONS, len(gradient)), np.float32) @ gradient
        count = np.ones(gradient.shape[1], np.float32)
        sums = np.rint(GRAIN * np.vstack([count, hessian[:, part].sum(0), gradient])) / GRAIN
        leaf = max(1, self.leaf * len(count) // n_rows)
        node, each = np.zeros(n_rows, np.intp), np.arange(n_rows)
        for level in range(len(cuts).bit_length()):
            tried = rng.permutation(n_columns)[: self._tried(n_columns)]
            shift = int(rng.integers(STRIDE))
            limits = 2**level, shift, leaf, self.penalty
            gains = search(codes[tried, part], node[part], sums, *limits).reshape(2**level, -1)
            best, nodes = gains.argmax(1), slice(2**level - 1, 2 ** (level + 1) - 1)
            last = (best % N_BINS + 1) * STRIDE - 1 - shift  # the highest code that goes left
            columns[nodes] = tried[best // N_BINS]
            cuts[nodes] = np.where(gains.max(1) > 0, last, N_CUTS)
            right = codes.take((columns[nodes] * n_rows)[node] + each) > cuts[nodes][node]
            node = 2 * node + right
        return node
