"""Kinds through every operation, reader and writer."""

import pickle

import numpy as np
import polars as pl
import pytest

import tfhnn
from tfhnn import Hypergraph, InputError, io, read_hypergraph
from tfhnn.cli import main

GROUPS = {"g": ["a", "b"], "h": ["b", "c", "d"], "i": [], "j": ["a", "d"]}
KINDS = ("cast", "crew", "=1+1", "cast")
HG = Hypergraph(GROUPS, "abcde", [1, 2, 1, 1], kinds=KINDS)


def contents(hg):
    return sorted(zip(hg.kinds, map(sorted, hg.hyperedges), strict=True))


def read(tmp_path, text, **options):
    (tmp_path / "g.csv").write_text(text.replace(" ", "\n"))
    return read_hypergraph(tmp_path / "g.csv", **options)


def test_operations_keep_them():
    copies = HG.with_nodes("z"), HG.renamed({"a": 1}), HG.reordered(np.arange(5)[::-1])
    copies += HG.reweighted(weights=[1] * 4), pickle.loads(pickle.dumps(HG))
    assert all(hg.kinds == KINDS for hg in (*copies, tfhnn.estimate_member_weights(HG)))
    assert HG.select([3, 1, 3]).kinds == ("cast", "crew", "cast")
    assert HG.select([1]).kind_names == ("crew",) and HG.with_kinds(None).kinds is None
    assert HG.of_kind("cast").hyperedge_ids == ("g", "j")
    assert HG.with_kinds({"j": 1, "i": 2, "h": 1, "g": 2}).kinds == ("2", "1", "2", "1")


@pytest.mark.parametrize(
    ("kinds", "message"),
    [("cast", "Give a list"), (["a"], "each of 4"), ([*"abc", None], "None cannot be a kind")],
)
def test_bad_kinds(kinds, message):
    with pytest.raises(InputError, match=message):
        HG.with_kinds(kinds)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "json"])
def test_files_keep_them(tmp_path, suffix):
    tfhnn.write_hypergraph(HG, path := tmp_path / f"g.{suffix}")
    again = read_hypergraph(path)
    assert again.kinds == KINDS and again.hyperedge_ids == HG.hyperedge_ids
    assert contents(again) == contents(HG) and np.array_equal(again.weights, HG.weights)
    assert read_hypergraph(path, kind_column="").kinds is None


@pytest.mark.parametrize("library", ["xgi", "pyg", "hypernetx"])
def test_other_libraries_keep_them(library):
    pytest.importorskip({"pyg": "torch_geometric"}.get(library, library))
    hg = Hypergraph({"g": ["a", "b"], "h": ["b", "c"]}, kinds=["y", "x"])
    assert getattr(io, f"from_{library}")(getattr(io, f"to_{library}")(hg)).kinds == ("y", "x")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("group,node,kind 1,a,x 1,b,x 2,b,y 2,c,y", {}),
        ("group,node,kind 1,a,x 1,b,x 1,b,y 1,c,y", {}),
        ("Kind,order,item,weight x,1,a,2 y,1,b,3 x,1,b,2 y,1,c,3", {}),
        ("group_type,group,node x,1,a x,1,b y,1,b y,1,c", {}),
        ("kind,members x,a;b y,b;c", {}),
        ("who,film,role 1,a,x 1,b,x 1,b,y 1,c,y", {"group_column": 1, "kind_column": "role"}),
        (
            "p,q,node,kind 1,1,a,x 1,1,b,x 1,1,b,y 1,1,c,y",
            {"group_column": ["p", "q"], "member_column": "node"},
        ),
    ],
)
def test_a_column_of_kinds(tmp_path, text, options):
    assert contents(read(tmp_path, text, **options)) == [("x", ["a", "b"]), ("y", ["b", "c"])]


@pytest.mark.parametrize("options", [{"lists": "groups"}, {"list_separator": ","}])
def test_lists_of_groups_in_a_melted_table(options):
    cells = {"names": ["p, q", "p", "r", "r", "r", "r"], "kind": [*"xy"] * 3, "film": [*"aabbcc"]}
    hg = read_hypergraph(pl.DataFrame(cells), group_column=1, member_column="film", **options)
    assert hg.hyperedge_ids[:3] == (("x", "p"), ("x", "q"), ("y", "p")) and hg.n_hyperedges == 5


def test_sources_that_are_read_in_opposite_directions():
    pairs = {"group": [*"ggghhh"], "node": [*"abcbcd"]}
    swapped = {"group": [*"aabbcc"], "node": [*"uvuwvw"]}
    with pytest.raises(InputError, match="members of 'one' are the groups of 'other'"):
        read_hypergraph({"one": pl.DataFrame(pairs), "other": pl.DataFrame(swapped)})


def test_a_members_kind_is_not_its_groups(tmp_path):
    hg = read(tmp_path, "order,item,kind 1,tea,food 1,mug,ware 2,jam,food 2,mug,ware")
    assert hg.kinds is None and hg.n_hyperedges == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("group,node,kind 1,a,x 1,b, 2,b,y 2,c,y", {}, "row 3.*no kind.*--kind-column ''"),
        ("group,node 1,a 1,b", {"kind_column": "sort"}, "no column is named 'sort'"),
        ("a,b,c b,c", {"kind_column": 1, "format": "lines"}, "--kind-column does not apply"),
    ],
)
def test_bad_columns(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


def test_a_source_for_each_kind(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cast.csv").write_text("group,node,weight\n1,10,2\n1,9,2\n")
    (tmp_path / "crew.tsv").write_text("team\tmembers\n1\t9;8\n")
    hg = read_hypergraph(["cast.csv", "crew.tsv"])
    assert hg.nodes == ("8", "9", "10") and hg.hyperedge_ids == (("cast", "1"), ("crew", "1"))
    assert contents(hg) == [("cast", ["10", "9"]), ("crew", ["8", "9"])] and hg.weights[0] == 2
    table = pl.DataFrame({"group": [1, 1], "node": [7, 8]})
    assert read_hypergraph({"x": table, "y": table}).kinds == ("x", "y")
    for sources, message in (([table], "name the kind"), ({"x": table, "y": "cast.csv"}, "type")):
        with pytest.raises(InputError, match=message):
            read_hypergraph(sources)
    for more in (["crew.tsv"], ["--groups", "crew.tsv"]):
        assert main(["info", "cast.csv", *more]) == 0
        assert "cast (1), crew (1)" in capsys.readouterr().out
    assert main(["classify", "cast.csv", "crew.tsv", "-o", "crew.tsv"]) == 1
    assert "would be overwritten" in capsys.readouterr().err


def test_each_column_of_shared_values_is_a_kind():
    table = pl.DataFrame({"town": ["x", "x", "y"], "job": ["u", "u", "u"]})
    assert io.from_shared_values(table, ["town", "job"]).kinds == ("town", "town", "job")
