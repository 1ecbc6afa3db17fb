from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

import tfhnn
from tfhnn import Hypergraph, InputError, evaluate_links
from tfhnn._runtime import jit
from tfhnn.datasets import make_communities
from tfhnn.links.index import Index
from tfhnn.nn.deepset import auc
from tfhnn.preprocessing.encoder import FeatureEncoder

DATA = make_communities(300, 700, n_classes=30, n_features=30, mean_size=3, purity=0.95)
HG = DATA.hypergraph


@pytest.fixture(scope="module", params=["default", "paper"])
def model(request):
    if request.param == "default":
        return tfhnn.LinkPredictor()
    pytest.importorskip("torch")
    return tfhnn.TFHNNLinkPredictor(hidden=32, max_epochs=8, learning_rate=0.01)


@pytest.fixture(scope="module")
def fitted(model):
    return clone(model).fit(HG, DATA.features)


@pytest.mark.parametrize("features", [DATA.features, None])
def test_finds_held_out_groups(model, features):
    scores = evaluate_links(model, HG, features)
    assert scores.auc > 0.9 and scores.average_precision > 0.7
    assert scores.hits_at_10 > 0.6 and scores.mrr > 0.2


def test_random_groups_with_random_features_score_about_a_half(model):
    noise = make_communities(500, 1600, purity=0).hypergraph
    X = np.random.default_rng(0).normal(size=(500, 20))
    assert evaluate_links(model, noise, X).auc == pytest.approx(0.5, abs=0.04)


def test_scores_come_in_the_order_asked_whatever_else_is_asked(fitted):
    candidates = [[5, 200, 17], HG.hyperedges[3], [9], [17, 5, 200, 5], range(300)]
    scores = fitted.score_hyperedges(candidates)
    assert np.allclose(scores, [fitted.score_hyperedges([c])[0] for c in candidates], atol=1e-5)
    assert np.allclose(scores, fitted.score_hyperedges(Hypergraph(candidates, range(300)[::-1])))
    assert scores[0] == pytest.approx(scores[3]) and scores[2] == 0 and scores[1] > scores[0]
    assert fitted.score_hyperedges([]).shape == (0,)


def test_complete(fitted):
    mates = np.flatnonzero(DATA.labels == 4).tolist()
    nodes, scores = zip(*fitted.complete(mates[:3], k=5), strict=True)
    assert len(set(nodes) & set(mates[3:])) >= 4
    assert list(scores) == sorted(scores, reverse=True)
    assert sorted(dict(fitted.complete([0, 1], k=1000))) == list(range(2, 300))


def test_propose(fitted):
    groups, scores = zip(*fitted.propose(20), strict=True)
    assert len(set(groups) - set(HG.hyperedges)) == 20
    assert list(scores) == sorted(scores, reverse=True)
    assert np.allclose(scores, fitted.score_hyperedges(groups), atol=1e-5)
    assert np.mean([len(set(DATA.labels[list(group)])) == 1 for group in groups]) > 0.8


def test_repeatable(model, fitted):
    assert clone(model).fit(HG, DATA.features).complete([1, 2]) == fitted.complete([1, 2])


def test_bad_input(model, fitted):
    for call, message in [
        (lambda: fitted.score_hyperedges([[1, "nobody"]]), "nobody"),
        (lambda: fitted.score_hyperedges([[1, 2], []]), "number 2 is empty"),
        (lambda: fitted.complete([]), "empty"),
        (lambda: fitted.complete("ab"), "list of ids"),
        (lambda: fitted.complete([1], k=0), "k must"),
        (lambda: clone(model).fit(Hypergraph([["a"]])), "no group"),
        (lambda: clone(model).fit(Hypergraph([["a", "b", "c"]])), "no negative"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_the_default_works_on_very_few_groups():
    model = tfhnn.LinkPredictor().fit(Hypergraph([["ann", "bo", "cy"], ["bo", "di"]]), np.eye(4))
    assert [node for node, _ in model.complete(["ann", "bo"])] == ["cy", "di"]
    assert np.isfinite(model.score_hyperedges([["ann", "di"]])).all()
    assert 0 < len(model.propose(100)) <= 8


def test_the_papers_literal_set_up_runs():
    pytest.importorskip("torch")
    model = tfhnn.TFHNNLinkPredictor(masked=False, similarities=False, max_epochs=30)
    assert evaluate_links(model, HG, DATA.features).auc > 0.6


def test_statistics_against_plain_sets(form):
    index, groups = Index.build(HG, None, 0), [set(group) for group in HG.hyperedges]
    candidates = HG.with_hyperedges([{*a, *b[:1]} for a, b in combinations(HG.hyperedges[:6], 2)])
    for row, members in zip(describe(index, candidates), candidates.hyperedges, strict=True):
        met = np.array([[any({u, v} <= g for g in groups) for v in members] for u in members])
        cosines = index.spaces[0][list(members)] @ index.spaces[0][list(members)].T
        others = ~np.eye(len(members), dtype=bool)
        assert row[5] == pytest.approx(met[others].mean())
        assert row[[23, 27]] == pytest.approx(
            [cosines[others].mean(), cosines[others].max()], abs=1e-5
        )


def test_shortlists_against_matrix_products(form):
    hg = HG.select(HG.sizes > 1)
    H, partials = hg.incidence().toarray(), hg.with_hyperedges([[4], [7, 90], [1, 2, 3]])
    nodes, figures = shortlists(Index.build(hg, None, 0), partials, 50)
    for listed, figure, group in zip(nodes, figures, map(list, partials.hyperedges), strict=True):
        ties = H @ ((1 / hg.degrees[group]) @ H[group] * H[group].sum(0) / (hg.sizes - 1))
        assert np.allclose(figure[:, 0], np.log1p(1000 * ties[listed] / len(group)), atol=1e-4)
        assert set(np.flatnonzero(ties)) - set(group) <= set(listed)


def test_both_forms_give_the_same_figures(monkeypatch):
    rng = np.random.default_rng(0)
    hg = HG.select(HG.sizes > 1)
    hg = hg.reweighted(weights=rng.uniform(0.5, 3, hg.n_hyperedges))
    words = sp.csr_array(rng.random((300, 400)) < 0.05, dtype=np.float32)
    index = Index.build(hg, Traits.fit(words, FeatureEncoder(400), rng), 0)
    groups = hg.with_hyperedges(
        rng.choice(300, n, replace=False) for n in (2, 3, 4, 9, 14, 70, 299)
    )
    results = []
    for plain in (True, False):
        monkeypatch.setattr(jit, "spared", lambda work, plain=plain: plain)
        # Past 64 members, the kernel only estimates how many of them a node has met.
        nodes, figures = shortlists(index, groups.select([0, 1, 2, 3, 4, 6]), 100)
        order = nodes.argsort(1)[..., None]
        listed = np.sort(nodes), np.take_along_axis(figures, order, 1)[:-1]
        results.append([describe(index, groups), *listed])
    for plain, compiled in zip(*results, strict=True):
        assert np.allclose(plain, compiled, atol=1e-5)


def test_metrics_against_scikit_learn():
    real, fake = np.random.default_rng(0).integers(3, 12, 40), np.arange(90) % 9
    truth = np.arange(130) < 40, np.append(real, fake)
    assert auc(real, fake) == pytest.approx(roc_auc_score(*truth))
    assert average_precision(real, fake) == pytest.approx(average_precision_score(*truth))


def test_real_data(public):
    data = public("cora-ca")
    assert evaluate_links(tfhnn.LinkPredictor(), data.hypergraph, data.features).auc > 0.93
