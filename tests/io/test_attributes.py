from datetime import datetime

import numpy as np
import pytest
from cures import outcomes

from tfhnn import DataWarning, Hypergraph, InputError, read_features, read_labels

HG = Hypergraph([["007", "7", "NA"], ["New York", "7"]])
LABELS = {"007": "-1", "7": "NA", "NA": "-1", "New York": "1.0"}
BODY = "".join(f"{node},{label}\n" for node, label in LABELS.items())


@pytest.mark.parametrize("hg", [None, HG])
@pytest.mark.parametrize(
    "text",
    [
        "node,label\n" + BODY,
        BODY,
        "Customer,Segment\n" + BODY,
        "Labels, as of May\n\nID,Class\n" + BODY,
        ("Labels\nnode,label\n" + BODY + "x,\n007,-1\n").replace(",", ";"),
        "label,sku\n" + "".join(f"{label},{node}\n" for node, label in LABELS.items()),
        ",node,note,label\n" + "".join(f"0,{node},x,{label}\n" for node, label in LABELS.items()),
    ],
)
def test_labels_are_text_as_typed(saved, text, hg):
    assert read_labels(saved(text), hg=hg) == LABELS


def test_two_labels_for_a_node_name_both_rows(saved):
    with pytest.raises(InputError, match="'a' has two labels: 'x' in row 2 and 'y' in row 5"):
        read_labels(saved("node,label\na,x\n\nb,x\na,y\n"))


def test_a_first_row_that_could_be_either(saved):
    path = saved("ann,red\nbo,blue\n")
    with pytest.raises(InputError, match="could be a header or data"):
        read_labels(path)
    assert read_labels(path, header=True) == {"bo": "blue"}
    assert len(read_labels(path, hg=Hypergraph([["ann", "bo"]]))) == 2
    # An id that is in no group does not make its row a header.
    assert len(read_labels(saved("cy,red\nann,red\n"), hg=Hypergraph([["ann", "bo"]]))) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,a,b\nx,1,2\n", "--label-column"),
        ("node,label\n", "no labels"),
        ("node,label\nx,1\n,2\n", "row 3.*should name a node"),
        ("red\nblue\nred\n", "rows have no ids"),
    ],
)
def test_faulty_labels(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(text), hg=HG)


def test_labels_alone_follow_the_numbering_of_the_nodes(saved, tmp_path):
    from_one, from_zero = Hypergraph([["1", "3"]]), Hypergraph([["0", "2"]])
    assert read_labels(saved("2\n\n1\n"), hg=from_one) == {"1": "2", "3": "1"}
    assert read_labels(saved("red\nblue\nred\n"), hg=from_one)["2"] == "blue"
    assert read_labels(saved("red\nblue\ngreen\n"), hg=from_one)["1"] == "red"
    assert read_labels(saved("label\n2\n2\n1\n"), hg=from_zero) == {"0": "2", "1": "2", "2": "1"}
    np.save(tmp_path / "y.npy", [1, np.nan, 0])
    assert read_labels(tmp_path / "y.npy", hg=from_zero) == {"0": "1", "2": "0"}
    np.save(tmp_path / "y.npy", [1, -1, 0])
    with pytest.raises(InputError, match="could be a class or mean unknown"):
        read_labels(tmp_path / "y.npy", hg=from_zero)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "-2", "1e3", "", "NA", "n/a"], [1.5, -2, 1000, None, None, None]),
        (["1,5", "1.234,5", "1.234", "\u22122"], [1.5, 1234.5, 1234, -2]),
        (["1,234.5", "1,234", "$2", "(3.5)", "50%", "1 000"], [1234.5, 1234, 2, -3.5, 0.5, 1000]),
        (["0.123", "1.234"], [0.123, 1.234]),
        (["01234", "99501"], ["01234", "99501"]),
        (["NA", "EU", "1"], ["NA", "EU", "1"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["13/02/2024", "01/02/2024"], [datetime(2024, 2, 13), datetime(2024, 2, 1)]),
        (["2/13/24", "1/2/24"], [datetime(2024, 2, 13), datetime(2024, 1, 2)]),
        (["2024-02-13 10:30", "NA"], [datetime(2024, 2, 13, 10, 30), None]),
        (["1.2.3", "10.0.1"], ["1.2.3", "10.0.1"]),
    ],
)
def test_a_column_is_read_as_what_it_spells(saved, cells, values):
    text = "id;x\n" + "".join(f"n{i};{cell}\n" for i, cell in enumerate(cells))
    assert read_features(saved(text))["x"].to_list() == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "2,500"], "--decimal"),
        (["01/02/2024"], "day or the month"),
        ([*"123456789", "about 3"], "'about 3' in row 11"),
        (["1.5", "2,5", "3.5"], "'2,5' in row 3"),
    ],
)
def test_a_column_that_could_be_misread_is_refused(saved, cells, message):
    text = "id;x\n" + "".join(f"n{i};{cell}\n" for i, cell in enumerate(cells))
    with pytest.raises(InputError, match=message):
        read_features(saved(text))


def test_choosing_columns(saved):
    path = saved("sku,Label,store,price,note\na,x,12,1,u\nb,y,14,2,v\n")
    table = read_features(path, ignore=["Note"], categories=["store"])
    assert table.to_dicts()[0] == {"node": "a", "store": "12", "price": 1}


def test_the_id_column_is_the_one_that_names_most_nodes(saved):
    path = saved("id,product_id,x\n1,7,5\n7,NA,6\n3,007,7\n")
    assert read_features(path, hg=HG)["node"].to_list() == ["7", "NA", "007"]


def test_features_with_no_header_or_with_row_numbers(saved):
    assert read_features(saved("a 1 2\nb 3 4\n")).rows() == [("a", 1, 2), ("b", 3, 4)]
    assert read_features(saved(",0,1\na,1,2\n")).rows() == [("a", 1, 2)]
    assert read_features(saved('"","node","x"\n"1","a",5\n')).rows() == [("a", 5)]


def test_repeated_rows(saved):
    assert read_features(saved("id,x\na,1\na,1\n")).height == 1
    with pytest.raises(InputError, match="'a' has different features in rows 2 and 4"):
        read_features(saved("id,x\na,1\nb,1\na,2\n"))


def test_a_closing_total_is_dropped_only_if_it_adds_up(saved):
    assert read_features(saved("id,x\nBP,1\nEni,2\nTotal,3\n")).height == 2
    assert read_features(saved("id,x\nBP,1\nEni,2\nTotal,7\n")).height == 3


def test_a_workbook_keeps_every_digit(workbook):
    row = [7, 0.123456789012345, True, datetime(2024, 2, 1, 8)]
    table = read_features(workbook(data=[["id", "x", "vip", "seen"], row]))
    assert table.rows() == [("7", *row[1:])]


def test_a_node_called_sum_is_kept_and_a_dropped_total_is_reported(saved):
    assert read_features(saved("node,count\nmin,1\nmax,2\nsum,3\n")).height == 3
    path = saved("node,count\nBP,1\nEni,2\nTotal,3\n")
    assert read_features(path, hg=Hypergraph([["BP", "Total"]])).height == 3
    with pytest.warns(DataWarning, match="as totals: row 4"):
        assert read_features(path, hg=Hypergraph([["BP", "Eni"]])).height == 2


def labelled(saved, labels):
    return saved("node,label\n" + "".join(f"n{i},{label}\n" for i, label in enumerate(labels)))


@pytest.mark.parametrize("gap", ["NA", "#N/A", "nan", "NULL", "?"])
def test_a_word_for_a_gap_is_asked_about(saved, gap):
    as_unknown, as_class = outcomes(read_labels, labelled(saved, ["EU", gap, "AS", gap]))
    assert as_unknown == {"n0": "EU", "n2": "AS"}
    assert as_class == as_unknown | {"n1": gap, "n3": gap}


def test_labels_that_are_nearly_alike_are_named(saved):
    path = labelled(
        saved, ["red", "Red", "red", "dark blue", "dark blue", "Dark  blue.", "1", "1.0"]
    )
    with pytest.raises(InputError, match=r"'red' and 'Red', 'dark blue' and 'Dark  blue\.'"):
        read_labels(path)
    merged, apart = (set(labels.values()) for labels in outcomes(read_labels, path))
    assert (merged, len(apart)) == ({"red", "dark blue", "1"}, 6)
    signs = ["A", "A+", "A-", "+", "-", "-", "1", "-1", "C#", "C", "none", "none"]
    assert list(read_labels(labelled(saved, signs)).values()) == signs


def test_labels_in_zarr_or_as_one_column(tmp_path):
    zarr, hg = pytest.importorskip("zarr"), Hypergraph([["0", "2"]])
    for name, data in (("flat.zarr", [4, 5, 4]), ("column.zarr", [[4], [5], [4]])):
        zarr.create_array(tmp_path / name, data=np.array(data))
        assert read_labels(tmp_path / name, hg=hg) == {"0": "4", "1": "5", "2": "4"}


def test_columns_by_position(saved):
    path = saved("u,1,a,red\nv,2,b,blue\n")
    assert read_labels(path, id_column=3, label_column=4) == {"a": "red", "b": "blue"}


def test_row_numbers_are_not_taken_for_ids_that_are_there_too(saved):
    hg = Hypergraph([["1", "2", "3"]])
    assert read_labels(saved(",code,label\n1,3,a\n2,1,b\n3,2,b\n"), hg=hg)["3"] == "a"
    assert read_labels(saved(",age,label\n1,3,a\n2,30,b\n3,3,b\n"), hg=hg)["3"] == "b"
