"""The times of a hypergraph's nodes, and weights that favour each node's recent hyperedges."""

import numpy as np

from tfhnn._typing import Doubles
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph

FLOOR = 1e-3  # an old hyperedge still says more than none


def half_lives(hg: Hypergraph) -> list[float]:
    """Those worth trying: parts of the time that a node typically spans."""
    if hg.times is None or not len(ages := (every := _ages(hg))[every > 0]):
        return []
    return [float(f"{np.quantile(ages, 0.9) / parts:.2g}") for parts in (2, 6, 18)]


def decayed(hg: Hypergraph, half_life: float | None) -> Hypergraph:
    """A membership's weight halves with each `half_life` by which its node has a later one."""
    if half_life is None:
        return hg
    decay = np.maximum(np.exp2(-_ages(hg) / half_life), FLOOR)
    return hg.reweighted(member_weights=decay * hg.incidence().data)


def arrivals(hg: Hypergraph) -> Doubles:
    """The time of each node's first hyperedge, or infinity."""
    first = np.full(hg.n_nodes, np.inf)
    np.minimum.at(first, hg.members, _by_membership(hg))
    return first


def _by_membership(hg: Hypergraph) -> Doubles:
    if hg.times is None:
        raise InputError("the model was fitted on groups with times. Give these their times too")
    return np.repeat(hg.times, hg.sizes)


def _ages(hg: Hypergraph) -> Doubles:
    last, times = np.full(hg.n_nodes, -np.inf), _by_membership(hg)
    np.maximum.at(last, hg.members, times)
    return last[hg.members] - times
