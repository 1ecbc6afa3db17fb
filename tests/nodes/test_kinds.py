"""The node models on several kinds of groups, and with few labels."""

import numpy as np
import pytest
import scipy.sparse as sp

import tfhnn
from tfhnn import Hypergraph, InputError, NodeClassifier, thresholds
from tfhnn.datasets import make_communities

DATA = make_communities(1500, 1200, purity=0.8)
X, Y, REAL = DATA.features, DATA.labels, DATA.hypergraph.incidence()
NOISE = make_communities(1500, 4000, purity=0, mean_size=6, seed=1).hypergraph.incidence()


def of_kinds(**blocks):
    kinds = [name for name, H in blocks.items() for _ in range(H.shape[1])]
    return Hypergraph.from_incidence(sp.hstack(list(blocks.values())), kinds=kinds)


def fit(hg, features=X, count=600):
    model = NodeClassifier().fit(hg, features, DATA.labels_of(np.arange(count)))
    return model, np.mean(model.predict()[600:] == Y[600:])


@pytest.mark.parametrize("count", [80, 600])
@pytest.mark.parametrize("features", [X, None], ids=["features", "none"])
def test_a_kind_of_random_groups_costs_nothing(features, count):
    model, accuracy = fit(of_kinds(real=REAL, noise=NOISE), features, count)
    assert accuracy > fit(DATA.hypergraph, features, count)[1] - 0.01
    assert list(model.summary_.kinds) == ["real", "noise"] and model.summary_.kinds["real"] > 0.05
    assert "Skipped the kind noise" in str(model.summary_)


@pytest.mark.parametrize("features", [X, None], ids=["features", "none"])
def test_many_small_kinds_are_as_good_as_their_union(features):
    divided = DATA.hypergraph.with_kinds(np.arange(1200) % 20)
    assert fit(divided, features)[1] > fit(DATA.hypergraph, features)[1] - 0.015


@pytest.mark.parametrize("count", [80, 600])
def test_each_kind_may_have_its_own_unit_of_weight(count):
    hg = of_kinds(a=REAL[:, :300], b=REAL[:, 300:])
    heavy = hg.reweighted(weights=np.where(hg.kind_codes == 0, 1000, 1))
    assert fit(heavy, None, count)[1] > fit(hg, None, count)[1] - 0.02


def test_kinds_that_would_cancel_each_other():
    rng, by_class = np.random.default_rng(0), [np.flatnonzero(c == Y) for c in range(4)]
    pairs = [(i, rng.choice(by_class[Y[i] ^ step])) for step in (0, 1) for i in range(1500)]
    hg = Hypergraph(pairs, range(1500), kinds=["like"] * 1500 + ["unlike"] * 1500)
    model, accuracy = fit(hg, None)
    assert accuracy > 0.85 and fit(hg.with_kinds(None), None)[1] < 0.7
    assert min(model.summary_.kinds.values()) > 0.2


def test_a_kind_that_tells_only_by_its_degrees():
    noise = Hypergraph.from_incidence(NOISE)
    y = 2 * (Y % 2) + (noise.degrees > np.median(noise.degrees))
    model = NodeClassifier().fit(of_kinds(a=REAL, b=NOISE), X, dict(enumerate(y[:600].tolist())))
    assert np.mean(model.predict()[600:] == y[600:]) > 0.85


def test_the_smallest_kinds_are_pooled(monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_KINDS", 2)
    model, _ = fit(of_kinds(a=REAL[:, :600], b=REAL[:, 600:], noise=NOISE))
    assert list(model.summary_.kinds) == ["2 smaller kinds, from a", "noise"]


def test_new_groups_go_by_the_names_of_their_kinds(tmp_path):
    hg = of_kinds(a=REAL[:, :600], b=REAL[:, 600:], noise=NOISE)
    fit(hg)[0].save(tmp_path / "m")
    model = tfhnn.load(tmp_path / "m")
    assert model.hypergraph_.kinds == hg.kinds
    for same in (hg.select(np.arange(hg.n_hyperedges)[::-1]), hg.of_kind("a", "b")):
        assert np.allclose(model.predict_proba(same, X), model.predict_proba(), atol=2e-3)
    with pytest.warns(tfhnn.DataWarning, match="no group is of the kind 'b'"):
        assert np.mean(model.predict(hg.of_kind("a"), X)[600:] == Y[600:]) > 0.6
    for other, found in ((hg.with_kinds(None), "none"), (of_kinds(c=REAL), "'c'")):
        with pytest.raises(InputError, match=f"fitted with the kinds 'a', 'b'.*but.* {found}"):
            model.predict(other, X)


@pytest.mark.parametrize("groups", [[[0, 1], [2]], [[0], [1]], [[], []]])
@pytest.mark.parametrize("kind", [NodeClassifier, tfhnn.NodeRegressor])
def test_the_smallest_problems(kind, groups):
    model = kind().fit(Hypergraph(groups, range(4), kinds=["a", "b"]), None, {0: 0, 2: 1})
    assert np.isfinite(model.predictions_).all()


def test_validation_labels_set_the_class_shares_only_if_the_others_are_skewed():
    data = make_communities(3000, 1500, n_classes=10, purity=0.4)
    y = 1 * (data.labels == 0)
    quota = {int(i): c for c in (0, 1) for i in np.flatnonzero(y[:1000] == c)[:40]}
    fair, sample = dict(enumerate(y[:1000].tolist())), dict(enumerate(y[1000:2000].tolist(), 1000))
    for labels in (quota, fair):
        model = NodeClassifier().fit(data.hypergraph, data.features, labels, sample)
        assert ("class_shares" in model.summary_.settings) == (labels is quota)
        proba = model.predict_proba(data.hypergraph, data.features)[2000:]
        assert proba[:, 1].mean() < 0.2  # the truth is 0.1
        assert model.summary_.score == pytest.approx(np.mean(proba.argmax(1) == y[2000:]), abs=0.03)
