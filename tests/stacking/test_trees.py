"""Boosted trees, and scikit-learn's trees as LightGBM's text, against scikit-learn."""

import numpy as np
import pytest
from reference import folds_of
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor

from tfhnn.graphs import forest
from tfhnn.persistence.tree_text import Tree, lightgbm_text
from tfhnn.stacking.boosting import Boosting
from tfhnn.stacking.learner import Skipped
from tfhnn.stacking.trees import Trees
from tfhnn.targets.families import Multinomial


def problem(n_classes, n_rows=2000):
    X, y = make_classification(n_rows, 16, n_informative=6, n_classes=n_classes, random_state=0)
    return X.astype(np.float32), y


def boosted(X, y, asked):
    """The final learner's probabilities for the rows `asked`."""
    folds = folds_of(y)
    learner = Boosting.fit(X[folds.labels.rows], folds, None, np.random.default_rng(0))[-1]
    return softmax(learner.predict(asked) + folds.labels.target.offset, 1)


def grown(X, y, asked):
    """The same from `Trees` alone, with plain settings."""
    n_classes = int(y.max()) + 1
    settings = {"num_iterations": 60, "learning_rate": 0.15, "max_depth": 5, "lambda_l2": 1}
    settings |= {"feature_fraction": 0.7, "min_data_in_leaf": 10}
    scores = Trees.boost(X, y, settings | Multinomial().objective(n_classes)).predict(asked)
    return softmax(np.c_[0 * scores, scores] if n_classes == 2 else scores, 1)


def rescaled_loss(y, proba):
    """The loss at the best weight, which the meta-learner would find."""
    return min(log_loss(y, softmax(w * np.log(proba), 1)) for w in np.linspace(0.3, 1.2, 10))


@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_as_good_as_scikit_learns_boosting(n_classes):
    X, y = problem(n_classes)
    arguments, truth = (X[::2], y[::2], X[1::2]), y[1::2]
    theirs = HistGradientBoostingClassifier(max_iter=40).fit(X[::2], y[::2]).predict_proba(X[1::2])
    assert log_loss(truth, grown(*arguments)) < 1.1 * log_loss(truth, theirs)
    assert rescaled_loss(truth, boosted(*arguments)) < 1.1 * rescaled_loss(truth, theirs)


def test_one_stump_is_a_newton_step_on_the_best_split():
    x, y = np.repeat(np.float32([1, 2, 7, 9]), 10), np.repeat([0, 0, 1, 1], 10)
    X = np.column_stack([np.ones(40), np.arange(40) % 2, x]).astype(np.float32)
    settings = {"objective": "binary", "num_iterations": 1, "learning_rate": 1, "num_leaves": 2}
    stump = Trees.boost(X, y, settings | {"min_data_in_leaf": 1, "lambda_l2": 1})
    step = 20 * 0.5 / (20 * 0.25 + 1)
    assert stump.predict(np.float32([[1, 0, 4.4], [1, 0, 4.6]]))[:, 0] == pytest.approx(
        [-step, step]
    )
    assert (stump.gains > 0).tolist() == [False, False, True]


@pytest.mark.parametrize("counts", [(180, 20), (150, 30, 20)])
def test_with_nothing_to_split_on_the_trees_give_the_prior(counts):
    X, y = np.ones((200, 2), np.float32), np.repeat(range(len(counts)), counts)
    assert np.allclose(boosted(X, y, X), np.divide(counts, 200), atol=0.01)


def test_a_rare_value_at_either_end_keeps_its_cut():
    X = np.zeros((3000, 2), np.float32)
    X[:12, 0], X[12:24, 1] = -1, 1
    y = X.any(1).astype(int)
    assert (grown(X, y, X).argmax(1) == y).all()


def test_a_class_in_the_last_thousandth_of_a_column_is_found():
    X = np.random.default_rng(0).random((20_000, 2), np.float32)
    y = 1 * (X[:, 0] > 0.999)
    guess = boosted(X, y, X).argmax(1)
    assert np.mean(guess[y == 1]) > 0.8 and np.mean(guess[y == 0]) < 0.001


@pytest.mark.parametrize(
    ("count", "n_classes", "reason"),
    [(39, 2, "fewer than 40 labels"), (650, 65, "more than 64 classes"), (600, 3, "added nothing")],
)
def test_boosting_says_why_it_declines(count, n_classes, reason):
    rng, folds = np.random.default_rng(0), folds_of(np.arange(count) % n_classes)
    X, rival = rng.normal(size=(count, 4)).astype(np.float32), folds.labels.encoded
    with pytest.raises(Skipped, match=reason):
        Boosting.fit(X, folds, rival + rng.normal(size=rival.shape), rng)


def as_text(fitted):
    trees = [
        Tree(t.feature, t.threshold, t.children_left, t.children_right, t.value[..., 0])
        for t in (each.tree_ for each in fitted)
    ]
    return Trees(lightgbm_text(trees))


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_trees_as_text_add_up_their_leaves(n_outputs):
    """One tree is a single leaf, none reads the last column, and some rows lie on a threshold."""
    rng = np.random.default_rng(0)
    X, Y = 2.0 * rng.integers(-4, 5, (200, 4)) * [1, 1, 1, 0], rng.normal(size=(200, n_outputs))
    fitted = [
        DecisionTreeRegressor(min_samples_split=least, random_state=0).fit(X, Y)
        for least in (999, 200, 20, 2)
    ]
    asked = rng.integers(-9, 10, (500, 4)).astype(np.float32)
    for some in (fitted, fitted[:1]):
        expected = sum(tree.predict(asked) for tree in some).reshape(500, n_outputs)
        assert np.allclose(as_text(some).predict(asked), expected, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_forest_predicts_like_scikit_learns(monkeypatch, n_classes):
    X, y = problem(n_classes, 400)
    labels, theirs = folds_of(y[:200]).labels, RandomForestClassifier()
    monkeypatch.setattr(forest, "RandomForestClassifier", theirs.set_params)
    ours, out_of_bag = forest.RandomForest.fit(X[labels.rows], labels, np.random.default_rng(0))
    assert np.allclose(ours.trees.predict(X), theirs.predict_proba(X))
    pairs = (ours.predict(X), theirs.predict_proba(X)), (out_of_bag, theirs.oob_decision_function_)
    for scores, proba in pairs:
        assert np.allclose(scores, np.log(proba / labels.target.prior + 0.05), atol=1e-5)
