import csv
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfhnn
from tfhnn import Hypergraph, InputError
from tfhnn.io import write_matrix, write_table

pytestmark = pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

AWKWARD = ["007", "7", "NA", "null", "1e3", "9" * 23, "New York", "-1", "=1+1", "'=1", "'-1", "@a"]
texts = st.sampled_from(AWKWARD) | st.text(
    "ab1é捍 ,;|\t\n\"'=-#\\[", min_size=1, max_size=6
).filter(lambda text: text == text.strip())
weights = st.sampled_from([1.0, 1.234, 0.1, 1e-30, 2500.0])
TABLES = ["a.csv", "a.tsv", "a.csv.gz", "a.parquet", "a.json"]


@st.composite
def hypergraphs(draw):
    nodes, edges = (draw(st.lists(texts, unique=True, max_size=6)) for _ in range(2))
    entries = st.just(0.0) | (weights if draw(st.booleans()) else st.just(1.0))
    H = np.array([[draw(entries) for _ in edges] for _ in nodes]).reshape(len(nodes), len(edges))
    w = [draw(weights) for _ in edges]
    return Hypergraph.from_incidence(
        H, nodes=nodes, hyperedge_ids=edges, weights=w, weighted_members=True
    )


def contents(hg):
    H = hg.incidence().toarray()
    members = [{hg.nodes[i]: column[i] for i in np.flatnonzero(column)} for column in H.T]
    return set(hg.nodes), list(hg.hyperedge_ids), hg.weights.tolist(), members


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@settings(seeded, max_examples=150)
@given(data=st.data())
def test_ids_made_of_separators_and_quotes_come_back(tmp_path_factory, name, data):
    ids = st.text('ab1 ,\t\n"', min_size=1, max_size=6).filter(lambda text: text == text.strip())
    groups = data.draw(st.dictionaries(ids, st.sets(ids, min_size=1, max_size=3), max_size=4))
    tfhnn.write_hypergraph(Hypergraph(groups), path := tmp_path_factory.getbasetemp() / name)
    assert contents(tfhnn.read_hypergraph(path)) == contents(Hypergraph(groups))


@pytest.mark.parametrize("name", TABLES)
@seeded
@given(hg=hypergraphs())
def test_a_hypergraph_comes_back(tmp_path_factory, name, hg):
    path = tmp_path_factory.getbasetemp() / name
    tfhnn.write_hypergraph(hg, path)
    assert contents(tfhnn.read_hypergraph(path)) == contents(hg)


@pytest.mark.parametrize("name", TABLES)
@seeded
@given(labels=st.dictionaries(texts, texts, min_size=1, max_size=6))
def test_labels_come_back(tmp_path_factory, name, labels):
    path = tmp_path_factory.getbasetemp() / name
    write_table({"node": list(labels), "label": list(labels.values())}, path)
    assert tfhnn.read_labels(path, exact_labels=True) == labels


@pytest.mark.parametrize("name", TABLES)
@seeded
@given(
    rows=st.dictionaries(texts, st.tuples(*[st.floats(-1e30, 1e30)] * 2), min_size=1, max_size=4)
)
def test_a_matrix_comes_back(tmp_path_factory, name, rows):
    path = tmp_path_factory.getbasetemp() / name
    write_matrix(list(rows), np.array(list(rows.values())), path)
    assert tfhnn.read_features(path).rows() == [(node, *row) for node, row in rows.items()]


@seeded
@given(groups=st.lists(st.sets(texts, min_size=1, max_size=5), min_size=1, max_size=5))
def test_lines_from_the_csv_module_come_back(tmp_path_factory, groups):
    groups = [{f"n{node}" for node in group} for group in groups]
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(sorted, groups))
    hg = tfhnn.io.read_candidates(path, separator=",", skip_rows=0, header=False)
    assert list(map(set, hg.hyperedges)) == groups


def test_hif_holds_labels_and_features(tmp_path):
    hg, features = Hypergraph([["a", "b"]]), pl.DataFrame({"node": ["b"], "x": [1.5], "c": ["u"]})
    tfhnn.write_hypergraph(hg, tmp_path / "a.json", labels={"a": "red"}, features=features)
    assert tfhnn.read_labels(tmp_path / "a.json") == {"a": "red"}
    assert tfhnn.read_features(tmp_path / "a.json").drop_nulls().to_dicts() == features.to_dicts()
    with pytest.raises(InputError, match="only HIF"):
        tfhnn.write_hypergraph(hg, tmp_path / "a.csv", labels={"a": "red"})


def test_formulas_stay_text_and_numbers_stay_numbers(capsys):
    risky, safe = ["=A1", "+a", "-2+3", "@x", "\t=1", " =1"], ["-1", "-1.5e3", "a=b", "'a"]
    write_table({"=name": risky + safe})
    cells = [row[0] for row in csv.reader(capsys.readouterr().out.splitlines())]
    assert cells == ["'" + text for text in ["=name", *risky]] + safe


def test_json_and_parquet_keep_ids_exactly(tmp_path):
    columns = {"node": ["=A1", "007"], "big": [10**23, 1], "mixed": [1, "a"], "p": np.ones(2)}
    write_table(columns, tmp_path / "a.json")
    write_table(columns, tmp_path / "a.parquet")
    first = {"node": "=A1", "big": str(10**23), "mixed": "1", "p": 1.0}
    assert json.loads((tmp_path / "a.json").read_bytes())[0] == first
    assert pl.read_parquet(tmp_path / "a.parquet").to_dicts()[0] == first


def test_arrays(tmp_path):
    Z = np.arange(4, dtype=np.float32).reshape(2, 2)
    write_matrix(["a", 7], Z, tmp_path / "z.npy")
    write_matrix(["a", 7], Z, tmp_path / "z.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "z.npy"), Z, strict=True)
    assert np.load(tmp_path / "z.npz")["nodes"].tolist() == ["a", "7"]


def test_a_refused_write_leaves_the_old_file(saved):
    path = saved("old")
    with pytest.raises(InputError, match="written alike"):
        tfhnn.write_hypergraph(Hypergraph([[7, "7"]]), path)
    assert path.read_text() == "old"
