import numpy as np
import pytest
import scipy.sparse as sp

from tfhnn import Hypergraph, InputError
from tfhnn.reproduce.ablations import ablated
from tfhnn.reproduce.settings import default_settings

HG = Hypergraph([[0, 1, 2], [2, 3], [2, 3], [1, 3, 4]], nodes=range(6))
H = HG.incidence().toarray()
X = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)


def normalised(A):
    A = A + np.eye(6)
    return A / np.sqrt(np.outer(A.sum(1), A.sum(1)))


W, BINARY = normalised(H / H.sum(0) @ H.T), normalised(H @ H.T > 0)
WANTED = {
    "features": X,
    "sgc": W @ W @ X,
    "sign": np.hstack([X, W @ X, W @ W @ X]),
    "unweighted": (0.49 * BINARY @ BINARY + 0.3 * (np.eye(6) + 0.7 * BINARY)) @ X,
    "hops-1-alpha-0.7": 0.3 * W @ X + 0.7 * X,
}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("model", WANTED)
def test_ablations_match_their_dense_forms(model, form):
    settings = default_settings("nodes", model, "cora-ca")
    Z = ablated(model, HG, form(X), n_hops=settings["n_hops"], alpha=settings["alpha"])
    np.testing.assert_allclose(Z, WANTED[model], atol=1e-5)


def test_a_clique_expansion_too_large_to_hold_is_refused():
    hg = Hypergraph([range(50_000)])
    with pytest.raises(InputError, match="Leave out the model 'unweighted'"):
        ablated("unweighted", hg, np.ones((50_000, 1)), n_hops=1, alpha=0.0)
