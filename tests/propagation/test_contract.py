"""What every route must do."""

from math import inf

import numpy as np
import pytest
import scipy.sparse as sp
from reference import assert_close, dense_s, dense_w, random_case, random_incidence
from scipy.sparse.csgraph import shortest_path

from tfhnn import Hypergraph, InputError


def test_a_case_worked_by_hand(run):
    # Both degrees are 2, so W is [[3/4, 1/4], [1/4, 3/4]].
    Z = run(Hypergraph([["a", "b"]]), np.array([[4.0], [0.0]], np.float32), 1, 0.5)
    assert Z[:, 0] == pytest.approx([3.5, 0.5])


def test_agrees_with_dense_equation_6(run):
    for seed in range(30):
        hg, H, weights = random_case(seed)
        rng = np.random.default_rng(seed)
        n_hops, alpha = rng.choice([0, 1, 2, 3, 5, 16, 128]), rng.choice([0, 0.05, 0.3, 0.9, 1])
        X = rng.normal(size=(len(H), rng.choice([1, 3, 16, 17, 64, 150])))
        X = X.astype(np.float64 if seed % 5 == 1 else np.float32)
        before = X.copy()
        Z = run(hg, X, n_hops, alpha)
        assert Z.dtype == X.dtype
        assert_close(Z, dense_s(dense_w(H, weights), n_hops, alpha) @ X)
        assert np.array_equal(X, before)


@pytest.mark.parametrize("form", [sp.csr_array, np.asfortranarray, lambda X: X.astype(np.int8)])
def test_other_forms_of_features(run, form):
    hg, H, weights = random_case(1)
    X = np.random.default_rng(0).poisson(0.3, (len(H), 20)).astype(np.float32)
    assert_close(run(hg, form(X), 3, 0.2), dense_s(dense_w(H, weights), 3, 0.2) @ X)


@pytest.mark.parametrize("operator", ["unigcnii", "deep-hgnn", "alldeepsets", "ed-hnn"])
@pytest.mark.parametrize("n_hops", [3, 20])
def test_proposition_3_2(run, operator, n_hops):
    """Each network of Eq. (4), run layer by layer with no activation, is one S."""
    rng = np.random.default_rng(3)
    H = random_incidence(rng, 30, 40)
    H = np.hstack([H[:, H.any(0)], np.ones((30, 1))])
    degrees, sizes = H.sum(1)[:, None], H.sum(0)[:, None]
    layer = {
        "unigcnii": lambda X: H @ (H.T @ X / sizes / (H.T @ degrees / sizes) ** 0.5) / degrees**0.5,
        "deep-hgnn": lambda X: H @ (H.T @ (X / degrees**0.5) / sizes) / degrees**0.5,
    }.get(operator, lambda X: H @ (H.T @ X / sizes) / degrees)
    alpha = 0 if operator == "alldeepsets" else 0.2
    X = state = rng.normal(size=(30, 16)).astype(np.float32)
    for _ in range(n_hops):
        state = (1 - alpha) * layer(state) + alpha * X
    assert_close(run(Hypergraph.from_incidence(H), X, n_hops, alpha, operator=operator), state)


@pytest.mark.parametrize("n_hops", [1, 3, 12])
def test_proposition_3_3(run, n_hops):
    """S is positive exactly between nodes at most L hops apart."""
    hg = Hypergraph([[i, i + 1, i + 2] for i in range(0, 40, 2)], nodes=range(45))
    distance = shortest_path((hg.incidence() @ hg.incidence().T).toarray(), unweighted=True)
    S = run(hg, np.eye(45, dtype=np.float32), n_hops, 0.6, tolerance=0)
    assert np.array_equal(S != 0, distance <= n_hops)
    assert S.min() >= 0


@pytest.mark.parametrize("alpha", [0.02, 0.3, 0.9])
def test_proposition_4_2(run, alpha):
    """Infinitely many hops minimise F, so its gradient vanishes."""
    hg, H, weights = random_case(5)
    X = np.random.default_rng(0).normal(size=(len(H), 8))
    Z = run(hg, X, inf, alpha)
    gradient = Z - dense_w(H, weights) @ Z + alpha / (1 - alpha) * (Z - X)
    assert np.abs(gradient).max() < 1e-4
    assert_close(Z, alpha * np.linalg.solve(np.eye(len(H)) - (1 - alpha) * dense_w(H, weights), X))


@pytest.mark.parametrize("operator", ["tfhnn", "unigcnii", "deep-hgnn", "ed-hnn"])
@pytest.mark.parametrize("groups", [[], [[]], [[0, 1], []]])
def test_isolated_nodes_keep_their_features(run, groups, operator):
    X = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert_close(run(Hypergraph(groups, range(4)), X, 30, 0.1, operator=operator)[2:], X[2:])


def test_a_weight_equals_copies(run):
    X = np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)
    weighted = run(Hypergraph([[0, 1, 1, 2], [2, 3], [0, 3]], weights=[3, 1, 0]), X, 4, 0.1)
    assert_close(weighted, run(Hypergraph([[0, 1, 2]] * 3 + [[2, 3]]), X, 4, 0.1))


def test_thousands_of_copies_and_single_members(run):
    rng = np.random.default_rng(0)
    H = random_incidence(rng, 60, 500)
    H = H[:, rng.integers(H.shape[1], size=6000)]
    weights, X = rng.choice([0, 0.5, 1], 6000), rng.normal(size=(60, 20)).astype(np.float32)
    Z = run(Hypergraph.from_incidence(H, weights=weights), X, 3, 0.2)
    assert_close(Z, dense_s(dense_w(H, weights), 3, 0.2) @ X)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("cell", [(0, 0), (1, 69), (2, 5)])
def test_features_must_be_finite(run, value, cell):
    X = np.ones((3, 70), np.float32)
    X[cell] = value
    with pytest.raises(InputError, match="NaN or infinity"):
        run(Hypergraph([[0, 1]], range(3)), X)
