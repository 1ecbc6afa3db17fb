import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from reference import dense_w, random_case
from sklearn.metrics import roc_auc_score

from tfhnn import Hypergraph, NodeClassifier, estimate_member_weights, thresholds
from tfhnn.datasets import Dataset, make_communities, split
from tfhnn.features.member_weights import SHARPNESS, weigh_members
from tfhnn.nodes.explanation import split_evidence

RANDOM_GROUPS = make_communities(1200, 1200, purity=0).hypergraph


def fitted(data, seed=0):
    """The model, the test nodes, and its accuracy on them."""
    train, *rest = split(len(data.labels), seed)
    test = np.concatenate(rest)
    model = NodeClassifier().fit(data.hypergraph, data.features, data.labels_of(train))
    return model, test, np.mean((model.predict() == data.labels)[test])


@pytest.mark.parametrize("shape", [{}, {"n_hyperedges": 3, "mean_size": 900}, {"n_classes": 2}])
@pytest.mark.parametrize("with_features", [True, False])
def test_shuffled_labels_give_chance_in_the_estimate_too(shape, with_features):
    data = make_communities(1500, **{"n_hyperedges": 2000} | shape)
    labels = np.random.default_rng(1).permutation(data.labels)
    data = replace(data, labels=labels, features=data.features if with_features else None)
    model, _, accuracy = fitted(data)
    assert accuracy == pytest.approx(1 / len(model.classes_), abs=0.05)
    assert model.summary_.accuracy == pytest.approx(1 / len(model.classes_), abs=0.05)


def test_the_summary_says_what_was_skipped():
    data = make_communities()
    arguments = data.hypergraph, data.features, data.labels_of(np.arange(30))
    summary = NodeClassifier().fit(*arguments).summary_
    assert summary.skipped["numeric_boosting"] == "fewer than 40 labels"
    assert summary.skipped["member weights"] == "fewer than 500 labels"
    for step, why in summary.skipped.items():
        assert f"Skipped {step}: {why}" in str(summary).splitlines()
    used = set(summary.settings["learners"].split(" + "))
    kinds = [f"{f}_{kind}" for f in ("own", "propagated") for kind in ("centroids", "kernel_ridge")]
    assert all((name in used) != (name in summary.skipped) for name in kinds)


def test_the_summary_says_what_size_made_it_skip(monkeypatch):
    data = make_communities()
    arguments = data.hypergraph, data.features, data.labels_of(np.arange(550))
    assert not {"labels", "member weights"} & {*NodeClassifier().fit(*arguments).summary_.skipped}
    for name, value in {"LEARNER_ROWS": 300, "HELD_OUT_ROWS": 200, "IN_MEMORY_CELLS": 0}.items():
        monkeypatch.setattr(thresholds, name, value)
    skipped = NodeClassifier().fit(*arguments).summary_.skipped
    assert skipped["labels"] == "learners read 300 of them"
    assert skipped["member weights"] == "the features are not in memory"


def test_no_learner_of_features_is_listed_where_there_are_no_features():
    summary = fitted(replace(make_communities(), features=None))[0].summary_
    assert all(step.startswith("context_") for step in summary.skipped)


def test_validation_labels_are_not_learnt_from():
    data = make_communities(purity=0.8)
    train, validation, _ = split(600)
    wrong = {node: (label + 1) % 4 for node, label in data.labels_of(validation).items()}
    model = NodeClassifier().fit(data.hypergraph, None, data.labels_of(train), wrong)
    assert np.array_equal(model.predict(), fitted(replace(data, features=None))[0].predict())


def test_calibration_and_coverage():
    data = make_communities(5000, 5000, purity=0.6)
    model, test, accuracy = fitted(data)
    assert model.predict_proba()[test].max(1).mean() == pytest.approx(accuracy, abs=0.025)
    assert model.summary_.accuracy == pytest.approx(accuracy, abs=0.03)
    assert model.summary_.features_only_accuracy < accuracy - 0.1
    for coverage in (0.8, 0.95):
        covered = model.predict_set(coverage=coverage)[test, data.labels[test]]
        assert covered.mean() == pytest.approx(coverage, abs=0.03)


def test_features_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(1200, 6)) * [1e6, 1e-4, 1, 1, 1, 1]
    assert fitted(Dataset("xor", RANDOM_GROUPS, X, 1 * (X[:, 0] * X[:, 1] > 0)))[2] > 0.93


@pytest.mark.parametrize("form", [sp.csr_array, lambda X: X.toarray()])
def test_one_decisive_word(form):
    X = sp.random_array((1200, 600), density=0.1, random_state=0).tocsr().ceil()
    assert fitted(Dataset("word", RANDOM_GROUPS, form(X), X.toarray()[:, 7].astype(int)))[2] > 0.98


def test_wide_embeddings():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1200)
    X = 0.15 * rng.normal(size=(3, 1100))[y] + rng.normal(size=(1200, 1100))
    assert fitted(Dataset("wide", RANDOM_GROUPS, X, y))[2] > 0.95


def unlike_pairs():
    rng, y = np.random.default_rng(0), np.arange(600) % 6
    first = rng.integers(600, size=2000)
    pairs = np.stack([first, rng.integers(100, size=2000) * 6 + (y[first] + 3) % 6], 1)
    return Dataset("unlike", Hypergraph(pairs, range(600)), None, y)


def test_comembers_that_differ():
    assert fitted(unlike_pairs())[2] > 0.95


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_weight_hardly_matters(unit):
    data = make_communities(purity=0.8)
    scaled = replace(data, hypergraph=data.hypergraph.reweighted(weights=np.full(900, unit)))
    assert fitted(scaled)[2] > fitted(data)[2] - 0.03


def test_many_classes():
    data = make_communities(3000, 4000, n_classes=300, n_features=300, purity=0.95)
    assert fitted(replace(data, features=None))[2] > 0.9


def test_needs_no_extra():
    code = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(name, *_):\n"
        "        if name in ('torch', 'dask', 'zarr'): raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, Absent)\n"
        "import tfhnn; hg = tfhnn.Hypergraph([[0, 1], [2, 3]])\n"
        "print(tfhnn.NodeClassifier().fit(hg, None, {0: 'a', 2: 'b'}).predict())\n"
        "tfhnn.TFHNNClassifier().fit(hg, None, {0: 'a', 2: 'b'})"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == "['a' 'a' 'b' 'b']"
    assert "pip install '.[torch]'" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("name", "least"), [("cora-ca", 0.83), ("congress", 0.93)])
def test_real_data(public, name, least):
    assert fitted(public(name))[2] > least


@pytest.mark.parametrize("seed", range(12))
def test_contributions_add_up_to_the_dense_product(seed):
    hg, H, weights = random_case(seed)
    votes, row = np.random.default_rng(seed).normal(size=len(H)), int(H.sum(1).argmax())
    S = np.linalg.matrix_power(dense_w(H, weights), 2)
    own, by_hyperedge, by_node = split_evidence(hg, row, votes)
    assert own + by_hyperedge.sum() == pytest.approx(S[row] @ votes)
    assert by_node + own * (np.arange(len(H)) == row) == pytest.approx(S[row] * votes)
    assert not by_hyperedge[H[row] == 0].any()


@pytest.mark.parametrize("data", [make_communities(purity=0.6), unlike_pairs()])
def test_the_top_hyperedge_matters_more_than_a_random_one(data):
    model, test, _ = fitted(data)
    hg, rng, drops = data.hypergraph, np.random.default_rng(0), []
    for node in test[hg.degrees[test] >= 3][:30].tolist():
        why = model.explain(node, None)
        ranked = [edge for edge, _ in why.hyperedges]
        without = (
            hg.select(np.arange(hg.n_hyperedges) != e) for e in (ranked[0], rng.choice(ranked))
        )
        after = [model.predict_proba(less, data.features)[node, why.label] for less in without]
        drops.append(why.probability - np.array(after))
    top, random = np.mean(drops, axis=0)
    assert top > 1.5 * abs(random)


def test_estimated_weights_match_a_direct_computation():
    hg, H, weights = random_case(1)
    X = np.random.default_rng(0).normal(size=(len(H), 5))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    means, cosines = (weights / np.maximum(H.sum(0), 1))[:, None] * (H.T @ X), []
    for edge, group in enumerate(hg.hyperedges):
        profiles = (X + H @ means - means[edge])[list(group)]
        profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
        rest = profiles.sum(0) - profiles
        cosines += [*(profiles * rest).sum(1) / (np.linalg.norm(rest, axis=1) + 1e-9)]
    expected = np.exp(SHARPNESS * np.array(cosines))
    assert np.allclose(weigh_members(hg, X).member_weights, expected / expected.mean(), rtol=1e-3)


def test_estimated_weights_find_false_members(public):
    data, rng = public("cora-ca"), np.random.default_rng(0)
    hg = data.hypergraph
    members = np.where(rng.random(4585) < 0.2, rng.integers(2708, size=4585), hg.members)
    noisy = hg.with_positions(hg.offsets, members)
    is_true = hg.incidence().toarray()[noisy.members, np.repeat(np.arange(1072), noisy.sizes)]
    weights = estimate_member_weights(noisy, data.features).member_weights
    assert roc_auc_score(is_true, weights) > 0.8


@pytest.mark.parametrize("count", [26, 30, 50, 110])
def test_one_big_group_gives_no_label_away(count):
    model = NodeClassifier().fit(Hypergraph([range(300)]), None, {i: i % 2 for i in range(count)})
    assert np.allclose(model.summary_.proba, 0.5, atol=1e-3)
