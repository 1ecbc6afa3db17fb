"""The contract that the default and the paper's classifier share."""

import pickle

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score
from sklearn.utils.validation import check_is_fitted

import tfhnn
from tfhnn import Hypergraph, InputError, thresholds
from tfhnn.datasets import make_communities, split

DATA = make_communities(800, 1600, purity=0.8)
HG, X, Y = DATA.hypergraph, DATA.features, DATA.labels
TRAIN, VALIDATION, TEST = split(800)
LABELS = DATA.labels_of(TRAIN)


@pytest.fixture(params=["default", "paper"])
def model(request):
    if request.param == "default":
        return tfhnn.NodeClassifier()
    pytest.importorskip("torch")
    settings = {"hidden": 32, "dropout": 0.2, "learning_rate": 0.02, "max_epochs": 25}
    return tfhnn.TFHNNClassifier(n_hops=3, alpha=0, **settings)


def accuracy(guess):
    return np.mean(guess[TEST] == Y[TEST])


@pytest.mark.parametrize("features", [X, None])
def test_learns_and_is_repeatable(model, features):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    proba = model.fit(HG, features, LABELS).predict_proba()
    assert accuracy(model.predict()) > (0.6 if features is None else 0.8)
    assert np.allclose(proba.sum(1), 1, atol=1e-5)
    assert np.array_equal(clone(model).fit(HG, features, LABELS).predict_proba(), proba)
    assert np.allclose(model.predict_proba(HG, features), proba, atol=1e-4)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_summary(model):
    summary = model.fit(HG, X, LABELS, DATA.labels_of(VALIDATION)).summary_
    assert np.array_equal(summary.truth, Y[summary.rows])
    assert summary.accuracy == pytest.approx(accuracy(model.predict()), abs=0.07)
    expected = f1_score(summary.truth, summary.proba.argmax(1), average="macro")
    assert summary.macro_f1 == pytest.approx(expected)
    assert "majority class" in str(summary)


@pytest.mark.parametrize("features", [X, None])
def test_nodes_are_recognised_by_id(model, features):
    order = np.random.default_rng(0).permutation(800)
    shuffled = Hypergraph(HG.hyperedges[::-1], nodes=order)
    proba = model.fit(HG, features, LABELS).predict_proba()
    found = model.predict_proba(shuffled, None if features is None else X[order])
    assert np.allclose(found, proba[order], atol=2e-3)


def test_new_nodes_need_no_refit(model):
    old = np.setdiff1d(np.arange(800), TEST[:80])
    small = Hypergraph.from_incidence(HG.incidence()[old], nodes=old)
    guess = model.fit(small, X[old], LABELS).predict(HG, X)
    assert np.mean((guess == Y)[TEST[:80]]) > 0.8


def test_a_table_with_badly_scaled_numbers_categories_and_gaps(model):
    table = pl.DataFrame(
        {
            "node": np.arange(800),
            "time": 1.7e9 + X[:, 0].astype(float),
            "tiny": [None if i % 9 == 0 else 1e-7 * float(X[i, 1]) for i in range(800)],
            "kind": np.where(X[:, 2] > 0.5, "high", "low"),
        }
    )
    assert accuracy(model.fit(HG, table.reverse(), LABELS).predict()) > 0.7


def test_nodes_that_nothing_is_known_about(model):
    hg = Hypergraph([*HG.hyperedges, ["x", "y"], ["z", 0]], weights=[1] * 1601 + [0])
    model.fit(hg, None, LABELS)
    marked = {node for node, flag in zip(hg.nodes, model.uninformed_, strict=True) if flag}
    assert {"x", "y", "z"} <= marked
    assert not marked & set(LABELS)
    assert model.predict_proba()[model.uninformed_].max() < 0.3


def test_labels_of_any_kind_and_a_class_with_one_example(model):
    names = [-1, "1", ("a", 2), 1]
    labels = {node: names[label] for node, label in LABELS.items()} | {int(TEST[0]): "rare"}
    guess = model.fit(HG, X, labels).predict()
    assert set(model.classes_) == {*names, "rare"}
    assert np.mean([guess[node] == names[Y[node]] for node in TEST]) > 0.8


@pytest.mark.parametrize("groups", [[], [["a", "b"], ["c", "d"]]])
@pytest.mark.parametrize("features", [None, np.zeros((4, 2)), np.eye(4)])
def test_the_smallest_problems(model, groups, features):
    model.fit(Hypergraph(groups, nodes="abcd"), features, {"a": "red", "c": "blue"})
    assert np.allclose(model.predict_proba().sum(1), 1)
    assert model.predict_set(coverage=0.9)[[1, 3]].all()


def test_features_too_large_for_memory_give_the_same(model, monkeypatch):
    expected = model.fit(HG, X, LABELS).predict_proba()
    monkeypatch.setattr(thresholds, "IN_MEMORY_CELLS", 0)
    assert np.allclose(model.fit(HG, X, LABELS).predict_proba(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:5], LABELS), "800 nodes"),
        ((X * np.nan, LABELS), "finite"),
        ((X, {0: "a", 1: "a"}), "two classes"),
        ((X, {}), "two classes"),
        ((X, LABELS | {"nobody": 1}), "nobody"),
        ((X, LABELS, LABELS), "in both"),
        ((X, np.where(Y == 0, -1, Y)), "-1"),
    ],
)
def test_bad_input(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(HG, *arguments)
    with pytest.raises(NotFittedError):
        model.predict()


@pytest.mark.parametrize("name", ["label", "kind"])
def test_a_column_of_the_labels_is_no_feature(model, name):
    column = [f"c{LABELS[node]}" if node in LABELS else None for node in range(800)]
    table = pl.DataFrame({"node": np.arange(800), "x": X[:, 0], name: column})
    with pytest.warns(tfhnn.DataWarning, match="holds the labels"):
        model.fit(HG, table, {node: f"c{label}" for node, label in LABELS.items()})
    assert model.encoder_.names == ("x",)


def test_numbers_and_their_text_name_the_same_nodes(model):
    as_text = Hypergraph.from_incidence(HG.incidence(), nodes=map(str, range(800)))
    assert np.array_equal(model.fit(HG, None, LABELS).predict(as_text), model.predict())
    with pytest.warns(tfhnn.DataWarning, match="none of the labelled"):
        model.predict(Hypergraph([["a", "b"]]))
    assert model.predict(Hypergraph([])).shape == (0,)


@pytest.mark.parametrize(
    "form", [lambda W: W.astype("f2"), lambda W: W.astype(">f4"), sp.dok_array]
)
def test_unusual_word_matrices(model, form):
    words = np.random.default_rng(0).random((800, 300)) < 0.02
    assert np.isfinite(model.fit(HG, form(1.0 * words), LABELS).predict_proba()).all()


def test_parameters_follow_scikit_learns_protocol():
    model = tfhnn.TFHNNClassifier(hidden=8).set_params(alpha=0.5)
    assert repr(clone(model)) == "TFHNNClassifier(alpha=0.5, hidden=8)"
    with pytest.raises(ValueError, match="hiden"):
        model.set_params(hiden=8)
    for call in (model.predict, lambda: check_is_fitted(model)):
        with pytest.raises(NotFittedError) as caught:
            call()
        assert type(pickle.loads(pickle.dumps(caught.value))) is caught.type
