"""Exact t-SNE (van der Maaten and Hinton, JMLR 2008), for the thousand points of a picture.

At that size it is done before scikit-learn's has been imported.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

PERPLEXITY = 25
PHASES = ((100, 12.0, 0.5), (200, 1.0, 0.8))  # steps, exaggeration and momentum


def tsne(points: Array) -> Array:
    """Places in the plane, for ten or more points."""
    affinity = _affinities(points)
    places = 1e-4 * np.random.default_rng(0).standard_normal((len(points), 2), np.float32)
    velocity, ones = np.zeros_like(places), np.ones((len(points), 1), np.float32)
    nearness, force = np.empty_like(affinity), np.empty_like(affinity)
    for n_steps, exaggeration, momentum in PHASES:
        for _ in range(n_steps):
            square = np.square(places).sum(1, keepdims=True)
            left, right = np.hstack([-2 * places, square, ones]), [places, ones, square + 1]
            np.reciprocal(np.matmul(left, np.hstack(right).T, out=nearness), out=nearness)
            np.fill_diagonal(nearness, 0)
            np.multiply(nearness, -1 / (exaggeration * nearness.sum()), out=force)
            force += affinity
            force *= nearness
            pull = force @ np.hstack([places, ones])
            # A step of this length reaches the weighted mean of a point's neighbours.
            velocity = momentum * velocity + len(points) * (pull[:, :2] - pull[:, 2:] * places)
            places += velocity
    return places


def _affinities(points: Array) -> Array:
    """Gaussian weights that add up to 1, each point's as wide as gives it the perplexity."""
    square = np.square(points).sum(1)
    distance = square[:, None] + square - 2 * points @ points.T
    np.fill_diagonal(distance, np.inf)
    perplexity = min(PERPLEXITY, (len(points) - 1) / 3)
    nearest = np.argsort(distance)[:, : int(3 * perplexity)]
    gaps = np.take_along_axis(distance, nearest, 1).astype(float)
    gaps -= gaps[:, :1]
    sharpness = np.zeros((len(points), 1))  # its logarithm, found by bisection
    for step in 16 * 0.5 ** np.arange(16):
        energy = np.minimum(np.exp(sharpness) * gaps, 40)
        weights = np.exp(-energy)
        total = weights.sum(1, keepdims=True)
        entropy = np.log(total) + (weights * energy).sum(1, keepdims=True) / total
        sharpness += step * np.sign(entropy - np.log(perplexity))
    affinity = np.zeros_like(distance)
    np.put_along_axis(affinity, nearest, weights / total, 1)
    return (affinity + affinity.T) / (2 * len(points))
