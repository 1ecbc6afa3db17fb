"""Public tables whose rows share ids, built from their publishers' files.

The retail lines are no single public file. They are read from
`$TFHNN_DATA/online-retail/online-retail.parquet`: the UCI Online Retail set, with its own columns.
"""

import os
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tfhnn.datasets.download import fetch


class TableTask(NamedTuple):
    """`later` marks the test rows, and `options` are the estimator's."""

    rows: pl.DataFrame
    y: np.ndarray
    later: np.ndarray
    options: dict[str, Any]
    related: dict[str, pl.DataFrame] | None = None


def amazon_access():
    """Whether a request is denied, on the test rows of CatBoost's benchmark."""
    rows = pl.read_csv(fetch("amazon-access/train.csv"))
    tested = np.zeros(rows.height, bool)
    tested[np.array(fetch("amazon-access/stratified_test_idx.txt").split(), int)] = True
    denied, rows = (rows["ACTION"] == 0).to_numpy(), rows.drop("ACTION")
    return TableTask(rows, denied, tested, {"groups": rows.columns})


def netflix_rating():
    titles = pl.read_csv(fetch("netflix/netflix_titles.csv")).drop_nulls("rating")
    titles = titles.filter(pl.len().over("rating") > 20)
    tested = np.random.default_rng(0).random(titles.height) < 0.25
    options = {"groups": ["cast", "director", "country", "listed_in"]}
    rows = titles.drop("show_id", "title", "rating")
    return TableTask(rows, titles["rating"].to_numpy(), tested, options)


def returns():
    """Whether a line is sent back within 14 days: four months, and a month from two weeks on."""
    path = Path(os.environ["TFHNN_DATA"], "online-retail/online-retail.parquet")
    lines = pl.read_parquet(path).drop_nulls("CustomerID").sort("InvoiceDate", maintain_order=True)
    credited, pair = pl.col("InvoiceNo").str.starts_with("C"), ["CustomerID", "StockCode"]
    sold = lines.filter(~credited).unique(
        ["InvoiceNo", "StockCode"], keep="first", maintain_order=True
    )
    sold, when = sold.with_row_index(), pl.col("InvoiceDate")
    sent_back = lines.filter(credited).join_asof(
        sold, on="InvoiceDate", by=pair, tolerance="14d", check_sortedness=False
    )
    sold = sold.with_columns(
        value=pl.col("Quantity") * pl.col("UnitPrice"),
        lines=pl.len().over("InvoiceNo"),
        hour=when.dt.hour(),
    ).filter(
        when.is_between(datetime(2011, 1, 1), datetime(2011, 5, 1))
        | when.is_between(datetime(2011, 5, 15), datetime(2011, 6, 15))
    )
    y = np.isin(sold["index"], sent_back["index"].drop_nulls())
    later = (sold["InvoiceDate"] > datetime(2011, 5, 2)).to_numpy()
    options = {
        "groups": [*pair, "InvoiceNo", "Country"],
        "time": "InvoiceDate",
        "label_delay": "14d",
    }
    return TableTask(sold.drop("index", "Description"), y, later, options)


def formula_1(days, outcome):
    """RelBench's tasks: a driver's `outcome` over the next `days`. Tested from 2010 on."""

    def table(name):
        return pl.read_csv(fetch(f"f1/{name}.csv"), null_values="\\N", infer_schema_length=None)

    start = pl.concat_str("date", pl.col("time").fill_null("00:00:00"), separator=" ")
    races = table("races").select("raceId", date=start.str.to_datetime())
    races = races.filter(pl.col("date").dt.year() < 2017)

    def dated(name, *columns):
        return table(name).join(races, "raceId", maintain_order="left").select(*columns, "date")

    both, standing = ("driverId", "constructorId"), ("points", "position", "wins")
    race = "grid", "position", "positionOrder", "points", "laps", "rank"
    results = dated("results", *both, *race, pl.format("code {}", "statusId").alias("status"))
    day_before = pl.col("date") - timedelta(1)
    related = {
        "results": results,
        "driver_standings": dated("driver_standings", "driverId", *standing),
        "constructor_results": dated("constructor_results", "constructorId", "points"),
        "constructor_standings": dated("constructor_standings", "constructorId", *standing),
        "qualifying": dated("qualifying", *both, "position").with_columns(day_before),
    }
    step, middle, cut = timedelta(days), datetime(2005, 1, 1), datetime(2010, 1, 1)
    steps = range(-((middle - races["date"].min()) // step), min(40, (cut - middle) // step))
    starts = [middle + i * step for i in steps] + [cut + i * step for i in range(40)]

    def outcomes(day):
        window = results.filter(pl.col("date").is_between(day, day + step, "right"))
        return window.group_by("driverId").agg(y=outcome).with_columns(date=day)

    born = table("drivers").select("driverId", pl.col("dob").str.to_datetime())
    rows = pl.concat(map(outcomes, starts)).join(born, "driverId").sort("date", "driverId")
    rows = rows.with_columns(age=(pl.col("date") - pl.col("dob")).dt.total_days() / 365.25)
    options = {"groups": [*both], "time": "date", "label_delay": f"{days}d"}
    later = (rows["date"] >= cut).to_numpy()
    return TableTask(rows.drop("y", "dob"), rows["y"].to_numpy(), later, options, related)


TABLES = {
    "amazon-access": amazon_access,
    "netflix-rating": netflix_rating,
    "returns": returns,
    "f1-dnf": lambda: formula_1(30, (pl.col("status") != "code 1").any()),
    "f1-position": lambda: formula_1(60, pl.col("positionOrder").mean()),
}
