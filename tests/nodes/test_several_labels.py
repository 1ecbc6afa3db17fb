"""Several labels a node, from Python and from cells."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.metrics import f1_score, roc_auc_score

import tfhnn
from tfhnn import Hypergraph, InputError, NodeClassifier
from tfhnn.cli import main
from tfhnn.datasets import make_communities

DATA = make_communities(1200, 1800, purity=0.85)
HG, X, NAMES = DATA.hypergraph, DATA.features, np.array(["big", "odd", "wide"])
Y = np.c_[DATA.labels > 1, DATA.labels % 2 == 1, X[:, 9] > 0.5]
LISTS = {i: NAMES[row].tolist() for i, row in enumerate(Y[:600])}


@pytest.fixture(scope="module")
def model():
    return NodeClassifier().fit(HG, X, LISTS)


def test_each_label_has_its_own_calibrated_probability(model):
    proba, summary = model.predict_proba(), model.summary_
    assert model.classes_.tolist() == NAMES.tolist() and np.array_equal(proba[:600], Y[:600])
    assert roc_auc_score(Y[600:], proba[600:], average=None).min() > 0.95
    assert np.allclose(proba[600:].mean(0), Y[600:].mean(0), atol=0.03)
    assert model.predict().tolist() == [NAMES[row].tolist() for row in proba > 0.5]
    for name in ("micro", "macro"):
        figure = getattr(summary, f"{name}_f1")
        assert figure == pytest.approx(f1_score(summary.truth, summary.proba > 0.5, average=name))
        assert figure == pytest.approx(f1_score(Y[600:], proba[600:] > 0.5, average=name), abs=0.04)
    fixed = (np.tile(np.array(row, bool), (600, 1)) for row in np.ndindex(2, 2, 2))
    best = max(f1_score(summary.truth, same, average="micro") for same in fixed)
    assert summary.baseline == pytest.approx(best)


def test_sets_hold_their_share_of_the_true_labels(model):
    assert model.predict_set(coverage=0.9)[600:][Y[600:]].mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    "labels",
    [
        {i: set(names) for i, names in LISTS.items()},
        {i: names[0] if len(names) == 1 else names for i, names in LISTS.items()},
        [*LISTS.values(), *[None] * 600],
        pd.Series(LISTS),
        pl.DataFrame({"node": list(LISTS), "label": list(LISTS.values())}),
        np.r_[Y[:600], np.full((600, 3), np.nan)],
        dict(enumerate(Y[:600].astype(int))),
        pd.DataFrame(Y[:600] * 1, columns=NAMES).rename_axis("node"),
    ],
    ids=["sets", "mixed", "list", "series", "table", "matrix", "rows", "columns"],
)
def test_every_form_gives_the_same(model, labels):
    assert np.array_equal(NodeClassifier().fit(HG, X, labels).predictions_, model.predictions_)


def test_one_decisive_word_among_many():
    words = sp.random_array((1200, 2000), density=0.03, rng=0).tocsr().ceil()
    y = np.c_[words[:, :4].sum(axis=1), words[:, 4:9].sum(axis=1)] > 0
    proba = NodeClassifier().fit(HG, words, dict(enumerate(y[:800]))).predict_proba()
    assert f1_score(y[800:], proba[800:] > 0.5, average="micro") > 0.95


@pytest.mark.parametrize("hg", [HG, Hypergraph([range(i, 1200, 12) for i in range(12)])])
def test_shuffled_labels_score_at_chance(hg):
    shuffled = dict(enumerate(np.random.default_rng(0).permutation(Y[:900])))
    summary = NodeClassifier().fit(hg, X, shuffled).summary_
    assert roc_auc_score(summary.truth, summary.proba) < 0.53 and summary.score < summary.baseline


def test_a_saved_model_predicts_new_nodes(tmp_path):
    old = Hypergraph.from_incidence(HG.incidence()[:1000])
    NodeClassifier().fit(old, X[:1000], LISTS).save(tmp_path / "m")
    proba = tfhnn.load(tmp_path / "m").predict_proba(HG, X)
    assert f1_score(Y[1000:], proba[1000:] > 0.5, average="micro") > 0.88


def test_what_takes_one_label_says_so():
    with pytest.raises(InputError, match="one label"):
        tfhnn.HypergraphClassifier().fit([HG, HG], [["a"], ["b"]])
    with pytest.raises(InputError, match="the same labels"):
        NodeClassifier().fit(HG, X, {0: ["a"], 1: ["a"]})


@pytest.mark.parametrize("spell", ["|".join, "; ".join, ", ".join, json.dumps, repr])
def test_cells(tmp_path, spell):
    some = {str(i): names for i, names in LISTS.items() if names or spell in (json.dumps, repr)}
    pl.DataFrame({"node": [*some], "tags": map(spell, some.values())}).write_csv(tmp_path / "y.csv")
    assert tfhnn.read_labels(tmp_path / "y.csv") == some
    exact = tfhnn.read_labels(tmp_path / "y.csv", exact_labels=True)
    assert exact == {node: spell(names) for node, names in some.items()}


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["Austin, TX", "Reno, NV", "Waco, TX"], {}, ["Austin, TX", "Reno, NV", "Waco, TX"]),
        (["(none)", "(other)", "toys"], {}, ["(none)", "(other)", "toys"]),
        (["a/b", "c", "b / d"], {"label_separator": "/"}, [["a", "b"], ["c"], ["b", "d"]]),
        (["a|b", "A|b", "b|a"], {"merge_labels": True}, [["a", "b"], ["a", "b"], ["b", "a"]]),
        (["$1,200", "NA", "3.5"], {"numbers": True}, [1200, 3.5]),
    ],
)
def test_what_a_cell_means(cells, options, expected):
    table = pl.DataFrame({"node": ["x", "y", "z"], "label": cells})
    assert list(tfhnn.read_labels(table, **options).values()) == expected


def test_a_row_for_each_label():
    table = pl.DataFrame({"node": ["x", "x", "y"], "label": ["a", "b", "a"]})
    with pytest.raises(InputError, match=r"two labels.*--several-labels"):
        tfhnn.read_labels(table)
    assert tfhnn.read_labels(table, several_labels=True) == {"x": ["a", "b"], "y": ["a"]}


def test_a_column_for_each_label(tmp_path):
    (tmp_path / "y.csv").write_text("node,a,b\nx,1,1\ny,0,0\nz,,\nw,0,1\n")
    with pytest.raises(InputError, match="--several-labels"):
        tfhnn.read_labels(tmp_path / "y.csv")
    found = tfhnn.read_labels(tmp_path / "y.csv", several_labels=True)
    assert found == {"x": ["a", "b"], "y": [], "w": ["b"]}


def test_a_column_that_repeats_the_labels_is_no_feature():
    cells = [", ".join(names[::-1]) for names in LISTS.values()] + [None] * 600
    table = pl.DataFrame({"node": range(1200), "tags": cells, "x": X[:, 0]})
    with pytest.warns(tfhnn.DataWarning, match="'tags' holds the labels"):
        assert NodeClassifier().fit(HG, table, LISTS).encoder_.names == ("x",)


def test_the_commands(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfhnn.write_hypergraph(HG, "g.csv")
    np.save("X.npy", X)
    tfhnn.io.write_table({"node": list(LISTS), "label": list(LISTS.values())}, "y.csv")
    inputs = ["g.csv", "--features", "X.npy"]
    assert main(["classify", *inputs, "--labels", "y.csv", "--save", "m", "-o", "a.csv"]) == 0
    assert main(["predict", "m", *inputs, "-o", "b.csv"]) == 0
    for found in map(pl.read_csv, ("a.csv", "b.csv")):
        assert found.columns == ["node", "labels", *(f"probability of {name}" for name in NAMES)]
        assert np.allclose(found[:, 2:], model.predict_proba(), atol=1e-3)
        assert list(map(json.loads, found["labels"])) == model.predict().tolist()
