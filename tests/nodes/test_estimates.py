"""What a model says of itself is true of the nodes that it predicts, however labels were chosen."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from polars.testing import assert_frame_equal

import tfhnn
from tfhnn import DataWarning, Hypergraph, NodeClassifier, NodeRegressor
from tfhnn.datasets import make_communities

N, RNG = 4000, np.random.default_rng(0)
Y = RNG.integers(4, size=N)
X = np.eye(4)[Y] + RNG.normal(0, 1.2, (N, 4))
AMOUNTS, TAGS = 10 * Y + RNG.normal(0, 2, N), np.c_[Y > 1, Y % 2 == 1, Y == 0]


def baskets():
    """A few nodes are in many groups, and most in one or two."""
    appeal, groups = RNG.pareto(1.5, N).clip(max=40) + 0.3, []
    for label in RNG.integers(4, size=2500):
        chance = appeal * np.where(label == Y, 6, 1)
        groups.append(RNG.choice(N, 5, False, chance / chance.sum()))
    return Hypergraph(groups, nodes=range(N))


HG = baskets()
ORDER = RNG.permutation(N)
CHOICES = {
    "random": ORDER[:600],
    "popular": np.argsort(-HG.degrees, kind="stable")[:400],
    "groups": np.unique(HG.hyperedges[:120]),
    "quota": np.concatenate([ORDER[Y[ORDER] == label][:20] for label in range(4)]),
    "feature": np.argsort(X[:, 0] + RNG.normal(0, 1, N))[:600],
}


def fit(rows, y=Y, features=None, kind=NodeClassifier, hg=HG, **others):
    labels = dict(zip(rows.tolist(), y[rows].tolist(), strict=True))
    return kind().fit(hg, features, labels, **others), np.delete(np.arange(len(y)), rows)


def assert_calibrated(answers, rest, y=Y):
    right = np.mean(answers.decoded[rest] == y[rest])
    assert answers.predictions[rest].max(1).mean() == pytest.approx(right, abs=0.1)
    assert answers.sets(0.9)[rest, y[rest]].mean() >= 0.85
    return right


@pytest.mark.parametrize("choice", CHOICES)
def test_classes(choice):
    model, rest = fit(CHOICES[choice], features=X if choice == "feature" else None)
    right, summary = assert_calibrated(model.answers(), rest), model.summary_
    if summary.accuracy is None:
        assert choice != "random" and summary.margin is summary.macro_f1 is None
        assert "withheld" in str(summary) and "%" not in str(summary).split("withheld")[0]
    else:
        assert summary.accuracy == pytest.approx(right, abs=0.06)


@pytest.mark.parametrize("choice", ["random", "popular", "groups"])
def test_numbers(choice):
    model, rest = fit(CHOICES[choice], AMOUNTS, kind=NodeRegressor)
    low, high = model.predict_interval()[rest].T
    assert np.mean((low <= AMOUNTS[rest]) & (AMOUNTS[rest] <= high)) >= 0.85
    explained = 1 - np.mean((model.predict() - AMOUNTS)[rest] ** 2) / AMOUNTS.var()
    assert model.summary_.r2 == (pytest.approx(explained, abs=0.08) if choice == "random" else None)


@pytest.mark.parametrize("choice", ["random", "popular", "groups"])
def test_several_labels(choice):
    model, rest = fit(CHOICES[choice], TAGS * 1)
    assert model.predict_set()[rest][TAGS[rest]].mean() >= 0.85
    assert (model.summary_.micro_f1 is None) == (choice != "random")


def test_the_nodes_that_no_label_resembles_are_counted_and_get_wider_sets(tmp_path):
    model, rest = fit(CHOICES["popular"])
    lone = model.unrepresented_
    assert lone[rest].mean() > 0.5 and f"{lone.sum():,} of the {len(rest):,}" in str(model.summary_)
    assert model.predict_frame()["unlike the labelled"].to_list() == lone.tolist()
    plain = model.predict_proba() >= model.summary_.threshold(0.9)
    assert model.predict_set()[lone].sum() > plain[lone].sum()
    model.save(tmp_path / "m")
    assert np.array_equal(tfhnn.load(tmp_path / "m").predict_set(HG), model.predict_set())


def test_random_validation_labels_bring_the_figure_back():
    sample = np.setdiff1d(ORDER[:500], CHOICES["popular"])
    model, rest = fit(CHOICES["popular"], validation={int(i): Y[i] for i in sample})
    right = np.mean(model.predict()[rest] == Y[rest])
    assert model.summary_.accuracy == pytest.approx(right, abs=0.06)


def test_class_shares_are_estimated_from_the_unlabelled_nodes():
    y = 1 * (RNG.random(N) < 0.05)
    features = 2.0 * y[:, None] + RNG.normal(size=(N, 2))
    rows = np.concatenate([np.flatnonzero(y == label)[:20] for label in (0, 1)])
    model, rest = fit(rows, y, features)
    assert model.summary_.settings["class_shares"] == "estimated"
    assert model.predict()[rest].mean() < 0.12 and np.mean(model.predict() == y) > 0.92


def test_few_random_labels_do_not_flatter_the_commonest_of_them():
    y, hg, gaps = np.arange(900) % 6, Hypergraph([[0, 1]], nodes=range(900)), []
    for seed in range(30):
        model, rest = fit(np.random.default_rng(seed).permutation(900)[:40], y, hg=hg)
        gaps.append(model.summary_.accuracy - np.mean(model.predict()[rest] == y[rest]))
    assert abs(np.mean(gaps)) < 0.06  # the commonest of 40 labels has 0.1 more than its share


def test_sets_hold_a_rare_class_too():
    y = 1 * (RNG.random(N) < 0.03)
    model, rest = fit(np.arange(2500), y, y[:, None] + RNG.normal(size=(N, 2)))
    assert model.predict_set()[rest[y[rest] == 1], 1].mean() > 0.75


def test_classes_with_no_label_are_owned_up_to():
    data = make_communities(2000, 3000, n_classes=100, n_features=100)
    model, rest = fit(np.arange(150), data.labels, hg=data.hypergraph)
    unseen = np.mean(~np.isin(data.labels[rest], model.classes_))
    assert model.summary_.accuracy and model.summary_.unseen_share == pytest.approx(unseen, abs=0.1)
    with pytest.warns(DataWarning, match="a class that has no label"):
        model.predict_set()


@pytest.mark.parametrize("change", ["a third", "five times", "those of some nodes"])
def test_a_thinner_or_denser_hypergraph_stays_calibrated(change):
    (model, rest), H = fit(ORDER[:2000]), HG.incidence()
    rest = rest[:300] if change == "those of some nodes" else rest
    part = {"a third": H[:, ::3], "five times": sp.hstack([H] * 5)}
    hg = Hypergraph.from_incidence(part.get(change, H[:, H[rest].sum(0) > 0]))
    assert_calibrated(model.answers(hg), rest)


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("leak", ["code", "code or zero", "row number"])
def test_a_leaking_column_is_left_out_and_named(leak, as_table):
    known = np.isin(np.arange(N), rows := CHOICES["random"])
    column = {
        "code": np.where(known, 7.0 * Y + 3, np.nan if as_table else -1),
        "code or zero": np.where(known, Y + 1.0, 0),
        "row number": np.where(known, Y, 9).argsort().argsort(),
    }[leak]
    features = np.c_[X, column]
    if as_table:
        features = pl.DataFrame(X).with_columns(node=np.arange(N), extra=column)
    with pytest.warns(DataWarning, match="not a feature"):
        model, _ = fit(rows, features=features)
    assert ("'extra'" if as_table else "4") in next(iter(model.summary_.skipped))
    plain = fit(rows, features=features.drop("extra") if as_table else X)[0]
    assert np.mean(model.predict() == plain.predict()) > 0.99
    assert np.array_equal(model.predict(HG, features), model.predict())


@pytest.mark.parametrize(("kind", "y"), [(NodeClassifier, Y), (NodeRegressor, AMOUNTS)])
def test_the_order_of_nodes_groups_and_columns_changes_nothing(kind, y):
    labels = {f"n{i}": y[i].item() for i in CHOICES["random"]}
    groups = [[f"n{i}" for i in group] for group in HG.hyperedges]
    table = pl.DataFrame(X).with_columns(node=pl.format("n{}", pl.int_range(N)))
    hg = Hypergraph(groups, nodes=table["node"].to_list())
    other = Hypergraph([g[::-1] for g in groups[::-1]], nodes=table["node"][ORDER].to_list())
    shuffled = table[::-1].select(table.columns[::-1])
    first = kind().fit(hg, table, labels)
    second = kind().fit(other, shuffled, dict(reversed(labels.items())))
    expected = first.predict_frame().sort("node")
    assert second.predict_frame().sort("node").equals(expected)
    assert_frame_equal(first.predict_frame(other, shuffled).sort("node"), expected, abs_tol=1e-4)


def test_the_margin_of_r2_holds():
    hg, held = Hypergraph([[0, 1]], nodes=range(N)), []
    for seed in range(20):
        rows = np.random.default_rng(seed).permutation(N)[:100]
        model, rest = fit(rows, AMOUNTS, X, NodeRegressor, hg)
        explained = 1 - np.mean((model.predict() - AMOUNTS)[rest] ** 2) / AMOUNTS.var()
        held.append(abs(model.summary_.r2 - explained) < model.summary_.margin < 0.35)
    assert sum(held) >= 18


def test_the_feature_that_sets_the_labelled_apart_is_named():
    table = pl.DataFrame({"node": range(N), "size": X[:, 1], "age": X[:, 0]})
    assert "the feature 'age'" in str(fit(CHOICES["feature"], features=table)[0].summary_)


def test_validation_labels_of_another_kind_are_refused():
    with pytest.raises(tfhnn.InputError, match="share no class"):
        fit(ORDER[:100], validation={int(i): "red" for i in ORDER[100:120]})
