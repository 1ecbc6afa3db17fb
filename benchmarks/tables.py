"""The table estimators, on the sets of published_tables.py and on generated orders.

python benchmarks/tables.py accuracy [SET ...] [--seeds 10]
python benchmarks/tables.py catboost [SET ...]    # needs catboost and pandas
python benchmarks/tables.py growth
"""

import argparse
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import apart, command, header, row, timed
from published_tables import TABLES
from sklearn import metrics

from tfhnn import DataWarning, TableClassifier, TableRegressor

METRICS = {"amazon-access": "log loss", "netflix-rating": "accuracy", "f1-position": "MAE"}
IDS = {"customer": 10, "device": 20, "product": 200, "shop": 2000, "town": 20_000}  # rows for each


def scored(name, y, predicted):
    """`predicted` is numbers, or probabilities of the classes in order."""
    match METRICS.get(name):
        case "MAE":
            return metrics.mean_absolute_error(y, predicted)
        case "log loss":
            return metrics.log_loss(y, predicted)
        case "accuracy":
            return 100 * np.mean(np.unique(y)[predicted.argmax(1)] == y)
    return 100 * metrics.roc_auc_score(y, predicted[:, 1])


def ours(name, task, seed=0):
    """The test score, and the summary's estimate of it."""
    if numeric := METRICS.get(name) == "MAE":
        model = TableRegressor(**task.options, loss="absolute", random_state=seed)
    else:
        model = TableClassifier(**task.options, random_state=seed)
    model.fit(task.rows.filter(~task.later), task.y[~task.later], task.related)
    predicted = (model.predict if numeric else model.predict_proba)(task.rows.filter(task.later))
    held = model.summary_
    return scored(name, task.y[task.later], predicted), scored(name, held.truth, held.predictions)


def theirs(name, task):
    """CatBoost's defaults on the main table, with ids and text as categories."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    ids = [c.name for c in task.rows if c.dtype == pl.String or c.name in task.options["groups"]]
    X = task.rows.drop(task.options.get("time", []))
    X = X.with_columns(pl.col(ids).cast(pl.String).fill_null("")).to_pandas()
    settings = {"cat_features": ids, "verbose": 0, "allow_writing_files": False}
    if numeric := METRICS.get(name) == "MAE":
        model = CatBoostRegressor(loss_function="MAE", **settings)
    else:
        model = CatBoostClassifier(**settings)
    model.fit(X[~task.later], task.y[~task.later])
    predicted = (model.predict if numeric else model.predict_proba)(X[task.later])
    return scored(name, task.y[task.later], predicted)


def accuracy(args):
    header("Set", "Metric", "Mean", "Deviation", "Seed 0", "Its own estimate")
    for name in args.sets or TABLES:
        task = TABLES[name]()
        tests, estimates = np.transpose([ours(name, task, seed) for seed in range(args.seeds)])
        row(name, METRICS.get(name, "AUC"), tests.mean(), tests.std(), tests[0], estimates.mean())


def catboost(args):
    """Each fits and predicts. Ours has run once before, to load its kernels."""
    header("Set", "Score", "Seconds", "CatBoost's score", "Its seconds", "Ratio")
    for name in args.sets or TABLES:
        ours(name, task := TABLES[name]())
        ((score, _), seconds), (other, slower) = timed(ours, name, task), timed(theirs, name, task)
        row(name, score, seconds, other, slower, slower / seconds)


def orders(n_rows):
    """Two years of orders in no order, with ids of skewed popularity, two of them as text."""
    rng, score, columns = np.random.default_rng(0), -2.0, {}
    for name, each in IDS.items():
        count = n_rows // each + 30
        columns[name] = (count * rng.random(n_rows) ** 2).astype(int)
        score += rng.normal(0, 0.6, count)[columns[name]]
    times = np.datetime64("2024", "ms") + 1000 * rng.integers(730 * 86_400, size=n_rows)
    rows = pl.DataFrame(columns | {"amount": rng.lognormal(size=n_rows).round(2), "date": times})
    rows = rows.with_columns(("id" + pl.col(name).cast(str)).alias(name) for name in [*IDS][:2])
    return rows, rng.logistic(size=n_rows) < score


def in_the_library(n_rows):
    rows, y = orders(n_rows)
    model = TableClassifier([*IDS], time="date", label_delay="7d")
    model.fit(rows[:1000], y[:1000])  # loads the kernels
    fit, new = timed(model.fit, rows, y)[1], rows[:1000].with_columns(date=pl.datetime(2026, 1, 5))
    return fit, timed(model.predict_proba, new)[1], timed(model.update, new, y[:1000])[1]


def write_orders(n_rows, path):
    rows, y = orders(n_rows)
    known = pl.col("date") < pl.datetime(2025, 12, 24)
    rows.with_columns(bad=pl.when(known).then(pl.Series(y))).write_csv(path)


def growth(_):
    header("Rows", "Fit, s", "Score 1,000", "Update", "Peak GB", "From CSV to CSV, s", "Peak GB")
    for n_rows in (10**4, 10**5, 10**6, 10**7):
        seconds, peak = apart(in_the_library, n_rows)
        with TemporaryDirectory() as folder:
            apart(write_orders, n_rows, Path(folder, "in.csv"))
            options = f"--label-column bad --group-by {','.join(IDS)} --time-column date"
            line = f"-m tfhnn classify in.csv {options} --label-delay 7d -o out.csv"
            row(f"{n_rows:,}", *seconds, peak, *command([sys.executable, *line.split()], folder))


if __name__ == "__main__":
    choices = {"accuracy": accuracy, "catboost": catboost, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    choices[arguments.measure](arguments)
