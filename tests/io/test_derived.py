import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from tfhnn import InputError, NodeClassifier, TFHNNClassifier, load
from tfhnn.io import from_neighbours, from_shared_values


def test_shared_values():
    columns = {"town": ["u", None, "u"], "floor": [1, 1, 2], "tags": [["x"], ["x", "y"], []]}
    hg = from_shared_values(pd.DataFrame(columns, index=list("abc")), list(columns))
    assert dict(zip(hg.hyperedge_ids, hg.hyperedges, strict=True)) == {
        "town=u": ("a", "c"),
        "floor=1": ("a", "b"),
        "floor=2": ("c",),
        "tags=x": ("a", "b"),
        "tags=y": ("b",),
    }
    with pytest.raises(InputError, match="no column is named 'street'"):
        from_shared_values(pl.DataFrame(columns), "street")


def test_neighbours_match_brute_force():
    X = np.random.default_rng(0).normal(size=(30, 3)) * [1, 1000, 0.01]

    def nearest(points):
        return [tuple(sorted(row[:4])) for row in cdist(points, points).argsort().tolist()]

    for given in (X, pl.DataFrame(X), pd.DataFrame(X)):
        assert from_neighbours(given, 3).hyperedges == nearest(X / X.std(axis=0))
    assert from_neighbours(X, 3, standardise=False).hyperedges == nearest(X)
    assert from_neighbours(sp.csr_array(X), 3).hyperedges == nearest(X)
    with pytest.raises(InputError, match="less than the number of rows"):
        from_neighbours(X, 30)


def test_neighbours_in_a_wide_table():
    rows = np.arange(600)
    table = pl.DataFrame({"kind": [f"k{i // 2}" for i in rows], "x": rows // 2 * 1.0})
    assert from_neighbours(table, 1).hyperedges[:3] == [(0, 1), (0, 1), (2, 3)]


def week(seed, n=300):
    rng = np.random.default_rng(seed)
    device = rng.integers(40, size=n)
    columns = {"device": device, "country": rng.random(n) < 0.9, "x": rng.normal(size=n)}
    return pd.DataFrame(columns), (device % 2).tolist()


@pytest.mark.parametrize(
    "build",
    [
        lambda rows: from_shared_values(rows, ["device", "country"]),
        lambda rows: from_shared_values(pl.DataFrame(rows), "device"),
        lambda rows: from_neighbours(rows[["device", "x"]].to_numpy(), 5),
    ],
)
def test_new_rows_never_get_the_labels_of_old_rows_with_their_numbers(build, tmp_path):
    (old, y), (new, later) = week(0), week(1)
    NodeClassifier().fit(build(old), None, y).save(tmp_path / "m")
    model = load(tmp_path / "m")
    with pytest.raises(InputError, match="row numbers"):
        model.predict(build(new))
    assert model.predict(build(old)).tolist() == y
    both = build(pd.concat([old, new], ignore_index=True))
    assert model.predict(both)[:300].tolist() == y
    if isinstance(both.hyperedge_ids[0], str):
        assert np.mean(model.predict(both)[300:] == later) > 0.95


def test_the_papers_model_does_not_mistake_rows_either():
    pytest.importorskip("torch")
    (old, y), (new, _) = week(0), week(1)
    model = TFHNNClassifier(hidden=16, max_epochs=20).fit(
        from_shared_values(old, "device"), None, y
    )
    assert (model.predict(from_shared_values(old, "device")) == model.predict()).all()
    with pytest.raises(InputError, match="row numbers"):
        model.predict(from_shared_values(new, "device"))
