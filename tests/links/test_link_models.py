import numpy as np
import pytest
from sklearn.base import clone

import tfhnn
from tfhnn import Hypergraph, InputError, evaluate_links
from tfhnn.datasets import make_communities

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


def test_the_auc_that_stops_training_counts_ordered_pairs():
    torch = pytest.importorskip("torch")
    from tfhnn.nn.deepset import auc

    real, fake = np.random.default_rng(0).integers(3, 12, 40), np.arange(90) % 9
    expected = np.mean((1 + np.sign(real[:, None] - fake)) / 2)
    assert auc(torch.tensor(real), torch.tensor(fake)) == pytest.approx(expected)


def test_real_data(public):
    data = public("cora-ca")
    assert evaluate_links(tfhnn.LinkPredictor(), data.hypergraph, data.features).auc > 0.93


def test_where_nothing_can_be_predicted_the_baseline_does_as_well():
    pairs = tfhnn.Hypergraph([[2 * i, 2 * i + 1] for i in range(400)])
    scores = tfhnn.evaluate_links(tfhnn.LinkPredictor(), pairs)
    assert scores.baseline_auc >= scores.auc - 0.02


def test_the_popular_completion_is_the_baseline():
    stars = tfhnn.Hypergraph([["hub", i] for i in range(800)])
    scores = tfhnn.evaluate_links(tfhnn.LinkPredictor(), stars)
    assert scores.baseline_hits_at_10 == pytest.approx(0.5, abs=0.1)  # whenever the hub is missing
