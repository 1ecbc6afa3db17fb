"""The training-free operators that the paper sets against its own (Tables 6 and 7)."""

from typing import Any

import numpy as np
import scipy.sparse as sp

import tfhnn
from tfhnn.errors import InputError
from tfhnn.hypergraph import Hypergraph

MOST_PAIRS = 200_000_000


def propagated(model: str, hg: Hypergraph, X: Any, *, n_hops: int, alpha: float) -> Any:
    """The rows that `model` gives to the paper's MLP. SGC is Eq. (6) with an alpha of 0."""
    if model == "sign":
        return sign(hg, X, n_hops=n_hops)
    if model == "unweighted":
        return unweighted(hg, X, n_hops=n_hops, alpha=alpha)
    return tfhnn.propagate(hg, X, n_hops=n_hops, alpha=alpha)


def sign(hg: Hypergraph, X: Any, *, n_hops: int) -> Any:
    """``[X, W X, ..., W^n_hops X]``, side by side."""
    return np.hstack([tfhnn.propagate(hg, X, n_hops=n, alpha=0.0) for n in range(n_hops + 1)])


def unweighted(hg: Hypergraph, X: Any, *, n_hops: int, alpha: float) -> Any:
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
    Z = X = X.toarray() if sp.issparse(X) else X
    for _ in range(n_hops):
        Z = (1 - alpha) * (W @ Z) + alpha * X
    return Z
