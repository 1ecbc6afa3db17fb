"""Opinions about a node's class that come from the labels and beliefs of other nodes.

Inputs have shape (n_nodes, n_slots, n_classes), so that one propagation serves several folds.
Every opinion is a log-ratio to the class shares, and is 0 where there is no evidence.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph
from tfhnn.nodes.base import Labels
from tfhnn.propagation import propagate
from tfhnn.propagation.operators import inverse

Array = NDArray[np.float32]

# The weight that each opinion starts from, before any evidence.
EXPECTED = {"labels nearby": 0.2, "labels far": 0.2, "beliefs nearby": 0.3}


class Neighbourhood:
    def __init__(self, hg: Hypergraph, shares: Array) -> None:
        self.hg, self.shares = hg, shares
        self.H = hg.incidence(np.float32)
        self.weights = hg.weights.astype(np.float32)
        self.degrees = self.H @ self.weights
        sizes = self.H.T @ np.ones(hg.n_nodes, np.float32)
        # Each hyperedge's weight, shared among a member's fellows.
        others = sizes * (1 - inverse(hg.sizes))
        self.per_fellow = (hg.weights * inverse(others)).astype(np.float32)
        # How much of its own value comes back to a node among its fellows'.
        self.echo = (self.H if hg.member_weights is None else self.H.power(2)) @ self.per_fellow

    def evidence(self, known: Labels, seen: Any, beliefs: Array | None) -> tuple[Array, Any]:
        """The inputs of `opinions`. ``seen[i, slot]`` says if a slot sees ``known[i]``."""
        n_classes = len(self.shares)
        labels = np.zeros((self.hg.n_nodes, seen.shape[1], n_classes), np.float32)
        # What a slot sees of a class stands in for the whole of it. Otherwise the classes of a
        # held-out fold would be the ones that are short, which would give them away.
        visible = np.array([np.bincount(known.y, slot, n_classes) for slot in seen.T])
        boost = np.bincount(known.y, minlength=n_classes) * inverse(visible)
        labels[known.rows, :, known.y] = seen * boost.T[known.y]
        if beliefs is None:
            return labels, None
        return labels, np.where(labels.any(2, keepdims=True), labels, beliefs)

    def opinions(
        self, labels: Array, beliefs: Array | None, rows: Any, slots: Any
    ) -> Iterator[tuple[str, Array]]:
        """The opinions about `rows`, each from its entry of `slots`.

        `labels` is one-hot where a slot sees a label, and 0 elsewhere. `beliefs` has the
        features' probabilities in place of those zeros.
        """
        shares, shape = self.shares, labels.shape

        def pick(values: Array) -> Array:
            return values.reshape(shape)[rows, slots]

        def spread(values: Array, n_hops: int) -> Array:
            Z = propagate(self.hg, values.reshape(len(values), -1), n_hops, 0, tolerance=1e-4)
            return pick(Z)

        counts = self._gather(labels)
        fellows = self._scatter(counts, self.per_fellow)
        yield "fellows' labels", _ratio(pick(fellows), shares, 0.3)
        yield "partner classes", pick(self._partners(labels, fellows))
        del fellows
        votes = pick(self._scatter(_ratio(counts, shares, 2.0), self.weights))
        yield "groups' labels", votes / np.sqrt(self.degrees[rows] + 1)[:, None]
        del counts, votes
        # With few labels little mass arrives anywhere, so the smoothing shrinks to match.
        faint = 0.04 * max(float(labels[:, -1].sum()), 1) / len(labels)
        yield "labels nearby", _ratio(spread(labels, 2), shares, faint)
        yield "labels far", _ratio(spread(labels, 16), shares, faint)
        if beliefs is not None:
            fellows = pick(self._scatter(self._gather(beliefs), self.per_fellow))
            fellows -= self.echo[rows][:, None] * pick(beliefs)
            yield "fellows' beliefs", _ratio(fellows, shares, 0.3)
            # Summed, not averaged, so that the evidence grows with the number of groups. Against
            # the surroundings, it shows groups that are filled by quota, as committees are.
            amount = np.sqrt(self.degrees[rows] + 1)[:, None]
            yield "fellows against all", amount * _ratio(fellows, shares, 1.0)
            local = shares * np.exp(_ratio(spread(beliefs, 2), shares, 0.02))
            yield "fellows against surroundings", amount * _ratio(fellows, local, 1.0)
            del local
            yield "beliefs nearby", _ratio(spread(beliefs, 4), shares, 0.02)

    def _gather(self, values: Array) -> Array:
        return (self.H.T @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])

    def _scatter(self, by_edge: Array, factors: Array) -> Array:
        H = self.H.copy()
        H.data *= np.repeat(factors, self.hg.sizes)
        flat = by_edge.reshape(len(by_edge), by_edge.shape[1] * by_edge.shape[2])
        return (H @ flat).reshape(-1, *by_edge.shape[1:])

    def _partners(self, labels: Array, fellows: Array) -> Array:
        """How well a node's fellows match those that each class tends to have, alike or not."""
        out = np.empty_like(fellows)
        for slot in range(labels.shape[1]):
            seen, around = labels[:, slot], fellows[:, slot]
            known = np.flatnonzero(seen.any(1))
            others = np.maximum(around[known] - self.echo[known, None] * seen[known], 0)
            others /= others.sum(1, keepdims=True) + 0.3
            pairs = seen[known].T @ others
            usual = (pairs.sum(0) + 1) / (pairs.sum() + len(pairs))
            affinity = _ratio(pairs, usual, len(pairs) ** 0.5 + 5)
            out[:, slot] = (around / (around.sum(1, keepdims=True) + 0.3)) @ affinity.T
        return out


def _ratio(mass: Array, shares: Array, smoothing: float) -> Array:
    """The log of the classes' smoothed shares of `mass` over the given `shares`."""
    ratio = np.maximum(mass, 0)  # a short polynomial or a subtraction may dip below
    total = ratio @ np.ones(mass.shape[-1], np.float32) + np.float32(smoothing)
    ratio /= shares
    ratio += smoothing
    ratio /= total[..., None]
    return np.log(ratio, out=ratio)
