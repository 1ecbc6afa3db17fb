"""Generated hypergraphs, for the demo, tests and timings."""

import numpy as np
import scipy.sparse as sp

from tfhnn.datasets.public import Dataset, noisy_labels
from tfhnn.exceptions import check_integer, check_number
from tfhnn.hypergraph import Hypergraph


def make_communities(
    n_nodes: int = 600,
    n_hyperedges: int = 900,
    *,
    n_classes: int = 4,
    n_features: int = 16,
    mean_size: float = 4.0,
    purity: float = 0.7,
    seed: int = 0,
) -> Dataset:
    """Generate groups that each draw a share `purity` of their members from one class.

    The other members are drawn from all nodes. The features are noisy one-hot labels.

    >>> make_communities(50, 20).features.shape
    (50, 16)
    """
    check_integer("n_classes", n_classes, 1)
    check_integer("n_nodes", n_nodes, n_classes)
    check_integer("n_features", n_features, n_classes)
    check_integer("n_hyperedges", n_hyperedges, 0)
    check_number("mean_size", mean_size, 2)
    check_number("purity", purity, 0, 1, "[]")
    rng = np.random.default_rng(seed)
    sizes = 2 + rng.poisson(mean_size - 2, n_hyperedges)
    theme = np.repeat(rng.integers(n_classes, size=n_hyperedges), sizes)
    # Before the shuffle, node i has class i % n_classes.
    loyal = rng.integers(n_nodes // n_classes, size=len(theme)) * n_classes + theme
    drawn = np.where(rng.random(len(theme)) < purity, loyal, rng.integers(n_nodes, size=len(theme)))
    shuffle = rng.permutation(n_nodes)
    labels = np.argsort(shuffle) % n_classes
    parts = np.ones(len(drawn), bool), shuffle[drawn], np.concatenate([[0], np.cumsum(sizes)])
    hg = Hypergraph.from_incidence(sp.csc_array(parts, (n_nodes, n_hyperedges)))
    return Dataset("communities", hg, noisy_labels(labels, n_features, seed), labels, True)
