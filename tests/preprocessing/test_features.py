import dataclasses
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from tfhnn import DataWarning, Hypergraph, InputError
from tfhnn.persistence.state import TAGS
from tfhnn.preprocessing.encoder import FeatureEncoder, feature_matrix, join_features
from tfhnn.preprocessing.labels import Known

HG = Hypergraph([["a", "b", "c"]])
COLUMNS = {"node": ["c", "a", "b"], "age": [30, None, 10], "town": ["New York", "NA", None]}


def test_arrays_pass_through(tmp_path):
    X = np.arange(6, dtype=np.int8).reshape(3, 2)
    np.save(tmp_path / "x.npy", X)
    for given in (X, np.load(tmp_path / "x.npy", mmap_mode="r")):
        assert feature_matrix(HG, given) is given
    assert feature_matrix(HG, None) is None
    assert feature_matrix(HG, [1.0, 2.0, 3.0]).shape == (3, 1)
    assert type(feature_matrix(HG, sp.coo_matrix(X))) is sp.csr_array
    assert type(feature_matrix(HG, sp.csr_matrix(X).todense())) is np.ndarray


def test_tensors_and_chunked_arrays():
    torch, da = pytest.importorskip("torch"), pytest.importorskip("dask.array")
    tensor = torch.ones(3, 2, dtype=torch.bfloat16, requires_grad=True)
    np.testing.assert_array_equal(feature_matrix(HG, tensor), np.ones((3, 2)))
    chunked = da.ones((3, 2))
    assert feature_matrix(HG, chunked) is chunked


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_is_joined_by_id(kind):
    encoder = FeatureEncoder.fit(HG, kind(COLUMNS))
    assert encoder.names == ("age", "age is empty", "town is empty", "town=NA", "town=New York")
    assert encoder.standardise == (0,)
    expected = [[20, 1, 0, 1, 0], [10, 0, 1, 0, 0], [30, 0, 0, 0, 1]]
    assert encoder.transform(HG, kind(COLUMNS)).tolist() == expected


def test_finding_a_tables_ids():
    assert feature_matrix(HG, pd.Series([3, 1, 2], index=list("cab"))).T.tolist() == [[1, 2, 3]]
    assert feature_matrix(HG, pl.DataFrame({"who": list("cab"), "x": [3, 1, 2]}))[0, 0] == 1
    unnamed = pd.DataFrame({"x": [1, 2, 5]})
    assert feature_matrix(Hypergraph([[0, 1, 2]]), unnamed).T.tolist() == [[1, 2, 5]]
    assert feature_matrix(Hypergraph([[0, 1, 2]]), unnamed[::-1]).T.tolist() == [[1, 2, 5]]
    for hg in (HG, Hypergraph([[1, 2, 3]])):  # pandas' default index would be off by one
        with pytest.raises(InputError, match="Name that column `node`"):
            feature_matrix(hg, unnamed)


def test_partial_matches_are_counted():
    table = pl.DataFrame({"node": ["a", "b", "z"], "x": [1.0, None, 9.0]})
    encoder = FeatureEncoder.fit(HG, table)
    with pytest.warns(DataWarning) as caught:
        X = encoder.transform(HG, table)
    assert [str(w.message)[:14] for w in caught] == ["1 of 3 feature", "1 of 3 nodes h"]
    assert X.tolist() == [[1, 0, 0], [1, 1, 0], [1, 0, 1]]
    assert encoder.described(HG, table).tolist() == [True, False, False]


def test_a_mapping_of_vectors():
    vectors = {"c": [1, 2], "a": np.array([3, 4])}
    with pytest.warns(DataWarning, match="'b'"):
        assert feature_matrix(HG, vectors).tolist() == [[3, 4], [0, 0], [1, 2]]
    assert FeatureEncoder.fit(HG, vectors).described(HG, vectors).tolist() == [True, False, True]


def test_text_gives_the_counts_that_scikit_learn_gives():
    rng = np.random.default_rng(0)
    texts = [", ".join(f"Wé{i}" for i in rng.integers(400, size=20)) for _ in range(300)]
    X = feature_matrix(Hypergraph([range(300)]), pl.DataFrame({"text": texts}))
    assert type(X) is sp.csr_array
    np.testing.assert_array_equal(X.toarray(), CountVectorizer().fit_transform(texts).toarray())


def test_vectors_records_dates_and_truth_values():
    row = {"v": [1.0, 2.0], "r": {"x": 3}, "d": date(1970, 1, 2), "t": True, "tags": ["u", "w"]}
    hg, table = Hypergraph([[0]]), pl.DataFrame([row])
    names = FeatureEncoder.fit(hg, table).names
    assert names == ("v[0]", "v[1]", "r.x", "d", "t", "tags:u", "tags:w")
    assert feature_matrix(hg, table).tolist() == [[1, 2, 3, 86400, 1, 1, 1]]


def test_close_timestamps_stay_apart_in_float32():
    table = pl.DataFrame({"node": list("abc"), "t": [1_700_000_001, 1_700_000_002, 1_700_000_004]})
    assert np.diff(feature_matrix(HG, table)[:, 0]).tolist() == [1, 2]


def test_the_encoding_is_fitted_once():
    encoder = FeatureEncoder.fit(HG, pl.DataFrame(COLUMNS))
    later = pl.DataFrame({"id": ["z"], "label": ["x"], "Town": ["Oslo"], "age": [None]})
    assert encoder.transform(Hypergraph([["z"]]), later).tolist() == [[20, 1, 0, 0, 0]]
    for X, message in (
        (None, "fitted with a table of features, but got no features"),
        (np.ones((3, 5)), "got an array"),
        (pl.DataFrame(COLUMNS).drop("age"), "'age', which this table lacks"),
        (pl.DataFrame(COLUMNS | {"age": ["1", "old", None]}), "found 'old'"),
    ):
        with pytest.raises(InputError, match=message):
            encoder.transform(HG, X)
    with pytest.raises(InputError, match="fitted with 2 features, but got 1"):
        FeatureEncoder.fit(HG, np.ones((3, 2))).transform(HG, np.ones(3))


def test_an_encoder_holds_only_plain_values():
    def plain(value):
        if type(value) in TAGS:
            return all(plain(getattr(value, field.name)) for field in dataclasses.fields(value))
        if type(value) in (tuple, dict):
            return all(map(plain, value.items() if type(value) is dict else value))
        return value is None or type(value) in (str, float, int, bool)

    assert plain(FeatureEncoder.fit(HG, pl.DataFrame(COLUMNS | {"bio": ["u v", "v w", "w x"]})))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((2, 2)), r"shape \(2, 2\), but there are 3 nodes"),
        (np.ones((3, 0)), "one or more columns"),
        (np.ones((3, 1, 1)), "matrix of numbers"),
        (np.array([[0, 0], [0, np.nan], [0, 0]]), "node 'b' has nan in column 1"),
        (sp.csr_array([[0, 0], [0, 0], [0, np.inf]]), "node 'c' has inf in column 1"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), "node 'b' has nan"),
        ([[1], [1, 2], [3]], "one length"),
        ("features.csv", "read_features"),
        (pl.DataFrame({"node": ["x"], "v": [1]}), "no id of the features"),
        (pl.DataFrame({"node": ["a", "a"], "v": [1, 2]}), "several rows for 'a'"),
        (pl.DataFrame({"node": ["a"], "v": [np.inf]}), "finite"),
        (pl.DataFrame({"node": ["a"]}), "nothing but ids"),
    ],
)
def test_faults(X, message):
    with pytest.raises(InputError, match=message):
        feature_matrix(HG, X)


def test_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas
from tfhnn import Hypergraph
from tfhnn.preprocessing.encoder import feature_matrix

table = pandas.DataFrame({"node": ["b", "a"], "town": ["Rome", "Oslo"]})
assert feature_matrix(Hypergraph([["a", "b"]]), table).tolist() == [[1, 0], [0, 1]]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_table_joined_once_serves_every_call():
    hg = Hypergraph([["a", "b", "c"]])
    table = pl.DataFrame({"node": ["c", "a"], "x": [3, 1], "label": ["red", "blue"]})
    with pytest.warns(DataWarning) as caught:
        joined = join_features(hg, table)
        encoder = FeatureEncoder.fit(hg, joined, Known(np.array([0, 2]), ["blue", "red"]))
        assert encoder.transform(hg, joined).tolist() == [[1, 0], [2, 1], [3, 0]]
    assert len(caught) == 2  # the node with no row, and the column of labels
    assert encoder.described(hg, joined).tolist() == [True, False, True]
    assert "label=red" in FeatureEncoder.fit(hg, joined).names
