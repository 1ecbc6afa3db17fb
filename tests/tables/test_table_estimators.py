import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from shop import orders, unscaled
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import tfhnn
from tfhnn import DataWarning, GroupFeatures, InputError, TableClassifier, TableRegressor

DATED, Y = orders()
ROWS = DATED.drop(columns="date")
GROUPS = ["customer", "device"]


@pytest.fixture(scope="module")
def model():
    return TableClassifier(GROUPS).fit(ROWS[:1000], Y[:1000])


@parametrize_with_checks([TableClassifier(), TableRegressor(), GroupFeatures()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_they_work_in_scikit_learns_tools():
    pipeline = make_pipeline(GroupFeatures(GROUPS), LogisticRegression())
    assert cross_val_score(pipeline, ROWS, Y, scoring="roc_auc", cv=3).min() > 0.85
    search = GridSearchCV(TableClassifier(), {"groups": [["device"], ["customer"]]}, cv=2)
    assert search.fit(ROWS.assign(customer=ROWS.customer.str[1:].astype(int)), Y).best_params_ == {
        "groups": ["customer"]
    }
    frame = GroupFeatures(GROUPS).set_output(transform="pandas").fit_transform(ROWS[5:], Y[5:])
    assert "mean of amount over device" in frame
    assert frame.index.equals(ROWS.index[5:])
    assert frame.mean().abs().max() < 0.2
    assert frame.std().between(0.1, 4).all()


@pytest.mark.parametrize("options", [{}, {"time": "date"}])
@pytest.mark.parametrize("learner", [LogisticRegression(), DecisionTreeClassifier(random_state=0)])
def test_shuffled_labels_score_at_chance_in_a_pipeline(learner, options):
    shuffled = (np.random.default_rng(seed).permutation(Y) for seed in range(4))
    pipeline = make_pipeline(GroupFeatures(GROUPS, **options), learner)
    scores = [cross_val_score(pipeline, DATED, y, scoring="roc_auc", cv=3) for y in shuffled]
    assert abs(np.mean(scores) - 0.5) < 0.03


@pytest.mark.parametrize("n_groups", [3, 30, 300])
def test_trees_find_no_label_in_the_training_features(n_groups):
    rng = np.random.default_rng(0)
    rows, y = pd.DataFrame({"shop": rng.integers(n_groups, size=3000)}), rng.normal(size=3000)
    X, trees = (
        GroupFeatures(["shop"]).fit_transform(rows, y),
        HistGradientBoostingRegressor(max_iter=30),
    )
    assert cross_val_score(trees, X, y, cv=3).mean() < 0.01
    assert abs(TableRegressor(["shop"]).fit(rows, y).summary_.r2) < 0.02


def test_an_answer_depends_on_no_other_new_row_and_not_on_the_index(model):
    together = model.predict_proba(ROWS[1000:].reset_index(drop=True))
    assert roc_auc_score(Y[1000:], together[:, 1]) > 0.85
    alone = [model.predict_proba(ROWS[i : i + 1])[0] for i in range(1000, 1010)]
    assert np.allclose(alone, together[:10], atol=1e-6)
    assert model.predict(ROWS[:0]).shape == (0,)


def test_every_form_of_the_same_table_gives_the_same_answers(model, tmp_path):
    expected = model.predict_proba(ROWS)
    forms = [pl.from_pandas(ROWS), ROWS.iloc[:, ::-1].assign(extra=1), ROWS.set_index("customer")]
    forms += [
        ROWS.astype({"device": kind, "customer": "category"}) for kind in (str, float, "Int32")
    ]
    for rows in forms:
        assert np.array_equal(model.predict_proba(rows), expected)
    refit = TableClassifier(GROUPS).fit(forms[0][:1000], pl.Series(Y[:1000]))
    refit.save(tmp_path / "m")
    for same in (refit, tfhnn.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(same.predict_proba(ROWS), expected)


NUMBERS = pl.Series("x", ROWS.device.to_numpy() - 100).scatter([3, 8], None)
TYPES = [
    pl.Int8,
    pl.UInt8,
    pl.UInt64,
    pl.Int128,
    pl.Float32,
    pl.Decimal(9, 2),
    pl.Boolean,
    pl.String,
]
TYPES += [pl.Date, pl.Datetime("ns", "CET"), pl.Duration("ms"), pl.Time, pl.List(pl.Int16)]


@pytest.mark.parametrize("role", ["feature", "group", "related"])
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_columns_of_any_type(dtype, role):
    column = NUMBERS.reshape((-1, 1)).cast(dtype) if dtype == pl.List else NUMBERS.cast(dtype)
    rows = pl.DataFrame({"customer": ROWS.customer.tolist(), "x": column})
    related = {"other": rows} if role == "related" else None
    model = GroupFeatures(["customer", *["x"] * (role == "group")])
    X = model.fit_transform(rows.drop("x") if related else rows, Y, related)
    assert np.isfinite(X).all()
    assert np.allclose(model.transform(rows[3:4]), model.transform(rows)[3], atol=1e-5)


def test_hashes_of_ids_never_change(model):
    """FNV-1a's published value for "a". Saved histories depend on it."""
    assert model.history_.schema.keys[0].read(pl.Series(["a"]))[0] == 0xAF63DC4C8601EC8C


@pytest.mark.parametrize("spell", [", ".join, "|".join, str, list, set, np.array])
def test_lists_are_split(spell):
    rng = np.random.default_rng(0)
    casts = [[f"Actor {i}" for i in rng.choice(40, rng.integers(1, 5), False)] for _ in range(300)]
    y = [int("Actor 3" in cast) for cast in casts]
    model = GroupFeatures(["cast"]).fit(pd.DataFrame({"cast": [*map(spell, casts)]}), y)
    heard = unscaled(
        model, pd.DataFrame({"cast": [spell(["Actor 3"]), None, spell(["Actor 3", "New"])]})
    )
    assert heard["number of rows over cast"][:2] == pytest.approx([np.log1p(sum(y)), 0])
    assert heard["number of ids in cast"].tolist() == [1, 0, 2]


def test_names_with_commas_are_not_split():
    rows = pd.DataFrame({"author": [f"Name{i % 30}, {'JKL'[i % 3]}." for i in range(310)]})
    assert unscaled(GroupFeatures(["author"]).fit(rows), rows)["number of ids in author"].max() == 1


def test_bars_split_even_where_each_item_keeps_its_place():
    rows = pd.DataFrame({"pair": ROWS.customer + "|d" + ROWS.device.astype(str)})
    model = TableClassifier(["pair"]).fit(rows, np.where(rows.index < 1400, Y.astype(str), ""))
    assert model.classes_.tolist() == ["0", "1"]
    assert (model.summary_.settings["groups"], model.summary_.auc > 0.8) == ("pair (split)", True)


def test_an_intersection_is_found_where_no_column_tells_alone():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(20, size=(5000, 4)), columns=[*"abcd"])
    y = (rng.random((20, 20)) < 0.5)[rows.b, rows.d]
    model = TableClassifier([*"abcd"]).fit(rows[:4000], y[:4000])
    assert model.history_.own.kinds[4] == ("b", "d")
    assert model.score(rows[4000:], y[4000:]) > 0.97
    assert len(GroupFeatures([*"abcd"]).fit(rows, rng.permutation(y)).history_.own.kinds) == 4


def test_groups_are_found_if_none_are_named():
    rows = ROWS.rename(columns={"device": "device_id"}).assign(
        age=ROWS.index % 60, price=ROWS.index % 90 * 500
    )
    assert TableClassifier().fit(rows, Y).summary_.settings["groups"] == "customer + device_id"


def test_two_classes_are_summarised_by_their_ranking(model):
    summary = model.summary_
    truth, risk = Y[summary.rows], summary.proba[:, 1]
    assert summary.auc == pytest.approx(roc_auc_score(truth, risk))
    assert summary.average_precision == pytest.approx(average_precision_score(truth, risk))
    assert summary.precision_at(0.1) == pytest.approx(
        truth[np.argsort(-risk)[:50]].mean(), abs=0.02
    )
    assert summary.features_only_auc < summary.auc
    assert summary.about(0).average_precision > summary.average_precision
    assert f"are 1, against {truth.mean():.1%} by chance" in str(summary)


def test_an_update_with_no_time_teaches_a_new_id(model):
    new = pd.DataFrame({"customer": "newcomer", "device": range(100, 112), "amount": 30})
    updated = pickle.loads(pickle.dumps(model)).update(new, [1] * 12)
    assert model.predict(new[:1]).tolist() == [0]
    assert updated.predict(new[:1]).tolist() == [1]


def test_rows_with_no_label_change_nothing_where_there_is_no_time(model):
    y = np.where(ROWS.index < 1000, Y, np.nan)
    heard = unscaled(TableClassifier(GROUPS).fit(ROWS, y), ROWS)
    for name in ("number of rows over customer", "mean of amount over device"):
        assert np.allclose(heard[name], unscaled(model, ROWS)[name], 1e-4)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_numbers_and_their_intervals(loss):
    rng = np.random.default_rng(0)
    y = (
        100
        + rng.normal(0, 20, 25)[ROWS.device - 100]
        + 5 * np.log(ROWS.amount)
        + rng.normal(0, 3, 1500)
    )
    model = TableRegressor(GROUPS, loss=loss).fit(ROWS[:1000], y[:1000])
    assert r2_score(y[1000:], model.predict(ROWS[1000:])) > 0.93
    low, high = model.predict_interval(ROWS[1000:]).T
    assert 0.86 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) < 0.98


def test_a_long_tail_is_followed_beyond_what_trees_reach():
    rng = np.random.default_rng(0)
    size, customer = rng.lognormal(0, 1.6, 1500), rng.integers(1500, size=30_000)
    lines = pd.DataFrame({"customer": customer, "value": size[customer] * rng.random(30_000)})
    y = lines.groupby("customer").value.sum() * rng.normal(1, 0.1, 1500)
    rows = pd.DataFrame({"customer": y.index})
    model = TableRegressor(["customer"]).fit(rows[:1000], y.to_numpy()[:1000], {"lines": lines})
    assert model.score(rows[1000:], y[1000:]) > 0.75


def test_many_classes_and_several_labels():
    rows, _ = orders(4000, customers=200)
    number = rows.pop("customer").str[1:].astype(int)
    rows = rows.drop(columns="date").assign(customer=number)
    many = TableClassifier(GROUPS).fit(rows[:3000], [f"k{i % 100}" for i in number[:3000]])
    assert many.score(rows[3000:], [f"k{i % 100}" for i in number[3000:]]) > 0.98
    sets = [["even"] * (i % 2 == 0) + ["third"] * (i % 3 == 0) for i in number]
    several = TableClassifier(GROUPS).fit(rows[:3000], sets[:3000])
    assert several.predict(rows[3000:]).tolist() == sets[3000:]


def test_numbers_with_units_are_numbers():
    minutes = np.random.default_rng(0).integers(20, 900, 400)
    rows = pd.DataFrame({"length": [f"{m} min" for m in minutes]})
    assert TableRegressor([]).fit(rows[:300], minutes[:300]).score(rows[300:], minutes[300:]) > 0.98


def test_a_copy_of_the_labels_is_left_out():
    with pytest.warns(DataWarning, match="'fraud' holds the labels"):
        model = TableClassifier(GROUPS).fit(ROWS.assign(fraud=Y), Y)
    assert model.predict(ROWS).shape == Y.shape
    with pytest.warns(DataWarning, match="'amount' holds the labels"):
        GroupFeatures(GROUPS).fit(ROWS, ROWS.amount > 20)
    following = ROWS.amount * np.random.default_rng(0).lognormal(0, 0.3, 1500)
    assert "amount" in GroupFeatures(GROUPS).fit(ROWS, following).get_feature_names_out()


@pytest.mark.parametrize(
    ("options", "rows", "y", "message"),
    [
        ({"groups": ["custmer"]}, ROWS, Y, "no column is named 'custmer'. Choose from 'customer'"),
        ({"time": "day"}, ROWS, Y, "no column is named 'day'"),
        ({"label_delay": "1d"}, ROWS, Y, "needs a time"),
        ({}, ROWS, Y[1:], "1,500 rows and 1,499 labels"),
        ({}, ROWS, "fraud", "not their name"),
        ({}, ROWS, pd.Series(Y)[::-1], "another order"),
        ({}, ROWS, ROWS.amount * 1.1, "TableRegressor"),
        ({}, "orders.csv", Y, "expected a table"),
        ({"groups": ["y"]}, ROWS.assign(y=Y), Y, "holds the labels"),
        ({"groups": ["device"]}, ROWS.assign(device=ROWS.device + 1e17), Y, "lost digits"),
    ],
)
@pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")
def test_faults_are_named(options, rows, y, message):
    with pytest.raises(InputError, match=message):
        TableClassifier(**options).fit(rows, y)


def test_new_rows_must_be_like_the_old(model):
    with pytest.raises(InputError, match="'device', which this table lacks"):
        model.predict(ROWS.drop(columns="device"))
    with pytest.raises(InputError, match="leading zeros"):
        model.predict(ROWS.assign(device="0" + ROWS.device.astype(str)))


def test_a_small_table_with_no_time_is_also_learnt_in_the_opposite_order(model):
    history, rows = model.history_, model.history_.own.rows
    heard = []
    for past, asking in (history, rows), (history.reversed(), rows.reversed()):
        query = past.own.asked(("customer",), asking)
        heard.append(query.hear(past.own.before(asking.times)).sums[:, 0, -1])
    others = rows.keys.select(pl.len().over("customer")).to_series() - 1
    np.testing.assert_array_equal(sum(heard), others)
    trees = model.stack_.models[-1].learners[-1]
    assert trees.twin.trees != trees.trees
