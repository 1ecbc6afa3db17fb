"""The leading singular vectors of the incidence matrix, which stand in for missing features."""

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense, Indices
from tfhnn.features.embedding import random_signs, unit_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import regularised_operator

RANK = 64
ITERATIONS = 6


def spectral_embedding(hg: Hypergraph, seeds: Indices) -> Dense:
    """A unit vector for each node that `seeds` reach, with the leading axes weighted most.

    This is subspace iteration. Unlike `randomized_svd` it starts from the seeds alone, so it
    spends no axis on components that have no label, and the order of other nodes has no effect.
    """
    few = RANK < len(seeds) <= 2 * RANK  # mixing so few into fewer axes would be a matter of luck
    start = np.eye(len(seeds)) if few else random_signs(0, len(seeds), RANK)
    W, Q = regularised_operator(hg), np.zeros((hg.n_nodes, start.shape[1]), np.float32)
    Q[seeds] = start
    # After few hops the seeds still stand out from other nodes, which misleads the second stage.
    n_hops = 1 + (len(seeds) >= thresholds.CONTEXT_LABELS)
    for _ in range(ITERATIONS):
        for _ in range(n_hops):
            Q = hop(W, Q)
        variances, axes = np.linalg.eigh((Q.T @ Q).astype(np.float64))
        variances = np.maximum(variances, 1e-5 * variances[-1] + 1e-30)
        Q = Q @ (axes / np.sqrt(variances)).astype(np.float32)
    # The first axes mostly tell degrees, and on a dense hypergraph they would drown the rest.
    weights = np.minimum(variances / variances[-3], 1) ** (1.5 / n_hops)
    return unit_rows(Q * weights.astype(np.float32))
