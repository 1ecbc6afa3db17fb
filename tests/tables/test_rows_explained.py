"""Explaining and auditing a table's rows, and their order."""

import numpy as np
import polars as pl
import pytest

from tfhnn import DataWarning, InputError, TableClassifier, TableRegressor, load
from tfhnn.cli import main

N, RNG = 1500, np.random.default_rng(0)
SHOPS, CAST = RNG.integers(10, size=N), RNG.integers(30, size=(N, 3))
ROWS = pl.DataFrame({"shop": [f"s{i}" for i in SHOPS], "size": RNG.normal(size=N)})
ROWS = ROWS.with_columns(
    cast=pl.Series(["|".join(f"a{i}" for i in row) for row in CAST]), idle=RNG.normal(size=N)
)
Y = 10 * ROWS["size"].to_numpy() + 5 * SHOPS + 30 * (CAST == 0).any(1) + RNG.normal(size=N)
GROUPS = ["shop", "cast"]


@pytest.fixture(scope="module")
def model():
    return TableRegressor(GROUPS).fit(ROWS, Y)


def test_a_row_is_explained_by_column_kind_and_id(model):
    new = pl.DataFrame({"idle": 1.0, "shop": "s9", "size": -1.5, "cast": "a4|a0|a7"})
    why = model.explain(new, k=None)
    assert why.prediction == pytest.approx(model.predict(new)[0], abs=1e-3)
    parts = {(kind, name, value): part for kind, name, part, value in why.effects.iter_rows()}
    assert parts["feature", "size", "-1.5"] == pytest.approx(-15, abs=5)
    assert parts["kind", "shop", "s9"] == pytest.approx(22, abs=7)
    assert max((key for key in parts if key[0] == "group"), key=parts.get)[2] == "a0"
    whole = sum(part for key, part in parts.items() if key[0] != "group")
    assert whole == pytest.approx(why.prediction - why.baseline, abs=1e-3)
    with pytest.raises(InputError, match="no row 1"):
        model.explain(new, 1)


def test_changed_labels_come_first(tmp_path):
    y = (SHOPS > 4) ^ (wrong := np.arange(N) % 50 == 0)
    model = TableClassifier(GROUPS).fit(ROWS, y)
    issues = model.label_issues()
    assert issues.height == N and wrong[issues["node"][:30]].all()
    model.save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.label_issues(ROWS, y).equals(issues)
    with pytest.warns(DataWarning, match="only those are checked"):
        assert wrong[model.label_issues()["node"][:8]].all()


@pytest.mark.parametrize("time", [None, "day"])
def test_the_order_of_rows_and_columns_changes_nothing(time):
    rows, order = ROWS.with_columns(day=np.arange(N) // 15), RNG.permutation(N)
    shops = pl.DataFrame({"shop": ROWS["shop"][:300], "day": range(300), "staff": Y[:300] // 9})
    first = TableRegressor(GROUPS, time=time).fit(rows, Y, {"shops": shops})
    shuffled = rows[order].select(rows.columns[::-1])
    second = TableRegressor(GROUPS, time=time).fit(shuffled, Y[order], {"shops": shops[::-1]})
    assert np.array_equal(first.predict(rows), second.predict(rows))


@pytest.mark.parametrize("leak", ["code", "row number"])
def test_a_column_that_restates_the_label_is_left_out(leak):
    y = np.where(np.median(Y) < Y, "high", "low")
    column = {"code": 3 * (y == "low"), "row number": y.argsort().argsort()}[leak]
    with pytest.warns(DataWarning, match="'extra' only restates"):
        model = TableClassifier(GROUPS).fit(ROWS.with_columns(extra=column), y)
    assert np.array_equal(model.predict(ROWS), TableClassifier(GROUPS).fit(ROWS, y).predict(ROWS))


def test_predictions_stand_beside_the_rows(model):
    frame = model.predict_frame(ROWS[:5])
    assert frame.columns == [*ROWS.columns, "prediction", "low", "high"]
    assert np.array_equal(frame["prediction"], model.predict(ROWS[:5]))


def test_the_commands_name_rows_as_the_file_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales = pl.Series(np.where(np.arange(N) < 20, np.nan, Y + 300 * (np.arange(N) == 40)))
    named = ROWS.with_columns(sales=sales.fill_nan(None), ref=pl.format("r{}", pl.int_range(N)))
    named.write_csv("t.csv")
    data = "t.csv --label-column sales --group-by shop --group-by cast --id-column ref"

    def run(line):
        assert main([*line.split(), "-o", "out.csv"]) == 0
        return pl.read_csv("out.csv")

    assert run(f"audit {data} --numbers -k 1").select("row", "ref").row(0) == (42, "r40")
    run(f"regress {data} --save m --report r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert f"<td>r{Y[:20].argmax()}</td>" in page and "Groups that mattered" in page
    assert run("explain m 5 t.csv").equals(run("explain m r3 t.csv --id-column ref"))
    assert main(["explain", "m", "0", "t.csv"]) == main(["audit", "m"]) == 1


@pytest.mark.parametrize("shop", ["new", None])
def test_an_unknown_id_stays_within_the_known_ones(model, shop):
    shops = [shop, *(f"s{i}" for i in range(10))]
    found = model.predict(pl.DataFrame({"idle": 0.0, "shop": shops, "size": 0.0, "cast": "a4|a1"}))
    assert found[1:].min() < found[0] < found[1:].max()


def test_features_only_knows_no_id():
    summary = TableRegressor(GROUPS).fit(ROWS, 1.0 * SHOPS).summary_
    assert summary.r2 > 0.95 and summary.features_only < 0.05


def test_features_that_are_never_wrong_are_suspect(model):
    rows = ROWS.with_columns(refund=np.where(Y > 30, Y, 0))
    assert "almost never wrong" in str(TableClassifier(GROUPS).fit(rows, Y > 30).summary_)
    assert "almost never wrong" not in str(model.summary_)
