"""The leading singular vectors of the incidence matrix, which stand in for missing features."""

import numpy as np

from tfhnn._typing import Dense, Indices
from tfhnn.features.embedding import random_signs, unit_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import regularised_operator

RANK = 64
ITERATIONS = 6


def spectral_embedding(hg: Hypergraph, seeds: Indices, draw: int = 0) -> Dense:
    """A unit vector for each node that `seeds` reach, with the leading axes weighted most.

    This is subspace iteration. Unlike `randomized_svd` it starts from the seeds alone, so it
    spends no axis on components that have no label, and the order of other nodes has no effect.
    """
    W, Q = regularised_operator(hg), np.zeros((hg.n_nodes, RANK), np.float32)
    Q[seeds] = random_signs(draw, len(seeds), RANK)
    for _ in range(ITERATIONS):
        Q = hop(W, hop(W, Q))  # after fewer hops, the seeds would still stand out from other nodes
        variances, axes = np.linalg.eigh((Q.T @ Q).astype(np.float64))
        variances = np.maximum(variances, 1e-5 * variances[-1] + 1e-30)
        Q = Q @ (axes / np.sqrt(variances)).astype(np.float32)
    # The first axes mostly tell degrees, and on a dense hypergraph they would drown the rest.
    return unit_rows(Q * (np.minimum(variances / variances[-3], 1) ** 0.75).astype(np.float32))
