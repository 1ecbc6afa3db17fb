import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from shop import DAY, START, orders, payments

import tfhnn
from tfhnn.cli import main

ROWS, Y = orders()
PAID, OLD = payments(), (ROWS.date < START + 150 * DAY).to_numpy()
TABLE = ROWS.assign(fraud=np.where(OLD, np.array(["no", "yes"])[Y], None))
FIT = (
    "--label-column fraud --group-by customer --group-by device --time-column date --label-delay 7d"
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("orders.csv", index=False)
    PAID.to_csv("paid.csv", index=False)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr().err

    return run


def risk(path="out.csv"):
    return pd.read_csv(path)["probability of yes"].to_numpy()


def test_predictions_stand_beside_the_users_columns_and_are_the_librarys(run):
    told = run(f"classify orders.csv {FIT} --related paid.csv -o out.csv")
    assert "AUC" in told
    assert "the latest, from 2024-04" in told
    out, given = (pd.read_csv(path, dtype=str) for path in ("out.csv", "orders.csv"))
    assert [*out] == [*given, "prediction", "probability", "probability of yes"]
    assert out[[*given]].equals(given)
    assert (out.prediction == given.fraud)[OLD].all()
    model = tfhnn.TableClassifier(["customer", "device"], time="date", label_delay="7d")
    model.fit(ROWS[OLD], TABLE.fraud[OLD], {"paid": PAID})
    assert np.allclose(risk()[~OLD], model.predict_proba(ROWS[~OLD])[:, 1], atol=1e-5)


def test_a_database_and_a_european_export_give_the_same(run):
    run(f"classify orders.csv {FIT} --related paid.csv -o out.csv")
    with closing(sqlite3.connect("shop.db")) as database:
        TABLE.to_sql("orders", database, index=False)
        PAID.to_sql("paid", database, index=False)
    run(f"classify shop.db --sheet orders {FIT} --related shop.db -o db.csv")
    european = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "encoding": "utf-16"}
    TABLE.to_csv("eu.csv", **european)
    run(f"classify eu.csv {FIT} --related paid.csv -o eu-out.csv")
    assert np.array_equal(risk("db.csv"), risk())
    assert np.array_equal(risk("eu-out.csv"), risk())


def test_the_weekly_routine(run):
    run(f"classify orders.csv {FIT} --related paid.csv --save m --positive no -o out.csv")
    week = ~OLD & (ROWS.date < START + 170 * DAY)
    ROWS[week].assign(unused=["?!", *range(week.sum() - 1)]).to_csv("week.csv", index=False)
    PAID.to_csv("paid-week-2.csv", index=False)
    run("predict m week.csv --related paid-week-2.csv -o new.csv")
    first, new = (pd.read_csv(path)["probability of no"] for path in ("out.csv", "new.csv"))
    assert np.allclose(first[week], new, atol=2e-6)
    ROWS.assign(fraud=np.array(["no", "yes"])[Y])[week].to_csv("done.csv", index=False)
    grown = f"has {(OLD | week).sum():,} rows"
    assert grown in run("update m week.csv --no-labels")
    assert grown in run("update m done.csv")
    expected = tfhnn.load("m").predict_proba(ROWS)[:, 1]
    run("predict m orders.csv --positive yes -o out.csv")
    assert np.allclose(risk(), expected, atol=1e-5)


def test_with_no_options_it_names_the_groups_and_the_date(run):
    told = run("classify orders.csv --label-column fraud -o out.csv")
    assert "look like groups, and are used: --group-by customer" in told
    assert told.count("does not hold for future rows") == 1


def test_numbers(run):
    TABLE.assign(amount=TABLE.amount.where(OLD), low=1).to_csv("sums.csv", index=False)
    run(
        "regress sums.csv --label-column amount --group-by customer+device,device "
        "--save m -o out.csv"
    )
    out = pd.read_csv("out.csv")
    assert (out["tfhnn prediction"] == out.amount)[OLD].all()
    assert (out["tfhnn low"] < out["tfhnn high"])[~OLD].all()
    assert tfhnn.load("m").groups == [("customer", "device"), ("device",)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group-by customer", "--label-column"),
        ("--label-column fraud --group-by shop", "no column is named 'shop'"),
        (f"{FIT} --features paid.csv", "--features does not apply"),
        (f"{FIT} --member-column 2", "--member-column does not apply"),
        (f"{FIT} --positive maybe", "no class 'maybe'"),
        (f"{FIT} --related nowhere.csv", "cannot read nowhere.csv"),
        (f"{FIT} --related paid.csv -o paid.csv", "would be overwritten"),
    ],
)
def test_faults_are_named(run, options, message):
    assert message in run(f"classify orders.csv {options}", status=1)


def test_nodes_of_two_classes_get_the_rare_ones_probability(run):
    pd.DataFrame({"group": ROWS.customer, "node": ROWS.index}).to_csv("groups.csv", index=False)
    TABLE.fraud.rename_axis("node").to_csv("labels.csv")
    assert "AUC" in run("classify groups.csv --labels labels.csv -o out.csv")
    out = pd.read_csv("out.csv")
    assert np.allclose(np.where(out.label == "yes", risk(), 1 - risk()), out.probability, atol=1e-4)
