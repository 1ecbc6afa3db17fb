"""Files in the shapes that other programs export."""

import gzip
import json
import logging
import sqlite3
from contextlib import closing

import pandas as pd
import polars as pl
import pytest
from cures import keywords, outcomes

from tfhnn import DataWarning, InputError, read_hypergraph
from tfhnn.io import read_hypergraphs, read_times

pytestmark = pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")

BASKETS = ["tea jam oil", "jam rye", "oil tea", "rye", "egg tea rye jam", "jam egg", "oil egg tea"]
GROUPS = [basket.split() for basket in BASKETS]
EXPECTED = [set(group) for group in GROUPS]
NODES = ["egg", "jam", "oil", "rye", "tea"]


def groups(source, **options):
    return [set(members) for members in read_hypergraph(source, **options).hyperedges]


def by_member(header, row):
    lines = [row(i, node) for i, group in enumerate(GROUPS) for node in group]
    return "\n".join([header] * bool(header) + lines) + "\n"


def by_group(header, row):
    return "\n".join([header] * bool(header) + [row(i, g) for i, g in enumerate(GROUPS)]) + "\n"


def spread(group, width=4):
    return ",".join(group + [""] * (width - len(group)))


def marks(group, yes, no):
    return ",".join(yes if node in group else no for node in NODES)


READ_AS_THEY_ARE = {
    "a constant column of a usual name": by_member("order,product,user", "{0},{1},u{0}".format),
    "an empty column of a usual name": by_member("Receipt,Session,Item", ",s{},{}".format),
    "returns": by_member("invoice,item,qty", "{},{},1".format) + "C9,tea,-2\n",
    "a count first": by_group("n,item1,item2,item3,item4", lambda i, g: f"{len(g)},{spread(g)}"),
    "member columns": by_group(
        "title,actor_2_name,actor_1_likes,actor_1_name,actor_3_name,actor_4_name,actor_2_likes",
        lambda i, g: f"t{i},{spread(g).replace(',', ',9,', 1)},8",
    ),
    "a final full stop": by_group("PMID,Authors", lambda i, g: f'{i},"{", ".join(g)}."'),
    "one semicolon": by_group("PMID,Authors", lambda i, g: f'{i},"{(", ", "; ")[i == 1].join(g)}"'),
    "commas and and": by_group(
        "paper,authors", lambda i, g: f'{i},"{" and ".join(", ".join(g).rsplit(", ", 1))}"'
    ),
    "one cell with no brackets": by_group("id,tags", lambda i, g: f'{i},"{g if g[1:] else g[0]}"'),
    "R's vectors": by_group("id\ttags", lambda i, g: f"{i}\tc({json.dumps(g)[1:-1]})"),
    "a column with gaps": by_group(
        "Authors,Article No", lambda i, g: f"{';'.join(g)},{'e1' * (i == 3)}"
    ),
    "a quotation mark that opens a cell": by_group(
        "title\tyear\tauthors", lambda i, g: f"""{'"Q" is' if i == 2 else "A"}\t1\t{";".join(g)}"""
    ),
    "quotation marks rows apart": by_group(
        "title\tyear\tauthors",
        lambda i, g: {1: '"Open', 4: 'Shut"'}.get(i, "A") + f"\t1\t{';'.join(g)}",
    ),
    "a header in a comment": by_member("# by me, in May\n# node edge", "{1} {0}".format),
    "JSON Lines": by_group("", lambda i, g: json.dumps({"id": i, "items": g})),
    "JSON Lines of objects": by_group(
        "", lambda i, g: json.dumps({"paper": i, "author": [{"name": n} for n in g]})
    ),
    "JSON Lines of lists": by_group("", lambda i, g: json.dumps(g)),
    "printed lists": by_group("", lambda i, g: str(g)),
    "a Markdown table": by_member("| order | item |\n|---|:---|", "| {} | {} |".format),
    "R's row names": by_member('"order" "item"', lambda i, n: f'"{i}{n}" {i} "{n}"'),
    "JSON of lists": json.dumps(GROUPS),
    "JSON by group": json.dumps(dict(zip("abcdefg", GROUPS, strict=True))),
}
STOPPED = {
    "a constant member": by_member("InvoiceNo,Ref,CustomerID", "{0},{1},7{0}".format),
    "no usual group": by_member("Name,Lineitem,Employee,Receipt", "#{},{},e1,".format),
    "a customer and a date": by_member(
        "Card,Date,Goods", lambda i, node: f"{i % 2},2024-05-0{1 + i // 2},{node}"
    ),
    "receipts numbered by shop": by_member(
        "shop,receipt,item", lambda i, n: f"{i // 4},{i % 4},{n}"
    ),
    "a count first": by_group("", lambda i, g: " ".join([str(len(g)), *g])),
    "a name first": by_group("", lambda i, g: " ".join([f"b{i}", *g])),
    "a header over lines": by_group("c1,c2,c3,c4", lambda i, g: spread(g)),
    "True and False": by_group(",".join(NODES), lambda i, g: marks(g, "True", "False")),
    "ones and gaps": by_group(",".join(["tid", *NODES]), lambda i, g: f"t{i},{marks(g, '1', '')}"),
    "padding": by_group("item1,item2,item3,item4", lambda i, g: ",".join([*g, *["NA"] * 3][:4])),
    "ratings": by_member("", lambda i, node: f"{i}::{node}::{len(node)}::99{i}"),
    "codes for names": by_group(
        "PT\tAU\tGP\tPY", lambda i, g: f"J\t{'; '.join(g)}\t\t{'9' * (i % 2)}"
    ),
    "a journal as the group": by_group(
        "Publication,Authors", lambda i, g: f"j{i % 2},{';'.join(g)}"
    ),
    "lists split at slashes": by_group("order,item", lambda i, g: f"{i},{'/'.join(g)}"),
    "lines in quotation marks": by_group("", lambda i, g: f'"{",".join(g)}"'),
    "a word above lines": by_group("Baskets", lambda i, g: ",".join(g)),
    "a type that is the group's": by_member(
        "type,group,node", lambda i, n: f"{i % 2},{i // 2},{n}"
    ),
    "line numbers as items": by_member(
        "Order,Item #,SKU", lambda i, n: f"{i},{GROUPS[i].index(n) + 1},{n}"
    ),
    "row keys as items": by_member("item_id,order_id,product", "{0}{1},{0},{1}".format),
    "a category as the group": by_member("Invoice,Item,Group", lambda i, n: f"{i},{n},{n < 'k'}"),
    "a matrix in long form": by_group(
        "order,item,Freq", lambda i, g: "\n".join(f"{i},{n},{int(n in g)}" for n in NODES)
    ),
    "lines split at colons": by_group("", lambda i, g: ":".join(g)),
}


@pytest.mark.parametrize("shape", READ_AS_THEY_ARE)
def test_read_with_no_options(saved, shape):
    assert groups(saved(READ_AS_THEY_ARE[shape])) == EXPECTED


@pytest.mark.parametrize("shape", STOPPED)
def test_the_first_cure_reads_it_right_and_the_others_work(saved, shape):
    path = saved(STOPPED[shape])
    with pytest.raises(InputError) as stop:
        read_hypergraph(path)
    assert groups(path, **keywords(str(stop.value))[0]) == EXPECTED
    outcomes(groups, path)


def test_one_odd_line_does_not_make_groups_of_a_file_that_was_not_split(saved):
    path = saved("tea:jam\njam:oil:rye\n" * 100 + "tea:salt, fine\n")
    assert outcomes(groups, path)[0][-1] == {"tea", "salt, fine"}


def test_numbers_that_name_lines_in_any_order(saved):
    lines = [f"{7 * i % 30} {i % 4} {4 + i % 3}{' 0' * (i % 2)}\n" for i in range(30)]
    assert outcomes(groups, saved("".join(lines)))[0] == [{*line.split()[1:]} for line in lines]


def test_ids_that_start_again_for_each_type_are_kept_apart(saved):
    path = saved("group_type,group,node\ncast,1,a\ncrew,1,c\ncast,1,b\ncrew,1,d\n")
    hg = read_hypergraph(path)
    assert dict(zip(hg.hyperedge_ids, hg.hyperedges, strict=True)) == {
        ("cast", "1"): ("a", "b"),
        ("crew", "1"): ("c", "d"),
    }
    assert groups(path, group_column="group") == [set("abcd")]


def test_lists_in_the_group_column(saved):
    path = saved(by_group("title,cast", lambda i, g: f'"Film, the {i}","{", ".join(g)}"'))
    hg = read_hypergraph(path, group_column="cast", member_column="title")
    assert dict(zip(hg.hyperedge_ids, map(len, hg.hyperedges), strict=True)) == {
        node: sum(node in group for group in GROUPS) for node in NODES
    }
    assert hg.nodes[0] == "Film, the 0"


def test_rare_lists_are_asked_about_and_places_are_not(saved):
    rows = [f"f{i},d{i % 9}" for i in range(27)] + ['g,"d1, d2"', 'h,"d3, d4"']
    path, named = (
        saved("film,by\n" + "\n".join(rows)),
        {"group_column": "by", "member_column": "film"},
    )
    assert [len(found) for found in outcomes(groups, path, **named)] == [9, 11]
    path = saved("film,by\n" + "".join(f'f{i},"Town {i % 4}, {"AB"[i % 2]}"\n' for i in range(12)))
    assert len(groups(path, **named)) == 4


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Li, J. and Ng, A.", "Ng, A."], [{"Li, J.", "Ng, A."}, {"Ng, A."}]),
        (["Li J., Ng A., Wu B.", "Ng A."], [{"Li J.", "Ng A.", "Wu B."}, {"Ng A."}]),
        (
            ["Chad, Fiji, Turks and Caicos", "Fiji, Mali"],
            [{"Chad", "Fiji", "Turks and Caicos"}, {"Fiji", "Mali"}],
        ),
    ],
)
def test_marks_within_names_stay(cells, expected):
    assert groups(pl.DataFrame({"members": cells})) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"group_column": [1, 2], "member_column": 3},
        {"group_column": "1-2", "member_column": "3-"},
    ],
)
def test_columns_by_position(saved, options):
    text = by_member("", lambda i, node: f"{i % 2},{i // 2},{node}")
    assert groups(saved(text), **options) == groups(saved(f"u,d,n\n{text}"), **options) == EXPECTED


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        ("price<=0", "abd"),
        (["order=C*", "price > 2"], "ac"),
        ("order!=1", "ab"),
        ("day>=2024-02-01", "ab"),
        ("note=", "bd"),
    ],
)
def test_rows_to_leave_out(saved, conditions, kept):
    rows = ["1,a,1,31.01.2024,", "1,b,3,31.01.2024,x", "2,c,0,01.02.2024,", "C3,d,1,13.02.2024,y"]
    twice = [row.replace(",", ",+", 1) for row in rows]
    hg = read_hypergraph(
        saved("\n".join(["order,item,price,day,note", *rows, *twice])), exclude=conditions
    )
    assert "".join(node for node in hg.nodes if "+" not in node) == kept


def test_a_matrix_of_counts_either_way_round(saved):
    path = saved("basket,7,8,9\np,2,0,0\nq,1,3,0\n")
    hg = read_hypergraph(path, format="matrix")
    assert (hg.nodes, hg.hyperedge_ids) == (("7", "8", "9"), ("p", "q"))
    assert hg.incidence().toarray().tolist() == [[2, 1], [0, 3], [0, 0]]
    assert read_hypergraph(path, format="incidence").hyperedges == [("p", "q"), ("q",), ()]
    frame = pd.DataFrame([[node in group for node in NODES] for group in GROUPS], columns=NODES)
    assert outcomes(groups, frame)[0] == EXPECTED
    with pytest.raises(InputError, match="'maybe' in row 3"):
        read_hypergraph(saved("a,b\n1,1\n1,maybe\n"), format="matrix")


def test_a_cross_table_as_pandas_saves_it(saved, tmp_path):
    sales = pd.DataFrame(
        [(i, n) for i, g in enumerate(GROUPS) for n in g], columns=["order", "item"]
    )
    counts = pd.crosstab(sales["order"], sales["item"])
    counts.to_parquet(tmp_path / "a.parquet")
    assert groups(tmp_path / "a.parquet", format="matrix") == EXPECTED
    for frame in (counts.reset_index(), pd.crosstab(sales["order"], sales["item"], margins=True)):
        assert groups(saved(frame.to_csv()), format="matrix") == EXPECTED


def test_lists_are_no_part_of_a_key(saved):
    path = saved(by_group("title,cast,by", lambda i, g: f"t{i},{';'.join(g)},d"))
    with pytest.raises(InputError, match="'cast' holds lists"):
        read_hypergraph(path, group_column=["cast", "by"], member_column="title")


def test_authors_with_commas_within_and_between(saved):
    path = saved('title,authors\nA,"Li, J., Ng, A., & Wu, B."\nB,"Ng, A., & Li, J."\n')
    assert outcomes(groups, path) == [[{"Li, J", "Ng, A", "Wu, B"}, {"Ng, A", "Li, J"}]]


def test_numbers_that_pandas_padded_are_one_node(saved):
    frame = pd.DataFrame([[1, 2, 3], [3, 1], [2]])
    assert groups(frame) == [{1, 2, 3}, {1, 3}, {2}]
    assert groups(saved(frame.to_csv(header=False, index=False))) == [{*"123"}, {*"13"}, {"2"}]


def test_hmetis_and_matrix_market_keep_weights_and_lone_nodes(saved):
    hg = read_hypergraph(saved("% note\n2 4 11\n5 1 2\n7 2 3\n1\n1\n1\n1\n", "a.hgr"))
    assert (hg.nodes, hg.hyperedges) == (tuple("1234"), [("1", "2"), ("2", "3")])
    assert hg.weights.tolist() == [5, 7]
    with pytest.raises(InputError, match="declares 3 groups"):
        read_hypergraph(saved("3 4\n1 2\n2 3\n", "a.hgr"))
    text = "%%MatrixMarket matrix coordinate real general\n3 2 3\n1 1 2.5\n2 1 1\n1 2 1\n"
    path = saved(gzip.compress(text.encode()), "a.mtx.gz")
    assert read_hypergraph(path).incidence().toarray().tolist() == [[2.5, 1], [1, 0], [0, 0]]
    assert groups(path, format="matrix") == [{"1", "2"}, {"1"}, set()]
    with pytest.raises(InputError, match="Matrix Market"):
        read_hypergraph(saved(text[:-6], "a.mtx"))


def test_a_database_of_several_tables_with_rows_still_in_its_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE "old lines" (basket, item);
            CREATE TABLE lines (basket, item);
            INSERT INTO "old lines" VALUES (1, 'a'), (1, 'b');
            INSERT INTO lines VALUES (1, '007'), (1, 7), (1.0, 8.0);
        """)
        assert outcomes(groups, tmp_path / "a.db") == [[{"a", "b"}], [{"007", "7", "8"}]]
    assert groups(tmp_path / "a.db", sheet="old lines") == [{"a", "b"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("FN Export\nVR 1.0\nPT J\nAU Li, J\n   Ng, A\nER\n", "tagged text"),
        ("TY  - JOUR\nAU  - Li, J\nER  - \n", "tagged text"),
        ("@article{li,\n author = {Li, J. and Ng, A.},\n}\n", "BibTeX"),
        ('<?xml version="1.0"?>\n<a b="c"/>\n', "XML"),
        ("order,item\n", "no rows"),
        ("order,item\n1,a\n,b\n,c\n,d\n2,a\n,c\n", "the group above"),
        ('{"orders": [{"id": 1}]}', "an object for each row"),
        ('{"id": 1, "tags": ["a"]}\n{"id": 2, "tags": [\n', "line 2"),
        ('id,tags\n1,"[{""n"": 1}, {""n"": 2}]"\n', "hold objects"),
    ],
)
def test_refused_as_what_it_is(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_hypergraph(saved(text))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b,c\nb,c\n", {"format": "lines", "weight_column": 1}),
        ("a,b,c\nb,c\n", {"exclude": "1=a"}),
        ("order,item\n1,a\n1,b\n", {"sheet": "may"}),
        ("order,item\n1,a\n1,b\n", {"format": "lines", "member_column": "item"}),
        ("order,item,w\n1,a,1\n1,b,1\n", {"weight_column": "w", "weighted": False}),
        ('{"incidences": []}', {"group_column": "edge"}),
    ],
)
def test_an_option_that_cannot_apply_is_not_ignored(saved, text, options):
    with pytest.raises(InputError, match="does not apply"):
        read_hypergraph(saved(text), **options)


def test_a_format_that_was_given_is_not_overridden_by_a_header(saved):
    path = saved("basket,item1,item2\np,a,b\nq,b,\n")
    assert groups(path, format="lines") == [{"p", "a", "b"}, {"q", "b"}]


def test_times_and_hypergraphs_follow_the_same_key(saved):
    path = saved("graph,user,day,item\nx,u,3,a\nx,u,3,b\nx,u,5,a\ny,u,5,a\ny,u,5,c\n")
    key = {"group_column": ["user", "day"]}
    assert read_times(path, "day", **key).tolist() == [3, 5]
    assert [hg.hyperedges for hg in read_hypergraphs(path, **key).values()] == [
        [("a", "b"), ("a",)],
        [("a", "c")],
    ]


def test_the_reading_is_told_in_one_line_with_every_row_left_out(saved, caplog):
    rows = "1;a|b;2\norder;items;qty\n2;a;-1\n3;b|c;1\n4;d;1\nTotal;;3\n"
    with caplog.at_level(logging.INFO, "tfhnn"), pytest.warns(DataWarning):
        read_hypergraph(saved(f"Sales\norder;items;qty\n{rows}"), exclude="order=4")
    (line,) = caplog.messages
    for part in ("'order'", "'items' (lists split at '|')", "'qty'", "cells split at ';'"):
        assert part in line
    left_out = {"title": 1, "header again": 4, "negative 'qty'": 5, "order=4": 7, "totals": 8}
    assert all(f"{why}: row {number}" in line for why, number in left_out.items())


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["хлеб", "молоко", "Омск"], "cp1251"),
        (["東京", "大阪", "りんご"], "cp932"),
        (["Łódź", "Gdańsk", "Białystok", "Częstochowa"], "cp1250"),
    ],
)
def test_another_encoding_is_never_taken_for_the_western_one(saved, names, encoding):
    text = "order,item\n" + "1,tea\n" * 500 + "".join(f"2,{name}\n" for name in names)
    with pytest.raises(InputError, match="--encoding") as stop:
        read_hypergraph(path := saved(text.encode(encoding)))
    assert groups(path, **keywords(str(stop.value))[0])[1] == set(names)


def test_one_stray_byte_does_not_garble_the_rest(saved):
    path = saved("order,item\n1,José\n".encode() + b"1,caf\xe9\n")
    with pytest.raises(InputError, match=r"row 3.*--encoding") as stop:
        read_hypergraph(path)
    assert groups(path, **keywords(str(stop.value))[0]) == [{"José", r"caf\xe9"}]


def test_real_exports(published):
    sales = pl.read_parquet(path := published("online-retail/online-retail.parquet"))
    sold = sales.filter(pl.col("Quantity") > 0).select("InvoiceNo", "StockCode").unique()
    assert outcomes(read_hypergraph, path)[0].n_memberships == sold.height
    path = published("netflix/netflix_titles.csv")
    hg = read_hypergraph(path, group_column="listed_in", member_column="show_id")
    assert (hg.n_nodes, hg.n_hyperedges) == (8807, 42)
    path = published("gowalla/test.txt")
    users = [set(line.split()[1:]) for line in path.read_text().splitlines()]
    assert outcomes(groups, path)[0] == users
