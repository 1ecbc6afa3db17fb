"""`NodeRegressor` and `tfhnn regress`."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone, is_regressor

import tfhnn
from tfhnn import Hypergraph, InputError, NodeClassifier, NodeRegressor
from tfhnn.cli import main
from tfhnn.datasets import make_communities
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import comember_operator

DATA, RNG = make_communities(2400, 2400, n_features=6, purity=0.85), np.random.default_rng(0)
HG, X = DATA.hypergraph, RNG.normal(size=(2400, 5))
Y = 100 + 10 * (DATA.labels + X[:, 0] + RNG.normal(0, 0.5, 2400))
TRAIN, TEST = np.arange(1000), np.arange(1000, 2400)


def fit(y=Y, features=X, hg=HG, **settings):
    return NodeRegressor(**settings).fit(hg, features, dict(enumerate(y[TRAIN].tolist())))


def covered(model, y, **options):
    low, high = model.predict_interval(**options)[TEST].T
    return (low <= y[TEST]) & (y[TEST] <= high)


@pytest.fixture(scope="module")
def model():
    return fit()


def test_it_uses_groups_and_features_and_knows_how_well(model):
    summary, explained = model.summary_, metrics.r2_score(Y[TEST], model.predict()[TEST])
    assert explained > 0.75 and summary.features_only < 0.5
    assert summary.score == pytest.approx(explained, abs=0.05)
    evidence = summary.truth, summary.predictions
    assert summary.r2 == pytest.approx(metrics.r2_score(*evidence)) == summary.score
    assert summary.mae == pytest.approx(metrics.mean_absolute_error(*evidence))
    assert summary.rmse == pytest.approx(metrics.root_mean_squared_error(*evidence))
    assert "for the median" in str(summary) and is_regressor(clone(model))


def test_known_numbers_keep_every_digit(model):
    assert np.array_equal(model.predict()[TRAIN], Y[TRAIN])
    assert np.array_equal(model.predict_interval(HG, X)[TRAIN], np.c_[Y, Y][TRAIN])


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover(model, coverage):
    assert covered(model, Y, coverage=coverage).mean() == pytest.approx(coverage, abs=0.04)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_intervals_widen_with_the_price(loss):
    prices = np.exp(Y / 20)
    model = fit(prices, loss=loss)
    inside, dear = covered(model, prices), model.predict()[TEST] > np.median(prices)
    assert 0.85 < inside[dear].mean() < 0.95 and 0.85 < inside[~dear].mean() < 0.96


def test_too_few_labels_promise_nothing():
    model = NodeRegressor().fit(HG, X, dict(enumerate(Y[:6])))
    assert np.array_equal(model.predict_interval()[6], [-np.inf, np.inf])


def test_the_median_resists_outliers_and_the_mean_follows_them():
    y = Y + 1000 * (np.random.default_rng(1).random(2400) < 0.1)
    mean, median = (fit(y, loss=loss).predict()[TEST] for loss in ("squared", "absolute"))
    assert np.abs(median - Y[TEST]).mean() < np.abs(mean - Y[TEST]).mean() / 10
    assert mean.mean() == pytest.approx(y[TRAIN].mean(), rel=0.05)


def test_one_wild_number_does_not_spoil_the_rest():
    model = fit(np.r_[1e6, Y[1:]])
    assert metrics.r2_score(Y[TEST], model.predict()[TEST]) > 0.7
    assert "one number is 100% of the variance" in str(model.summary_)


def test_nothing_is_negative_if_no_known_number_is():
    model = fit(np.maximum(Y - 120, 0))
    assert model.predict().min() == model.predict_interval().min() == 0


def test_units_do_not_matter(model):
    assert np.allclose((fit(1e9 + Y / 1000).predict() - 1e9) * 1000, model.predict(), atol=0.5)


@pytest.mark.parametrize("n_groups", [1, 8, 30, 300])
@pytest.mark.parametrize("features", [X, None], ids=["features", "none"])
def test_shuffled_numbers_score_at_chance(n_groups, features):
    """In large groups, a hidden fold leaves a trace in the mean of the rest."""
    hg = Hypergraph([range(first, 2400, n_groups) for first in range(n_groups)])
    y = np.random.default_rng(n_groups).permutation(Y)
    model = fit(y, features, hg)
    assert -0.06 < model.summary_.r2 < 0.02
    assert metrics.r2_score(y[TEST], model.predict()[TEST]) > -0.05


@pytest.mark.parametrize(("n_folds", "held_out"), [(2, 500), (2, 1000), (10, 1000)])
def test_trees_find_what_structure_and_comembers_do_together(n_folds, held_out, monkeypatch):
    monkeypatch.setattr(tfhnn.thresholds, "HELD_OUT_ROWS", held_out)
    monkeypatch.setattr(tfhnn.thresholds, "MAX_FOLDS", n_folds)
    hg = make_communities(2400, 2400, purity=0).hypergraph
    around = hop(comember_operator(hg), X)[:, 1]
    y = np.sign(hg.degrees - 3.5) * around
    model = fit(y, hg=hg)
    assert "context_extra_trees" in model.summary_.settings["learners"]
    assert metrics.r2_score(y[TEST], model.predict()[TEST]) > (0.6 if held_out > 500 else 0.3)
    assert np.allclose(model.predict(hg, X), model.predict())


def test_a_saved_model_predicts_new_nodes(tmp_path):
    old = Hypergraph.from_incidence(HG.incidence()[:2200])
    fit(features=X[:2200], hg=old).save(tmp_path / "m")
    loaded = tfhnn.load(tmp_path / "m")
    assert metrics.r2_score(Y[2200:], loaded.predict(HG, X)[2200:]) > 0.7
    assert np.allclose(loaded.predict_interval(old, X[:2200]), loaded.predict_interval())


def test_features_on_disk(model, tmp_path, monkeypatch):
    np.save(tmp_path / "X.npy", X)
    monkeypatch.setattr(tfhnn.thresholds, "IN_MEMORY_CELLS", 0)
    found = fit(features=np.load(tmp_path / "X.npy", mmap_mode="r")).predict()
    assert metrics.r2_score(model.predict(), found) > 0.99


def test_a_column_that_repeats_the_numbers_is_no_feature():
    table = pl.DataFrame({"node": range(2400), "cost": Y, "x": X[:, 0]})
    with pytest.warns(tfhnn.DataWarning, match="'cost' holds the labels"):
        assert fit(features=table).encoder_.names == ("x",)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["red", "blue", None], "For classes, use NodeClassifier"),
        (["1.200", "950", None], "numbers=True"),
        ([[1, 2], [3], None], "are numbers"),
        ([1, np.inf, None], "finite"),
        ([3, 3, None], "only 3"),
        ([None] * 3, "found none"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(InputError, match=message):
        NodeRegressor().fit(Hypergraph([[0, 1, 2]]), None, labels)


@pytest.mark.parametrize("labels", [[-1, 2, np.nan], ["-1", "2.0", None], np.c_[[-1, 2, np.nan]]])
def test_forms_of_numbers(labels):
    model = NodeRegressor().fit(Hypergraph([[0, 1, 2]]), None, labels)
    assert model.predict()[:2].tolist() == [-1, 2]


@pytest.mark.parametrize(
    "y",
    [Y[:8], Y, (Y / 10).round(1), np.maximum(Y - 75, 0).astype(int), 18 + np.arange(900) % 60],
    ids=["few", "distinct", "recurring", "minutes", "ages"],
)
def test_the_classifier_names_the_regressor(y):
    with pytest.raises(InputError, match="NodeRegressor or `tfhnn regress`"):
        NodeClassifier().fit(HG, X, dict(enumerate(y)))


def test_the_commands_give_the_librarys_numbers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hg, prices = HG.with_nodes([2400]), (Y * 20).round(2)
    tfhnn.write_hypergraph(hg, "g.csv")
    cells = [f"{price:,.2f} €".translate({44: 46, 46: 44}) for price in prices[TRAIN]]
    pl.DataFrame({"node": TRAIN, "price": cells}).write_csv("y.csv", separator=";")
    assert main(["regress", "g.csv", "--labels", "y.csv", "--save", "m", "-o", "a.csv"]) == 0
    assert "90% interval" in capsys.readouterr().err
    found, model = pl.read_csv("a.csv"), fit(prices, None, hg)
    expected = np.c_[model.predict(), model.predict_interval()]
    assert found.columns == ["node", "prediction", "low", "high"]
    assert np.allclose(
        found[:, 1:].to_numpy()[~model.uninformed_], expected[~model.uninformed_], 1e-3
    )
    assert found.row(-1) == (2400, None, None, None)
    assert main(["predict", "m", "g.csv", "-o", "b.csv"]) == 0
    assert np.allclose(pl.read_csv("b.csv"), found, atol=0.2, equal_nan=True)
    assert main(["info", "m"]) == 0 and "R2" in capsys.readouterr().out
