"""The training-free operators that the paper sets against its own (Tables 6 and 7)."""

import numpy as np
import scipy.sparse as sp

import tfhnn
from tfhnn._typing import Block
from tfhnn.exceptions import InputError
from tfhnn.features.matrices import take
from tfhnn.hypergraph import Hypergraph

MOST_PAIRS = 200_000_000


def ablated(model: str, hg: Hypergraph, X: Block, *, n_hops: int, alpha: float) -> np.ndarray:
    """The rows that `model` gives to the paper's MLP. SGC is Eq. (6) with an alpha of 0."""
    if model == "sign":
        return sign(hg, X, n_hops=n_hops)
    if model == "unweighted":
        return unweighted(hg, X, n_hops=n_hops, alpha=alpha)
    return tfhnn.propagate(hg, X, n_hops=n_hops, alpha=alpha)


def sign(hg: Hypergraph, X: Block, *, n_hops: int) -> np.ndarray:
    """``[X, W X, ..., W^n_hops X]``, side by side."""
    return np.hstack([tfhnn.propagate(hg, X, n_hops=n, alpha=0.0) for n in range(n_hops + 1)])


def unweighted(hg: Hypergraph, X: Block, *, n_hops: int, alpha: float) -> np.ndarray:
    """Eq. (6) with every positive entry of Eq. (5) set to 1, which has no factored form."""
    pairs = min((hg.sizes.astype(float) ** 2).sum(), hg.n_nodes**2)
    if pairs > MOST_PAIRS:
        raise InputError(
            f"the clique expansion may hold {pairs:,.0f} pairs, and the limit is {MOST_PAIRS:,}. "
            "Leave out the model 'unweighted', or the largest groups"
        )
    H = hg.incidence(bool)
    A = (H @ H.T).astype(np.float32) + sp.eye_array(hg.n_nodes, dtype=np.float32)
    scale = sp.diags_array(A.sum(1) ** -0.5)
    W = (scale @ A @ scale).tocsr()
    Z = X = take(X, slice(None), X.dtype)
    for _ in range(n_hops):
        Z = (1 - alpha) * (W @ Z) + alpha * X
    return Z
