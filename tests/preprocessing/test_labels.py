import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tfhnn import Hypergraph, InputError
from tfhnn.preprocessing.labels import join_labels

HG = Hypergraph([["a", "b", "c"]])
COLUMNS = {"node": ["c", "b", "a"], "label": [2, None, 1]}


@pytest.mark.parametrize(
    "labels",
    [
        {"c": np.int64(2), "a": 1, "b": None},
        {"c": 2, "a": 1, "b": pd.NA},
        pd.Series([2, None, 1], index=list("cba"), dtype="Int64"),
        pd.DataFrame(COLUMNS),
        pd.DataFrame({"who": ["c", "a"], "kind": pd.Categorical([2, 1])}),
        pd.DataFrame({"x": [0, 0], "class": [2, 1]}, index=["c", "a"]),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        [1, None, 2],
        np.array([1, np.nan, 2]),
        np.ma.array([1, 0, 2], mask=[0, 1, 0]),
        pl.Series([1, None, 2]),
    ],
)
def test_every_form_gives_the_same_labels(labels):
    rows, values = join_labels(HG, labels)
    assert (rows.tolist(), values) == ([0, 2], [1, 2])
    assert {type(value) for value in values} <= {int, float}


def test_minus_one_is_a_class_only_when_given_by_id():
    assert join_labels(HG, {"a": -1})[1] == [-1]
    with pytest.raises(InputError, match="could be a class or mean unknown"):
        join_labels(HG, np.array([0, -1, 1]))


def test_whole_numbers_find_nodes_that_were_read_as_text():
    assert join_labels(Hypergraph([["007", "7"]]), {7: "x"})[0].tolist() == [1]
    assert join_labels(Hypergraph([[5, 7]]), {"7": "x"})[0].tolist() == [1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"a": 1, "z": 2}, r"unknown node ids \(1\): 'z'.*with_nodes"),
        ([1, 2], "2 entries, but there are 3 nodes"),
        (pd.Series([1, 2, 3]), "only counts rows"),
        (pl.DataFrame({"node": ["a", "a"], "label": [1, 2]}), "1 in row 0 and 2 in row 1"),
        (pl.DataFrame({"node": ["a"], "u": [1], "v": [2]}), "Name it `label`"),
        (np.ones((3, 2, 2)), "no list of labels"),
        ({"a": ["x", None]}, "no list of labels"),
        ({"a": {"x": 1}}, "no label"),
        ("labels.csv", "read_labels"),
    ],
)
def test_faults(labels, message):
    with pytest.raises(InputError, match=message):
        join_labels(HG, labels)
