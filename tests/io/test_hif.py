import json
import math

import polars as pl
import pytest

from tfhnn import (
    DataWarning,
    Hypergraph,
    InputError,
    read_features,
    read_hypergraph,
    read_labels,
    write_hypergraph,
)
from tfhnn.io import read_times

DOCUMENT = {
    "nodes": [
        {"node": "b", "attrs": {"label": 1, "size": {"cm": 2.5}, "vector": [1, 0.5]}},
        {"node": 7, "attrs": {"label": "-1", "colour": "red"}},
    ],
    "edges": [
        {"edge": "e", "weight": 2, "attrs": {"time": 10}},
        {"edge": "f", "attrs": {"weight": 3, "time": 9}},
    ],
    "incidences": [
        {"edge": "e", "node": "a"},
        {"edge": "e", "node": "a"},
        {"edge": "e", "node": "b", "weight": 0.5},
    ],
}


def test_structure_weights_and_attributes(saved):
    path = saved(json.dumps(DOCUMENT), "a.json")
    hg = read_hypergraph(path)
    assert (hg.nodes, hg.hyperedges) == (("b", "7", "a"), [("b", "a"), ()])
    assert (hg.weights.tolist(), hg.member_weights.tolist()) == ([2, 3], [0.5, 1])
    assert read_times(path).tolist() == [10, 9]
    assert read_labels(path) == {"b": "1", "7": "-1"}
    assert read_features(path).rows() == [("b", 2.5, [1, 0.5], None), ("7", None, None, "red")]


def test_direction_is_dropped_with_a_warning(saved):
    text = '{"incidences": [{"edge": 1, "node": 2, "direction": "head"}]}'
    with pytest.warns(DataWarning, match="directed"):
        assert read_hypergraph(saved(text, "a.json")).hyperedges == [("2",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1]", "incidences"),
        ('{"incidences": [1]}', "list of objects"),
        ('{"incidences": [], "Nodes": []}', "no key 'Nodes'"),
        ('{"incidences": [{"edge": 1, "node": 1}, {"edge": 1, "node": "1"}]}', "number and text"),
        ('{"incidences": [{"edge": 1, "node": true}]}', "text or a whole number"),
        ('{"incidences": [{"edge": 1, "node": "\\ud800"}]}', "Unicode"),
        ('{"incidences": [{"edge": 1, "node": 1, "weight": -2}]}', "not negative.*-2"),
        ('{"incidences": [{"edge": 1, "node": 1, "weight": NaN}]}', "finite"),
        ('{"incidences": [', "not valid JSON"),
    ],
)
def test_faults(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_hypergraph(saved(text, "a.json"))


@pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")
def test_the_standards_own_files(published):
    folder = published("hif")
    valid = [*folder.glob("HIF-compliant/*"), folder / "e-coli.json", folder / "lesmis.hif.json"]
    for path in valid:
        incidences = json.loads(path.read_bytes())["incidences"]
        if any(record.get("weight", 1) < 0 for record in incidences):
            with pytest.raises(InputError, match="not negative"):
                read_hypergraph(path)
            continue
        hg = read_hypergraph(path)
        edges = zip(hg.hyperedge_ids, hg.hyperedges, strict=True)
        found = {(edge, node) for edge, members in edges for node in members}
        assert found == {(str(record["edge"]), str(record["node"])) for record in incidences}
        assert set(read_features(path)["node"]) <= set(hg.nodes)
    for path in folder.glob("HIF-non-compliant/*"):
        try:
            hg = read_hypergraph(path)
        except InputError as error:
            assert path.name in str(error)
        else:
            assert hg.n_memberships == len(json.loads(path.read_bytes())["incidences"])


def test_a_whole_number_may_be_written_with_a_point(saved):
    text = '{"incidences": [{"edge": 1.0, "node": 2.0}, {"edge": 1, "node": 3}]}'
    assert read_hypergraph(saved(text, "a.json")).hyperedges == [("2", "3")]
    with pytest.raises(InputError, match="whole number"):
        read_hypergraph(saved(text.replace("2.0", "2.5"), "a.json"))


def test_only_json_is_written(tmp_path):
    hg, path = Hypergraph([["a", "b"]]), tmp_path / "a.json"
    write_hypergraph(hg, path, features=pl.DataFrame({"node": ["a"], "v": [[1.0, math.nan]]}))
    document = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert document["nodes"][0]["attrs"] == {"v": [1, None]}
    with pytest.raises(InputError, match="infinity"):
        write_hypergraph(hg, path, features=pl.DataFrame({"node": ["a"], "x": [math.inf]}))


def test_xgis_older_format(saved):
    document = {
        "node-data": {"a": {"label": "red"}, "z": {}},
        "edge-data": {"e": {"weight": 2}},
        "edge-dict": {"e": ["a", "b"], "f": ["b"]},
    }
    hg = read_hypergraph(path := saved(json.dumps(document), "a.json"))
    assert (hg.nodes, hg.hyperedges) == (("a", "z", "b"), [("a", "b"), ("b",)])
    assert (hg.weights.tolist(), read_labels(path)) == ([2, 1], {"a": "red"})
