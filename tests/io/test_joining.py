import json
from argparse import ArgumentParser

import numpy as np
import pytest
import scipy.sparse as sp

from tfhnn import DataWarning, InputError
from tfhnn.cli import files
from tfhnn.preprocessing.encoder import FeatureEncoder, feature_matrix

pytestmark = pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")


@pytest.fixture
def load(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("b,a,c\nc,d\n", "letters.csv")
    saved("3,1,2\n1\n", "from1.csv")
    saved("2,0,1\n1\n", "from0.csv")

    def run(command, labels=True):
        parser = ArgumentParser()
        parser.add_argument("groups")
        files.add_groups_options(parser)
        files.add_features_options(parser)
        if labels:
            files.add_labels_options(parser)
        return files.load_inputs(parser.parse_args(command.split()))

    return run


def by_node(inputs):
    X = sp.csr_array(feature_matrix(inputs.hg, inputs.X)).toarray()
    return dict(zip(inputs.hg.nodes, X[:, 0].tolist(), strict=True))


def test_nodes_in_no_group_are_kept_and_counted(load, saved):
    saved("id,x\na,1\ny,2\n", "x.csv")
    saved("node,label\na,red\nz,blue\n", "y.csv")
    with pytest.warns(DataWarning, match="1 of its 2 ids are in no group") as caught:
        hg, X, labels = load("letters.csv --features x.csv --labels y.csv")
    assert len(caught) == 2
    assert (set(hg.nodes), labels) == (set("abcdyz"), {"a": "red", "z": "blue"})
    with pytest.warns(DataWarning, match="4 of 6 nodes have no row of features"):
        feature_matrix(hg, X)


@pytest.mark.parametrize("labels", ["", "--labels x.csv"])
def test_one_file_of_labels_and_features_gives_one_note(load, saved, labels):
    saved("id,x,label\na,1,red\ny,2,\nz,3,blue\n", "x.csv")
    with pytest.warns(DataWarning, match="2 of its 3 ids are in no group") as caught:
        hg, _, known = load(f"letters.csv --features x.csv {labels}")
    assert (len(caught), hg.nodes[-2:], known) == (1, ("y", "z"), {"a": "red", "z": "blue"})


@pytest.mark.parametrize("option", ["--features", "--labels"])
def test_a_join_that_matches_nothing(load, saved, option):
    saved("node,x\nA,1\nB,2\n", "x.csv")
    with pytest.raises(InputError, match=r"x\.csv: none of its ids \('A', 'B'\) is a node"):
        load(f"letters.csv {option} x.csv")


def test_the_label_column_is_never_a_feature(load, saved):
    saved("sku,x,Party\na,1,red\nb,2,\n", "x.csv")
    saved("node,party\na,red\n", "y.csv")
    for labels in (
        "--label-column party",
        "--labels y.csv --id-column sku",
        "--labels x.csv --label-column Party",
    ):
        hg, X, known = load(f"letters.csv --features x.csv {labels}")
        assert (X.columns, known) == (["node", "x"], {"a": "red"})
    later = load("letters.csv --features x.csv", labels=False)
    encoder = FeatureEncoder.fit(hg, X)
    np.testing.assert_array_equal(encoder.transform(later.hg, later.X), encoder.transform(hg, X))


def test_labels_under_another_name_are_no_feature_either(load, saved):
    saved("id,x,party\na,1,red\nb,2,blue\nc,3,red\nd,3,blue\n", "x.csv")
    saved("node,label\na,red\nb,blue\nc,red\n", "y.csv")
    with pytest.warns(DataWarning, match="'party' repeats the labels"):
        assert load("letters.csv --features x.csv --labels y.csv").X.columns == ["node", "x"]


def test_hif_attributes(load, saved):
    nodes = [{"node": 1, "attrs": {"kind": "u", "x": 2}}, {"node": 2, "attrs": {"x": 3}}]
    saved(json.dumps({"nodes": nodes, "incidences": [{"edge": 0, "node": 1}]}), "a.json")
    inputs = load("a.json --label-column kind")
    assert (by_node(inputs), inputs.labels) == ({"1": 2, "2": 3}, {"1": "u"})
    assert load("a.json --label-column kind --no-features")[1:] == (None, {"1": "u"})
    saved('{"incidences": [{"edge": 0, "node": 1}]}', "bare.json")
    assert load("bare.json")[1:] == (None, None)


def test_a_bare_array_needs_numbered_nodes(load):
    np.save("x.npy", [[10.0], [20.0], [30.0]])
    inputs = load("from1.csv --features x.npy")
    assert isinstance(inputs.X, np.memmap)
    assert by_node(inputs) == {"1": 10, "2": 20, "3": 30}
    np.save("x.npy", [[10.0], [20.0], [30.0], [40.0]])
    assert by_node(load("from0.csv --features x.npy")) == {"0": 10, "1": 20, "2": 30, "3": 40}
    for groups in ("letters.csv", "from1.csv"):
        with pytest.raises(InputError, match=r"wrong nodes.*--feature-ids"):
            load(f"{groups} --features x.npy")


def test_an_array_with_ids(load, saved):
    X, expected = np.array([[1.0], [2.0], [3.0]]), {"d": 1, "z": 2, "a": 3, "b": 0, "c": 0}
    saved("d\nz\na\n", "ids.txt")
    np.savez("named.npz", X=X, nodes=["d", "z", "a"])
    sp.save_npz("sparse.npz", sp.csr_array(X))
    assert by_node(load("letters.csv --features named.npz")) == expected
    assert by_node(load("letters.csv --features sparse.npz --feature-ids ids.txt")) == expected
    saved("d\nd\na\n", "ids.txt")
    with pytest.raises(InputError, match="2 of them distinct"):
        load("letters.csv --features sparse.npz --feature-ids ids.txt")


def test_unsafe_arrays_are_refused(load):
    np.save("objects.npy", np.array([{}, {}, {}]))
    parts = {"data": [1.0], "indices": [9], "indptr": [0, 1, 1, 1], "shape": [3, 1]}
    np.savez("indices.npz", format="csr", **parts)
    for name in ("objects.npy", "indices.npz"):
        with pytest.raises(InputError, match="damaged, or holds Python objects"):
            load(f"from0.csv --features {name}")


def test_a_table_of_numbers_with_no_ids(load, saved):
    saved("0.5,1\n1.5,0\n2.5,1\n", "x.csv")
    with pytest.raises(InputError, match="none of its ids"):
        load("from1.csv --features x.csv")


def test_a_cornell_set(load, published):
    folder = published("senate-committees")
    path = folder / "node-labels-senate-committees.txt"
    hg, _, labels = load(f"{folder} --labels {path}")
    assert [labels[node] for node in hg.nodes] == path.read_text().split()
