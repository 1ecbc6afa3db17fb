import datetime
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tfhnn
from tfhnn import Hypergraph, InputError
from tfhnn.persistence import archive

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
    return np.concatenate([*parts, [model.summary_.accuracy, model.threshold(0.8)]])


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


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_every_format_version_still_opens(kind, version, form):
    folder = FIXTURES / f"format-{version}"
    expected = json.loads((folder / "answers.json").read_text())[kind]
    assert np.allclose(answers(tfhnn.load(folder / f"{kind}.tfhnn")), expected, atol=1e-3)


def test_a_saved_link_model_keeps_its_answers_on_its_trees_thresholds(form):
    """Many figures equal a threshold exactly, so a change in their rounding would show."""
    folder = FIXTURES / "format-1"
    model = tfhnn.load(folder / "LinkPredictor-large.tfhnn")
    candidates = [(*group[1:], i % 240) for i, group in enumerate(model.hypergraph_.hyperedges * 2)]
    expected = np.load(folder / "LinkPredictor-large.npy")
    assert np.allclose(model.score_hyperedges(candidates), expected, atol=1e-4)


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
