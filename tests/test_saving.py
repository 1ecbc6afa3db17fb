import datetime
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

import tfhnn
from tfhnn import Hypergraph, InputError
from tfhnn.persistence import archive, state

FIXTURES = Path(__file__).parent / "fixtures"
KINDS = [
    "NodeClassifier",
    "TFHNNClassifier",
    "LinkPredictor",
    "TFHNNLinkPredictor",
    "HypergraphClassifier",
]

# Made by arithmetic alone, so that no change to a random generator can alter the fixtures' inputs.
N = 48
HG = Hypergraph([[f"n{i}", f"n{(i + 2) % N}", f"n{(i * 5 + 6) % N}"] for i in range(N)])
TABLE = pl.DataFrame(
    {
        "node": [f"n{i}" for i in range(N)],
        "size": [None if i == 5 else i % 2 + (i % 7) / 9 for i in range(N)],
        "town": ["abc"[i % 3] for i in range(N)],
        "note": [f"some w{i % 5} and w{i % 11} here" for i in range(N)],
    }
)
SHAPES = [Hypergraph([[i % k, i + 1] for i in range(n)]) for k in (1, 9) for n in range(3, 8)]


def words():
    """Sparse counts, which need LSA and the presence centroids. The ids are text."""
    node, word = np.ogrid[:N, :270]
    used = ((node * 7 + word * word + word) % 13 == 0) | ((word < 9) & (word % 3 == node % 3))
    X = sp.csr_array((used | (word % N == node)) * (1 + (node + word) % 2), dtype=np.float32)
    return HG, X, {node: "abc"[row % 3] for row, node in enumerate(HG.nodes[:40])}


def trees():
    """Three uneven classes that only a product of two columns tells apart."""
    X = np.sin(np.arange(240)[:, None] ** 2 * np.sqrt([2, 3, 5, 7, 11, 13]))
    y = np.where(X[:, 2] > 0.8, 2, X[:, 0] * X[:, 1] > 0)
    hg = Hypergraph([[i, (i + 1) % 240, (i * 7 + 3) % 240] for i in range(240)], range(240))
    return hg, X, dict(enumerate(y[:150].tolist()))


def node_answers(model, hg, X):
    """Also on fewer hyperedges, with the first ten nodes under new ids."""
    ids = [*(f"new{i}" for i in range(10)), *hg.nodes[10:]]
    other = Hypergraph.from_incidence(hg.incidence()[:, 5:], nodes=ids)
    why, summary = model.explain(hg.nodes[-1]), model.summary_
    explained = why.probability, why.evidence, why.own, *dict(why.hyperedges).values()
    scores = summary.accuracy, summary.macro_f1, summary.features_only_accuracy
    parts = model.predict_proba(), model.predict_proba(hg, X), model.predict_proba(other, X)
    return np.concatenate([*map(np.ravel, parts), explained, scores])


def fit(kind):
    settings = {"hidden": 4, "max_epochs": 2} if kind.startswith("TFHNN") else {}
    model = getattr(tfhnn, kind)(**settings)
    if kind == "HypergraphClassifier":
        return model.fit(SHAPES, ["star"] * 5 + ["path"] * 5)
    if "Link" in kind:
        return model.fit(HG, TABLE)
    return model.fit(HG, TABLE, {f"n{i}": ("even", "odd")[i % 2] for i in range(42)})


def answers(model):
    if isinstance(model, tfhnn.HypergraphClassifier):
        return model.predict_proba(SHAPES).ravel()
    if hasattr(model, "complete"):
        best = model.complete(["n1", "n3"])[0][1]
        return np.append(model.score_hyperedges([["n0", "n4"], ["n0", "n1", "n9"]]), best)
    less = HG.select(np.arange(N) > 9)
    parts = model.predict_proba()[:, 0], model.predict_proba(less, TABLE)[:, 0]
    return np.concatenate([*parts, [model.summary_.accuracy, model.summary_.threshold(0.8)]])


@pytest.fixture(params=KINDS)
def kind(request):
    if request.param.startswith("TFHNN"):
        pytest.importorskip("torch")
    return request.param


def test_round_trip(kind, tmp_path):
    model = fit(kind)
    model.save(tmp_path / "model")
    loaded = tfhnn.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(answers(loaded), answers(model))


@pytest.fixture(params=["as it is", "saved again"])
def reopen(request, tmp_path):
    """Opens a file of format 1, and in the second case takes it through today's format."""

    def load(name):
        model = tfhnn.load(FIXTURES / f"format-1/{name}.tfhnn")
        if request.param == "as it is":
            return model
        model.save(tmp_path / "again")
        with zipfile.ZipFile(tmp_path / "again") as packed:
            assert json.loads(packed.read("tfhnn.json"))["format"] == archive.FORMAT_VERSION
        again = tfhnn.load(tmp_path / "again")
        assert again.get_params() == model.get_params()
        assert str(getattr(again, "summary_", None)) == str(getattr(model, "summary_", None))
        return again

    return load


def test_format_1_opens_whole(kind, reopen):
    model = reopen(kind)
    expected = json.loads((FIXTURES / "format-1/answers.json").read_text())[kind]
    assert np.allclose(answers(model), expected, atol=1e-3)
    assert {f"{key}_" for key in STATE[kind].split()} <= vars(model).keys()


@pytest.mark.parametrize(
    ("inputs", "learner"), [(words, "words_presence_centroids"), (trees, "numeric_boosting")]
)
def test_format_1_keeps_its_learners(inputs, learner, reopen):
    name, (hg, X, _) = f"NodeClassifier-{inputs.__name__}", inputs()
    model, expected = reopen(name), np.load(FIXTURES / f"format-1/{name}.npy")
    assert learner in model.pipeline_.graph.meta_learner.names
    assert np.allclose(node_answers(model, hg, X), expected, atol=1e-4)


def test_a_saved_link_model_keeps_its_answers_on_its_trees_thresholds(reopen):
    """Many features equal a threshold exactly, so a change in their rounding would show."""
    model = reopen("LinkPredictor-large")
    candidates = [(*group[1:], i % 240) for i, group in enumerate(model.hypergraph_.hyperedges * 2)]
    expected = np.load(FIXTURES / "format-1/LinkPredictor-large.npy")
    assert np.allclose(model.score_hyperedges(candidates), expected, atol=1e-4)


# Saved files hold these names. To change or remove one takes a new format, and a migration.
NODES = "target nodes encoder labelled predictions uninformed unrepresented summary"
NEURAL = "settings standardiser weights best_epoch n_epochs seconds_to_best seconds"
SUMMARY = "method settings skipped score baseline features_only rows truth predictions kinds"
SUMMARY += " scope partial"
TABLES = "target history featuriser columns familiar"
STACKED = f"{NODES} pipeline known hypergraph soft_labels calibration held_out"
STATE = {
    "NodeClassifier": STACKED,
    "NodeRegressor": STACKED,
    "TFHNNClassifier": f"{NODES} {NEURAL}",
    "LinkPredictor": "hypergraph pools seed embeddings scorer ranker",
    "TFHNNLinkPredictor": f"hypergraph pools seed {NEURAL} rows views",
    "HypergraphClassifier": "target summary width embedding scaler kernel forest meta_learner",
    "GroupFeatures": TABLES,
    "TableClassifier": f"{TABLES} stack summary held_out typical n_labels",
    "TableRegressor": f"{TABLES} stack summary held_out typical n_labels",
}
PARTS = {
    "base_model": "name feature learners",
    "boosted_trees": "trees width twin",
    "boosting": "trees width",
    "calibration": "slopes bias",
    "category_column": "name categories",
    "cautious_trees": "trees width twin",
    "centroids": "weights bias",
    "class_summary": f"{SUMMARY} classes positive features_only_auc lone",
    "classes": "classes prior lone",
    "context": "inputs learners meta_learner",
    "degree_gate": "mean spread low high",
    "embedding": "scaler lsa",
    "extra_trees": "trees width",
    "feature_encoder": "width columns flags_absent kept left_out",
    "featuriser": "weight_scale embedding propagation kinds followed half_life",
    "groups": "keys offsets rows",
    "held_out": "rows truth predictions",
    "history": "schema own related n_named delay title outputs prior",
    "hyperedge_scorer": "trees weights offset",
    "kernel_ridge": "landmarks cosine gamma weights",
    "key_column": "name lists sort common",
    "kinds": "pools weights separate",
    "label_set_summary": SUMMARY,
    "label_sets": "classes prior",
    "linear": "weights bias",
    "link": "key table brings",
    "lists": "marks bracketed full_stop",
    "logistic": "weights bias",
    "lsa": "idf basis mean",
    "means": "weights bias",
    "median_summary": SUMMARY,
    "medians": "centre spread cap floor cuts",
    "meta_learner": "names weights bias offset",
    "node_embeddings": "vectors words neighbours",
    "number_column": "name precise fill flags_empty",
    "number_summary": SUMMARY,
    "numbers": "centre spread cap floor cuts",
    "own_columns": "used dates measures encoder embedding",
    "pipeline": "featuriser own gate graph scarce context",
    "presence_centroids": "weights bias",
    "propagation": "n_hops alpha weigh_members",
    "random_forest": "trees prior",
    "related": "schemas parents sources routes unused",
    "ridge": "weights bias",
    "rows": "times keys values",
    "scaler": "columns centre scale mean factor basis",
    "schema": "time keys followed",
    "scope": "n_effective design_effect n_predicted n_unrepresented bias n_labels",
    "source": "time rows means span by_day kinds timelines",
    "stack": "models meta_learner",
    "standardiser": "seed columns mean spread",
    "summary": SUMMARY,
    "table_featuriser": "own scaler names with_labels amounts units sources bounds",
    "text_column": "name words",
    "text_kernel": "landmarks cosine gamma weights",
    "time_column": "name sort day",
    "timeline": "groups half_lives checkpoints",
    "trees": "text",
}


def test_tags_and_keys_are_stable():
    for kind, keys in STATE.items():  # importing a model registers its parts
        assert set(getattr(tfhnn, kind)._state) == set(keys.split()), kind
    ours = {tag: part for tag, part in state.PARTS.items() if part[0].__module__[:6] == "tfhnn."}
    found = {tag: set(keys) for tag, (_, keys) in ours.items()}
    assert found == {tag: set(keys.split()) for tag, keys in PARTS.items()}


def test_ids_and_labels_keep_their_types(tmp_path):
    ids = [7, "7", 7.5, ("a", (1, None)), 10**30, b"\xff", datetime.date(2020, 1, 2), "é\n"]
    ids.append(np.datetime64("2021-01-02T03", "ns"))
    labels = dict(zip(ids, [1, "1", ("x",)] * 2, strict=False))
    tfhnn.NodeClassifier().fit(Hypergraph([ids[:5], ids[4:]]), None, labels).save(tmp_path / "m")
    loaded = tfhnn.load(tmp_path / "m")
    assert repr(loaded.nodes_) == repr(tuple(ids))
    assert loaded.predict()[:3].tolist() == [1, "1", ("x",)]


def test_a_failed_save_keeps_the_earlier_file(tmp_path):
    (tmp_path / "m").write_text("earlier")
    model = tfhnn.NodeClassifier().fit(Hypergraph([[1, 2, object()]]), None, {1: "a", 2: "b"})
    with pytest.raises(InputError, match="cannot save"):
        model.save(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_damage_is_an_error_or_changes_nothing(tmp_path):
    source, rng = FIXTURES / "format-1/NodeClassifier.tfhnn", np.random.default_rng(0)
    whole, expected, refused = source.read_bytes(), answers(tfhnn.load(source)), 0
    for trial, at in enumerate(rng.integers(len(whole), size=80)):
        rest = bytes([whole[at] ^ 0x55]) + whole[at + 1 :] if trial % 4 else b""
        (tmp_path / "m").write_bytes(whole[:at] + rest)
        try:
            assert np.array_equal(answers(tfhnn.load(tmp_path / "m")), expected)
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > 60


def repacked(source, target):
    """Write a model again with each of its arrays in turn one row short."""
    with zipfile.ZipFile(source) as packed:
        entries = {name: packed.read(name) for name in packed.namelist()}
    for name in list(entries)[1:]:
        np.save(short := io.BytesIO(), np.load(io.BytesIO(entries[name]))[:-1])
        with zipfile.ZipFile(target, "w") as packed:
            for entry, contents in (entries | {name: short.getvalue()}).items():
                packed.writestr(entry, contents)
        yield name


def test_a_model_packed_again_with_a_shorter_array_is_refused(kind, tmp_path):
    fit(kind).save(tmp_path / "whole")
    for source in (tmp_path / "whole", FIXTURES / f"format-1/{kind}.tfhnn"):
        for name in repacked(source, tmp_path / "m"):
            if (source.name, name) == ("TFHNNClassifier.tfhnn", "1.npy"):
                continue  # the labelled nodes, which nothing else counts
            with pytest.raises(InputError, match="damaged"):
                tfhnn.load(tmp_path / "m")


@pytest.mark.parametrize("field", ["left_child", "right_child", "split_feature"])
def test_trees_that_point_outside_themselves_are_refused(field, tmp_path):
    """LightGBM follows such numbers with no check of its own."""
    tfhnn.load(FIXTURES / "format-1/LinkPredictor-large.tfhnn").save(tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as whole, zipfile.ZipFile(tmp_path / "m", "w") as out:
        for name in whole.namelist():
            pattern = rf"(?<={field}=)-?\d+".encode()
            out.writestr(name, re.sub(pattern, b"1000000", whole.read(name), count=1))
    with pytest.raises(InputError, match="damaged"):
        tfhnn.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": 99}, "Upgrade tfhnn"),
        ({"format": 1, "model": "propagate"}, "unknown model"),
        ({"format": 1, "model": "NodeClassifier", "content": ["Popen", ["dict", {}]]}, "damaged"),
    ],
)
def test_foreign_documents(tmp_path, document, message):
    with zipfile.ZipFile(tmp_path / "m", "w") as file:
        file.writestr("tfhnn.json", json.dumps(document))
    with pytest.raises(InputError, match=message):
        tfhnn.load(tmp_path / "m")


if __name__ == "__main__":  # writes the fixtures of a new format version
    folder = FIXTURES / f"format-{archive.FORMAT_VERSION}"
    folder.mkdir(parents=True)
    models = {kind: fit(kind) for kind in KINDS}
    for name, model in models.items():
        model.save(folder / f"{name}.tfhnn")
    recorded = {
        name: answers(model).astype(float).round(5).tolist() for name, model in models.items()
    }
    (folder / "answers.json").write_text(json.dumps(recorded) + "\n")
