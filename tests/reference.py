"""Dense float64 forms of the paper's equations, and random inputs to check against them."""

from dataclasses import replace

import numpy as np

from tfhnn import Hypergraph
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.model_selection.splitters import StratifiedSplitter
from tfhnn.targets.classes import Classes


def random_incidence(rng, n=None, m=None):
    """A 0/1 matrix that tends to have isolated nodes, and empty and repeated hyperedges."""
    n, m = n or rng.integers(1, 120), rng.integers(0, 80) if m is None else m
    H = (rng.random((n, m)) < rng.choice([0, 1, 2, 4, 12], m) / n).astype(float)
    return np.hstack([H, H[:, :2]])


def random_case(seed):
    """A hypergraph, with its dense incidence matrix and hyperedge weights."""
    rng = np.random.default_rng(seed)
    H = random_incidence(rng)
    weights = rng.choice([0, 0.01, 1, 2.5, 40], H.shape[1]) if seed % 2 else np.ones(H.shape[1])
    if seed % 3 == 0:
        H *= rng.uniform(0.1, 5, H.shape)
    return Hypergraph.from_incidence(H, weights=weights, weighted_members=True), H, weights


def folds_of(y):
    """Folds of the classes `y`. Their `labels.rows` are positions in it."""
    target, codes = Classes.fit(y.tolist(), len(y))
    labels = Labels(target, np.arange(len(y)), codes)
    return Folds.split(labels, StratifiedSplitter(), np.random.default_rng(0))


def relabelled(folds, chosen, values):
    """The same folds, with other labels in some places."""
    y = folds.labels.y.copy()
    y[chosen] = values
    return replace(folds, labels=replace(folds.labels, y=y))


def dense_w(H, weights=1.0):
    sizes = H.sum(0)
    clique = H * (weights / np.where(sizes > 0, sizes, 1)) @ H.T + np.eye(len(H))
    degrees = clique.sum(1)
    return clique / np.sqrt(np.outer(degrees, degrees))


def dense_s(W, n_hops, alpha):
    S, power = np.zeros_like(W), np.eye(len(W))
    for hop in range(n_hops):
        S += alpha * (1 - alpha) ** hop * power
        power = power @ W
    return S + (1 - alpha) ** n_hops * power


def assert_close(found, expected, tolerance=3e-5):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max(initial=0) <= tolerance * np.abs(expected).max(initial=1e-9)
