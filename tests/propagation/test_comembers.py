"""The operators behind the structural features, against dense matrices."""

import numpy as np
import pytest

from tfhnn import thresholds
from tfhnn.datasets import make_communities
from tfhnn.features.neighbourhood import describe
from tfhnn.features.spectral import spectral_embedding
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import comember_operator, regularised_operator

RNG, PLAIN = np.random.default_rng(0), make_communities(300, 200, mean_size=2.5).hypergraph
PLAIN = PLAIN.with_hyperedges([*PLAIN.hyperedges, [0], [1], [], [2, 3], [2, 3]])
HG = PLAIN.reweighted(
    weights=RNG.integers(3, size=205), member_weights=RNG.uniform(1, 3, PLAIN.n_memberships)
)


@pytest.mark.parametrize("additions", [0, 10**9], ids=["kernel", "scipy"])
@pytest.mark.parametrize("hg", [PLAIN, HG])
def test_means_over_comembers(monkeypatch, hg, additions):
    monkeypatch.setattr(thresholds, "SCIPY_ADDITIONS", additions)
    H, X = hg.incidence().toarray(), RNG.normal(size=(300, 3)).astype(np.float32)
    A = H * (hg.weights / np.maximum(H.sum(0), 1)) @ H.T * (1 - np.eye(300))
    A /= np.maximum(A.sum(1, keepdims=True), 1e-9)
    assert np.allclose(hop(comember_operator(hg), X), A @ X, atol=1e-5)
    _, mean, second, _, spread, _ = (part[:, 2:] for part in describe(hg, X))
    assert np.allclose(second, A @ A @ X, atol=1e-5)
    assert np.allclose(spread**2, A @ X**2 - mean**2, atol=1e-3)


def test_the_embedding_holds_the_leading_eigenvectors():
    hg = make_communities(400, 900, purity=0.9).hypergraph
    leading = np.linalg.eigh(hop(regularised_operator(hg), np.eye(400)))[1][:, -4:]
    leading /= np.linalg.norm(leading, axis=1, keepdims=True) + 1e-12
    Z = spectral_embedding(hg, np.arange(80))
    assert np.corrcoef((Z @ Z.T).ravel(), (leading @ leading.T).ravel())[0, 1] > 0.95
