"""The compiled loops of the link models, against plain sets and dense products."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp

from tfhnn.datasets import make_communities
from tfhnn.links import kernels
from tfhnn.links.candidates import find_candidates
from tfhnn.links.embeddings import NodeEmbeddings
from tfhnn.links.features import hyperedge_features
from tfhnn.links.index import Index
from tfhnn.preprocessing.encoder import FeatureEncoder

HG = make_communities(300, 700, n_classes=30, n_features=30, mean_size=3, purity=0.95).hypergraph
RNG = np.random.default_rng(0)
WEIGHTED = HG.select(HG.sizes > 1)
WEIGHTED = WEIGHTED.reweighted(weights=RNG.uniform(0.5, 3, WEIGHTED.n_hyperedges))
H, WEIGHTS, SIZES = WEIGHTED.incidence().toarray(), WEIGHTED.weights, WEIGHTED.sizes
DEGREES = H @ WEIGHTS
QUERIES = [RNG.choice(300, size, replace=False) for size in (2, 3, 4, 9, 12, 13, 14, 70, 299)]
QUERIES += [WEIGHTED.hyperedges[edge] for edge in np.flatnonzero(SIZES > 3)[:3]]


@pytest.fixture(scope="module", params=["words", "no features"])
def index(request):
    if request.param == "no features":
        return Index.build(WEIGHTED, None, 0)
    rng = np.random.default_rng(0)
    words = sp.csr_array(rng.random((300, 400)) < 0.05, dtype=np.float32)
    return Index.build(WEIGHTED, NodeEmbeddings.fit(words, FeatureEncoder(400), rng), 0)


def plain_features(index, members):
    """One row of `hyperedge_features`."""
    size, place, degree = len(members), np.arange(len(members)), DEGREES[members]
    others = H[members] * (H[members].sum(0) - 1)  # in each hyperedge of each member
    share = others / (SIZES - 1)
    tie, clique = share @ WEIGHTS, (share**2 * (others - 1)) @ WEIGHTS
    met = [len({*place[row] % 64}) for row in others @ H[members].T > 0]
    columns = [
        np.log1p(degree),
        np.maximum(np.array(met) - 1, 0) / min(size - 1, 63),
        np.log1p(tie / (size - 1)),
        tie / (degree + 1) / (size - 1),
        clique / (degree + 1) / (size - 1),
        (others / (size + SIZES - others - 2)).max(1),
        others.max(1) / (size - 1),
    ]
    gap = abs(place[:, None] - place)
    compared = (gap > 0) & (np.minimum(gap, size - gap) <= kernels.WINDOW)
    for space in [*index.spaces, *([index.embeddings.words.toarray()] if index.embeddings else [])]:
        cosines = space[members] @ space[members].T
        columns += [cosines.mean(1, where=compared), cosines.max(1, where=compared, initial=-1)]
    return [size, *(pool(column) for column in columns for pool in (np.min, np.mean, np.max))]


def plain_candidates(index, members, length):
    """One query's answer from `find_candidates`."""
    size, inside = len(members), H[members].sum(0)
    chance = WEIGHTS * (1 / np.maximum(DEGREES[members], 1e-9) @ H[members])
    tie = H @ (chance * inside / (SIZES - 1))
    promise = tie * np.sqrt(DEGREES)
    promise[members] = 0
    tied = [node for node in np.argsort(-promise)[: length - length // 4] if promise[node] > 0]
    near = index.embeddings.neighbours[members].T.ravel() if index.embeddings else []
    order = [*tied, *near[: max(length // 8, length // 2 - len(tied))], *index.popular]
    nodes = [node for node in dict.fromkeys(order) if node not in members][:length]
    popularity, together = np.log1p(DEGREES), np.log1p(H @ (WEIGHTS * inside))
    columns = [
        np.log1p(1000 * tie / size),
        np.log1p(100 * H @ chance / size),
        np.log1p(10 * H @ (WEIGHTS * np.maximum(inside - 1, 0) ** 2 / (SIZES - 1))),
        np.log1p(H @ (WEIGHTS * (inside == size))),
        popularity,
        DEGREES == 0,
        [len({*np.flatnonzero(row) % 64}) / min(size, 64) for row in H @ H[members].T],
        popularity**2 / 10,
        together,
        together * popularity / 5,
        *(3 * space @ space[members].mean(0) for space in index.spaces),
    ]
    return np.array(nodes), np.transpose(columns)[nodes]


def test_hyperedge_features_against_dense_products(index):
    queries = WEIGHTED.with_hyperedges(QUERIES)
    expected = [plain_features(index, list(members)) for members in queries.hyperedges]
    assert np.allclose(hyperedge_features([index], queries), expected, atol=1e-5)


@pytest.mark.parametrize("length", [100, 400])
def test_candidates_against_dense_products(index, length):
    queries = WEIGHTED.with_hyperedges([[4], *QUERIES])
    answers = zip(queries.hyperedges, *find_candidates([index], queries, length), strict=True)
    for members, nodes, features in answers:
        expected_nodes, expected = plain_candidates(index, list(members), length)
        count = len(expected_nodes)
        assert (nodes[count:] == -1).all() and not features[count:].any()
        assert sorted(nodes[:count]) == sorted(expected_nodes)  # rounding may reorder equals
        found = features[nodes[:count].argsort()]
        assert np.allclose(found, expected[expected_nodes.argsort()], atol=1e-5)


@pytest.mark.parametrize("count", [0, 3, 50])
def test_the_best_are_kept_as_a_stable_sort_would(count):
    scores, best = np.random.default_rng(0).integers(9, size=count), np.empty(10, np.int32)
    kept = kernels.keep_best(scores.astype(np.float32), best)
    assert best[:kept].tolist() == np.argsort(-scores, kind="stable")[:10].tolist()


def test_hyperedge_features_against_plain_sets():
    index, groups = Index.build(HG, None, 0), [set(group) for group in HG.hyperedges]
    candidates = HG.with_hyperedges([{*a, *b[:1]} for a, b in combinations(HG.hyperedges[:6], 2)])
    for row, members in zip(
        hyperedge_features([index], candidates), candidates.hyperedges, strict=True
    ):
        met = np.array([[any({u, v} <= g for g in groups) for v in members] for u in members])
        cosines = index.spaces[0][list(members)] @ index.spaces[0][list(members)].T
        others = ~np.eye(len(members), dtype=bool)
        assert row[5] == pytest.approx(met[others].mean())
        assert row[[23, 27]] == pytest.approx(
            [cosines[others].mean(), cosines[others].max()], abs=1e-5
        )


def test_every_tied_node_is_a_candidate():
    hg = HG.select(HG.sizes > 1)
    B, partials = hg.incidence().toarray(), hg.with_hyperedges([[4], [7, 90], [1, 2, 3]])
    nodes, features = find_candidates([Index.build(hg, None, 0)], partials, 50)
    for listed, feature, group in zip(nodes, features, map(list, partials.hyperedges), strict=True):
        ties = B @ ((1 / hg.degrees[group]) @ B[group] * B[group].sum(0) / (hg.sizes - 1))
        assert np.allclose(feature[:, 0], np.log1p(1000 * ties[listed] / len(group)), atol=1e-4)
        assert set(np.flatnonzero(ties)) - set(group) <= set(listed)
