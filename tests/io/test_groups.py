import gzip
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tfhnn import DataWarning, Hypergraph, InputError, read_features, read_hypergraph
from tfhnn.io import read_candidates, read_hypergraphs, read_node_names, read_times

LONG = "12345678901234567890123"
GROUPS = [{"Zoë", "007", "7"}, {"7", "NA"}, {"1e3", "1000", LONG, "New York", "Zoë"}]
ROWS = [(f"g{i}", node) for i, group in enumerate(GROUPS) for node in sorted(group)]
TABLE = "group,node\n" + "".join(f"{group},{node}\n" for group, node in ROWS)
LINES = "".join(",".join(sorted(group)) + "\n" for group in GROUPS)


def groups(source, **options):
    return [set(members) for members in read_hypergraph(source, **options).hyperedges]


def padded(text):
    width = max(line.count(",") for line in text.splitlines())
    return "".join(line + "," * (width - line.count(",")) + "\n" for line in text.splitlines())


WAYS_OF_SAVING = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces around cells": lambda text: text.replace(",", " , "),
    "all quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "space before quotes": lambda text: text.replace(",New York", ', "New York"'),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "decomposed accent": lambda text: text.replace("ë", "e\u0308", 1),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line feed": lambda text: text[:-1],
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,\n"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: "Baskets sold in May\n" + text,
    "padded title": lambda text: padded("May baskets\n\n" + text),
    "comment": lambda text: "# exported\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "Markdown fence": lambda text: f"```csv\n{text}```\n",
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.filterwarnings("ignore:.*read as a title")
@pytest.mark.parametrize("layout", [TABLE, LINES], ids=["table", "lines"])
@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_a_file_as_people_save_it_reads_as_a_clean_one(saved, layout, way):
    assert groups(saved(WAYS_OF_SAVING[way](layout))) == GROUPS


@pytest.mark.parametrize(
    "text",
    [
        "Order ID,Product\n1,a\n1,b\n2,b\n2,c\n2,d\n",
        "MEMBER,HYPEREDGE\na,1\nb,1\nb,2\nc,2\nd,2\n",
        "trip_ref,item\n1,a\n1,b\n2,b\n2,c\n2,d\n",
        "order,customer,item\n1,x,a\n1,x,b\n2,y,b\n2,y,c\n2,y,d\n",
        "order_id,product_name,product_id\n1,x,a\n1,x,b\n2,x,b\n2,x,c\n2,x,d\n",
        ",group,node\n0,1,a\n1,1,b\n2,2,b\n3,2,c\n4,2,d\n",
        "Exported,2024-05-01\ngroup,node\n1,a\n1,b\n2,b\n2,c\n2,d\n",
        "group,node\n1,a\n1,b\ngroup,node\n2,b\n2,c\n2,d\n",
        "group,node,price\n1,a,1\n1,b,1\n2,b,1\n2,c,1\n2,d,1\nTotal,,5\n",
        "group node\n1 a\n1  b\n2 b\n2 c\n2 d\n",
        "paper,authors\np,a; b\nq,b;c;d\n",
        'title,year,authors\n"On x, y",1999,"a, b"\nOn z,2001,"b, c, d"\n',
        "paper,author\np,a and b\nq,b and c and d\n",
        "group,members\np,\"['a', 'b']\"\nq,\"['b', 'c', 'd']\"\n",
        'group\tmembers\np\t["a","b"]\nq\t["b","c","d"]\n',
        'group,members\np,"{a,b}"\nq,"{b,c,d}"\n',
        "group,members\np,a,b\nq,b,c,d\n",
        "members\na;b\nb;c;d\n",
        "Item 1,Item 2,Item 3\na,b,\nb,c,d\n",
        "basket,item1,item2,item3\np,a,b,\nq,b,c,d\n",
        "a b\nb c  d\n",
    ],
)
def test_layouts_that_need_no_options(saved, text):
    assert groups(saved(text)) == [{"a", "b"}, {"b", "c", "d"}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b,c\nb,c,d\n", [{"a", "b", "c"}, {"b", "c", "d"}]),
        ("a,b,c\nd,e\n", [{"a", "b", "c"}, {"d", "e"}]),
        ("source,target\na,b\nb,c\n", [{"a", "b"}, {"b", "c"}]),
        ("New York\n7,8\n", [{"New York"}, {"7", "8"}]),
        ('"a" , "b"" ,"\nb\n', [{"a", 'b" ,'}, {"b"}]),
        ("Rio de Janeiro\na,Mar del Plata\n", [{"Rio de Janeiro"}, {"a", "Mar del Plata"}]),
        ("#ai,#ml\n#ai\n", [{"#ai", "#ml"}, {"#ai"}]),
        ("x,y\nusers,y\nusers,x,y\n", [{"x", "y"}, {"users", "y"}, {"users", "x", "y"}]),
        ('paper,authors\np,"Li, J.; Ng, A."\n', [{"Li, J.", "Ng, A."}]),
        ('order,item\n1,5" nail\n1,6" nail\n2,"a, b"\n', [{'5" nail', '6" nail'}, {"a, b"}]),
    ],
)
def test_look_alikes_are_told_apart(saved, text, expected):
    assert groups(saved(text)) == expected


KEYED = "".join(f"k{i},a,b{',c' * (i % 2)}\n" for i in range(10))


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ("a,b\na,c\n", "--format memberships", {"format": "memberships"}, {"b", "c"}),
        ("a,b\na,c\n", "--format lines", {"format": "lines"}, {"a", "b"}),
        ("u,v\n1,2\n1,3\n", "pair of nodes", {"format": "lines", "header": True}, {"1", "2"}),
        ("u,v\n1,2\n1,3\n", "pair of nodes", {"format": "memberships"}, {"2", "3"}),
        ("1,2,1\n1,3,1\n2,1,1\n", "could be a table", {"format": "memberships"}, {"2", "3"}),
        (
            "visit,upc,note\nv,a,x\nv,b\nw,a\nw,b\n",
            "--group-column",
            {"group_column": "Visit", "member_column": "upc"},
            {"a", "b"},
        ),
        ("order,sku,tag\n1,a,x\n1,b,y\n", "--member-column", {"member_column": "tag"}, {"x", "y"}),
        (KEYED, "--format named-lines", {"format": "named-lines"}, {"a", "b"}),
        ("group,members\n1,a b\n2,b\n", "--list-separator", {"list_separator": " "}, {"a", "b"}),
        ("A, B; C, D\nA, B; E, F; G, H\n", "',' or ';'", {"separator": ";"}, {"A, B", "C, D"}),
        ("a b\nb c d\n" * 5 + "c,d a\n", "',' or ' '", {"separator": " "}, {"a", "b"}),
        ("a:b\nb:c:d\n", "--separator", {"separator": ":"}, {"a", "b"}),
        ("group;node;weight\n1;a;1.234\n", "--decimal", {"decimal": ","}, {"a"}),
        ("order,item,weight\n1,a,-1\n", "'-1' in row 2.*--unweighted", {"weighted": False}, {"a"}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(saved, text, message, options, first):
    with pytest.raises(InputError, match=message):
        read_hypergraph(saved(text))
    assert groups(saved(text), **options)[0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("group,node\n1,a\n1,Li, J.\n", "row 3 has 3 cells"),
        ('group,node\n1,"a\n2,b\n', "never closed"),
        ('a,"b\nc,"d",e\n', "row 1, a quotation mark is never closed"),
        ("group,node\n1,a\n,b\n2,c\n,d\n", "row 3.*the group above"),
        ("visit,upc,day,aisle\n1,2,mon,tea\n2,1,tue,jam\n", "could be a table"),
        ("1,2,mon,tea,u\n2,1,tue,jam,v\n", "could be a table"),
        ("sender,to,cc\n" + "a,b,c\nb,c,a\n" * 3, "unlike the others"),
        ("group,node,node\n1,a,b\n", "more than one column is named 'node'"),
        ("group,node,weight\n1,a,2\n2,b,heavy\n", "'heavy' in row 3"),
        ("group,node,weight\n1,a,2\n2,b,\n", "row 3.*needs a weight"),
        (b"\x89PNG\0\0\xff\x81", "not text"),
        (gzip.compress(TABLE.encode())[:-9], "damaged"),
        (b"PAR1 nonsense PAR1", "Parquet"),
        (b"PK\x03\x04 nonsense", "damaged"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(saved, content, message):
    with pytest.raises(InputError, match=f"file.csv: .*{message}"):
        read_hypergraph(saved(content))


def test_a_missing_file_or_column(saved, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent\.csv"):
        read_hypergraph(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no column is named 'trip'"):
        read_hypergraph(saved(TABLE), group_column="trip")


def test_a_named_encoding(saved):
    path = saved("group,node\n1,Омск\n".encode("cp1251"))
    assert groups(path, encoding="cp1251") == [{"Омск"}]


def test_an_id_keeps_its_zeros_however_late_it_comes(saved):
    path = saved("group,node\n" + "1,7\n" * 300_000 + "2,007\n", "a[1].csv")
    assert read_hypergraph(path).nodes == ("7", "007")


def test_the_separator_is_found_after_many_groups_of_one(saved):
    assert groups(saved("alone\n" * 5000 + "a;b;c\nb;c\n"))[-1] == {"b", "c"}


def test_order_of_nodes_and_groups(saved):
    hg = read_hypergraph(saved("group,node\nz,10\n3,9\nz,0\n"))
    assert (hg.nodes, hg.hyperedge_ids) == (("0", "9", "10"), ("z", "3"))
    assert read_hypergraph(saved("10,9,01\n9\n")).nodes == ("10", "9", "01")
    assert read_hypergraph(saved("group,node\n")).n_hyperedges == 0


def test_rows_that_lack_a_group_or_a_member_are_kept_and_reported(saved):
    with pytest.warns(DataWarning) as caught:
        hg = read_hypergraph(saved("group,node\n1,a\n1,b\n,c\n2,\n"))
    assert (hg.nodes, hg.hyperedges) == (("a", "b", "c"), [("a", "b"), ()])
    assert [str(warning.message)[-5:] for warning in caught] == ["row 4", "row 5"]


@pytest.mark.parametrize(
    ("text", "weights", "member_weights"),
    [
        ("group,node,weight\n1,a,2.5\n1,b,2.5\n2,a,1\n", [2.5, 1], None),
        ("group;node;Weight\n1;a;1.250,5\n1;b;\n2;a;0,5\n", [1250.5, 0.5], None),
        ("group,node,weight\n1,a,2\n1,b,3\n2,a,1\n", [1, 1], [2, 3, 1]),
        ("order,item,quantity\n1,a,2\n1,b,2\n2,a,1\n2,a,4\n", [1, 1], [2, 2, 5]),
        ("order,item,weight,qty\n1,a,3,2\n1,b,3,1\n2,a,1,1\n", [3, 1], [2, 1, 1]),
        ("group,members,weight\n1,a;b,2\n2,a,3\n", [2, 3], None),
        ("group,node\n1,a\n1,a\n1,b\n2,a\n", [1, 1], None),
    ],
)
def test_weights(saved, text, weights, member_weights):
    hg = read_hypergraph(saved(text))
    assert hg.hyperedges == [("a", "b"), ("a",)]
    assert hg.weights.tolist() == weights
    assert (None if hg.member_weights is None else hg.member_weights.tolist()) == member_weights


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_tables_in_memory_keep_their_ids_types(kind):
    assert groups(kind({"basket": ["p", "p", "q"], "item": [7, 3, 7]})) == [{3, 7}, {7}]
    assert groups(kind({"authors": [["a", "b"], ["b"]]})) == [{"a", "b"}, {"b"}]


def test_a_pandas_index_is_a_column():
    table = pd.DataFrame({"order": [1, 1], "item": pd.Categorical(["a", "b"])}).set_index("order")
    assert groups(table) == [{"a", "b"}]


def test_parquet_ids_are_text(tmp_path):
    pd.DataFrame({"order": [1, 1], "item": [7.0, 8.0]}).to_parquet(tmp_path / "a.parquet")
    assert groups(tmp_path / "a.parquet") == [{"7", "8"}]


def test_workbooks(workbook):
    rows = [["Baskets"], [], ["Order", "Item", "Weight"], [1, "007", 1e-12], [1, 7, 1e-12]]
    hg = read_hypergraph(workbook(notes=[["Read me"]], data=rows))
    assert (hg.hyperedges, hg.weights.tolist()) == ([("007", "7")], [1e-12])
    path = workbook(may=rows, june=[["a", "b", "c"], ["b"]])
    with pytest.raises(InputError, match=r"'may', 'june'.*--sheet"):
        read_hypergraph(path)
    assert groups(path, sheet="june") == [{"a", "b", "c"}, {"b"}]


def test_many_hypergraphs_in_one_table(saved):
    found = read_hypergraphs(saved("graph,group,node\ny,1,a\nx,1,b\ny,1,b\ny,2,c\n"))
    assert {name: hg.hyperedges for name, hg in found.items()} == {
        "y": [("a", "b"), ("c",)],
        "x": [("b",)],
    }
    path = saved("film,group,node,weight\nf,1,a,2\ng,1,a,3\n")
    weights = [hg.weights[0] for hg in read_hypergraphs(path, hypergraph_column="film").values()]
    assert weights == [2, 3]
    with pytest.raises(InputError, match="--hypergraph-column"):
        read_hypergraphs(path)


def test_candidates_may_be_pairs_or_single_nodes(saved):
    for text in ("b,a\nb,c\n", "group,node\nq,b\nq,a\np,b\np,c\n"):
        assert read_candidates(saved(text)).hyperedges == [("b", "a"), ("b", "c")]
    assert read_candidates(saved("item\nb\na\n")).hyperedges == [("b",), ("a",)]
    assert read_candidates(saved(text), member_column="sku").n_memberships == 4
    assert read_candidates(saved("b\na\n"), member_column="sku").hyperedges == [("b",), ("a",)]


CITIES = Hypergraph([["New York", "Salt Lake City", "Oslo", "Rome", "York"]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("New York\n", [("New York",)]),
        ("Salt Lake City\nOslo\n New York \n", [("Salt Lake City",), ("Oslo",), ("New York",)]),
        ("New York\nNew Yrok\n", [("New York",), ("New Yrok",)]),
        ("Oslo Rome\nYork\n", [("Oslo", "Rome"), ("York",)]),
        ('"New York" Oslo\n', [("New York", "Oslo")]),
        ("New York\n" * 9 + "Oslo,Rome\n", [("New York",)] * 9 + [("Oslo", "Rome")]),
    ],
)
def test_known_nodes_settle_the_spaces_in_candidates(saved, text, expected):
    assert read_candidates(saved(text), hg=CITIES).hyperedges == expected


def test_a_candidate_that_is_one_node_and_also_two(saved):
    hg = CITIES.with_nodes(["New"])
    with pytest.raises(InputError, match="'New York' could be one member or several"):
        read_candidates(saved("New York\n"), hg=hg)
    assert read_candidates(saved('"New York"\n'), hg=hg).hyperedges == [("New York",)]
    assert read_candidates(saved("New,York\n"), hg=hg).hyperedges == [("New", "York")]


def test_times(saved):
    path = saved("group,node,time\nq,a,5\np,a,1.5\nq,b,7\n")
    assert read_times(path).tolist() == [7, 1.5]
    path = saved("group,members,Date\nq,a;b,2024-03-01\np,a,2024-03-01T10:30:00+02:00\n")
    expected = [datetime(2024, 3, 1, *clock, tzinfo=UTC).timestamp() for clock in ((), (8, 30))]
    assert read_times(path, "date").tolist() == expected
    for cell, message in (("01/02/2024", "day or the month"), ("", "no time"), ("soon", "soon")):
        with pytest.raises(InputError, match=message):
            read_times(saved(f"group,node,time\nq,a,{cell}\n"))


def test_cornell_formats(saved, tmp_path):
    assert groups(saved("1,2\n2,3\n", "hyperedges-toy.txt")) == [{"1", "2"}, {"2", "3"}]
    assert groups(tmp_path) == [{"1", "2"}, {"2", "3"}]
    for part, text in (("nverts", "2\n1\n"), ("simplices", "1\n2\n2\n"), ("times", "9\n4\n")):
        path = saved(gzip.compress(text.encode()), f"toy-{part}.txt.gz")
    assert (groups(path), read_times(path).tolist()) == ([{"1", "2"}, {"2"}], [9, 4])
    saved(gzip.compress(b"2\n2\n"), "toy-nverts.txt.gz")
    with pytest.raises(InputError, match="do not agree"):
        read_hypergraph(path)


@pytest.mark.parametrize(
    "files",
    [
        {"hyperedges-toy.txt": "1,2\n2,3,4\n", "node-names-toy.txt": "Al Li\nBo\nAl Li\n\n"},
        {
            "toy-nverts.txt": "2\n3\n",
            "toy-simplices.txt": "1\n2\n2\n3\n4\n",
            "toy-node-labels.txt": "3 Al Li\n1\tAl Li\n2 Bo\n4\n",
        },
    ],
)
def test_cornell_names(saved, tmp_path, files):
    paths = [saved(text, name) for name, text in files.items()]
    hg = read_hypergraph(tmp_path)
    assert hg.nodes == ("1", "2", "3", "4")
    for source in (tmp_path, paths[0]):
        named = hg.renamed(read_node_names(source))
        assert named.hyperedges == [("Al Li (1)", "Bo"), ("Bo", "Al Li (3)", "4")]
    paths[-1].unlink()
    with pytest.raises(InputError, match=f"no file of node names, {paths[-1].name}"):
        read_node_names(tmp_path)
    with pytest.raises(InputError, match="Cornell"):
        read_node_names(saved("a,b\n"))
    with pytest.raises(InputError, match="'2' more than once"):
        hg.renamed({"1": "2"})


@pytest.mark.parametrize("name", ["shop.xls", "shop.ods"])
def test_other_workbooks(name):
    path = Path(__file__).parent / "workbooks" / name  # written by xlwt and odfpy
    hg = read_hypergraph(path, sheet="Orders")
    assert (hg.hyperedge_ids, hg.hyperedges) == (("1", "2"), [("Zoë", "007"), ("7", "New York")])
    assert hg.member_weights.tolist() == [2, 1.5, 1, 3]
    assert read_features(path, sheet="Items").row(0) == ("Zoë", 1.5, datetime(2024, 1, 31), True)


@pytest.mark.parametrize("name", ["house-committees", "congress-bills", "walmart-trips"])
def test_published_sets_under_another_name(published, saved, name):
    text = published(f"{name}/hyperedges-{name}.txt").read_text()
    assert groups(saved(text)) == [set(line.split(",")) for line in text.split()]
