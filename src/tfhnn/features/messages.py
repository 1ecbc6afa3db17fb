"""Passing labels along the hyperedges, for several folds at once.

A message has shape (n_nodes, n_folds, width + 1): weighted encoded labels, and last their weight.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Labels
from tfhnn.propagation import propagate
from tfhnn.propagation.operators import inverse
from tfhnn.targets.base import Target


@dataclass(frozen=True)
class Messages:
    """What some folds may see, and the `rows` to describe, each by its entry of `folds`.

    `labels` is 0 for a node whose label is unknown or hidden. `soft_labels` fills those with
    predictions from the nodes' own features.
    """

    hg: Hypergraph
    target: Target
    labels: Dense
    soft_labels: Dense | None
    labelled: Indices  # whether a fold sees them or not, in the order that the fit was given them
    rows: Indices | slice
    folds: Indices | int

    @classmethod
    def of(cls, hg: Hypergraph, known: Labels, seen: Mask, predicted: Dense | None) -> Self:
        """For all rows. ``seen[k, i]`` says whether the ``k``-th fold sees ``known[i]``."""
        # What a fold sees of a stratum stands in for the whole of it. Otherwise the classes of the
        # held-out labels would be the ones that are short, which would give them away.
        strata, total = known.strata, np.bincount(known.strata)
        weights = [mask * (total * inverse(np.bincount(strata, mask)))[strata] for mask in seen]
        labels = np.zeros((hg.n_nodes, len(seen), known.target.width + 1), np.float32)
        labels[known.rows] = np.transpose(weights)[..., None] * _with_weight(known.encoded)[:, None]
        soft = None
        if predicted is not None:
            soft = np.where(labels[..., -1:] > 0, labels, _with_weight(predicted))
        return cls(hg, known.target, labels, soft, known.rows, slice(None), 0)

    def pick(self, values: Dense) -> Dense:
        return values[self.rows, self.folds]

    def mean(self, sums: Dense, smoothing: float, prior: Dense | None = None) -> Dense:
        """The mean of summed messages, with `smoothing` more weight on the prior."""
        # A short polynomial or a subtraction may dip out of range.
        mean = np.maximum(sums[..., :-1], self.target.family.low)
        mean += smoothing * (self.target.prior if prior is None else prior)
        mean /= np.maximum(sums[..., -1:], 0) + smoothing
        return mean

    def scores(self, sums: Dense, smoothing: float, prior: Dense | None = None) -> Dense:
        """`mean`, as scores relative to the prior."""
        scores = self.target.family.link(self.mean(sums, smoothing, prior))
        scores -= self.target.offset if prior is None else self.target.family.link(prior)
        return scores

    def propagate(self, values: Dense, n_hops: int) -> Dense:
        Z = propagate(self.hg, values.reshape(len(values), -1), n_hops, 0, tolerance=1e-4)
        return Z.reshape(values.shape)

    def gather(self, values: Dense) -> Dense:
        """Sums over each hyperedge's members."""
        return _times(self._incidence.T, values)

    def scatter(self, by_edge: Dense, weights: Doubles) -> Dense:
        """Weighted sums over each node's hyperedges."""
        return _times(self._incidence, by_edge * weights.astype(np.float32)[:, None, None])

    def over_comembers(self, values: Dense, by_edge: Dense) -> Dense:
        """Sums in which each hyperedge shares its weight among a node's co-members."""
        H, sizes = self._incidence, self.hg.sizes
        weights = self.hg.weights * inverse(H.sum(axis=0) * (1 - inverse(sizes)))
        echo = (H if self.hg.member_weights is None else H.power(2)) @ weights.astype(np.float32)
        sums = self.scatter(by_edge, weights)
        sums -= echo[:, None, None] * values
        return sums

    @cached_property
    def hyperedge_sums(self) -> Dense:
        return self.gather(self.labels)

    @cached_property
    def comember_sums(self) -> Dense:
        return self.over_comembers(self.labels, self.hyperedge_sums)

    @cached_property
    def root_degrees(self) -> Dense:
        return np.sqrt(self.hg.degrees[self.rows] + 1, dtype=np.float32)[:, None]

    @cached_property
    def _incidence(self) -> sp.csc_array:
        return self.hg.incidence(np.float32)


def _with_weight(values: Dense) -> Dense:
    return np.concatenate([values, np.ones((*values.shape[:-1], 1), np.float32)], -1)


def _times(matrix: sp.sparray, values: Dense) -> Dense:
    _, n_folds, width = values.shape
    return (matrix @ values.reshape(-1, n_folds * width)).reshape(-1, n_folds, width)
