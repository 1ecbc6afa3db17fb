"""Growing and following trees, against scikit-learn, in the plain and the compiled form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import log_loss

from tfhnn._runtime import jit

GROWTH = Growth(rounds=60, rate=0.15, depth=5, share=0.7, leaf=10, penalty=1.0)


def problem(n_classes, n_rows=2000):
    X, y = make_classification(n_rows, 16, n_informative=6, n_classes=n_classes, random_state=0)
    return X.astype(np.float32), y


@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_as_good_as_scikit_learns_boosting(n_classes):
    X, y = problem(n_classes)
    ours = softmax(GROWTH.grow(Binned.of(X[::2]), y[::2], n_classes, 0).scores(X[1::2]), 1)
    theirs = HistGradientBoostingClassifier(max_iter=40).fit(X[::2], y[::2]).predict_proba(X[1::2])
    assert log_loss(y[1::2], ours) < 1.1 * log_loss(y[1::2], theirs)


def test_one_stump_is_a_newton_step_on_the_best_split(form):
    x, y = np.repeat(np.float32([1, 2, 7, 9]), 10), np.repeat([0, 0, 1, 1], 10)
    X = np.column_stack([np.ones(40), np.arange(40) % 2, x]).astype(np.float32)
    stump = Growth(rounds=1, rate=1, depth=1, share=1, leaf=1, penalty=1).grow(
        Binned.of(X), y, 2, 0
    )
    odds = np.diff(stump.scores(np.float32([[1, 0, 4.4], [1, 0, 4.6]]))).ravel()
    step = 20 * 0.5 / (20 * 0.25 + 1)
    assert odds == pytest.approx([-step, step])


@pytest.mark.parametrize("n_classes", [2, 9])
def test_both_forms_grow_the_same_trees(monkeypatch, n_classes):
    X, y = problem(n_classes, 400)
    scores = []
    for plain in (True, False):
        monkeypatch.setattr(jit, "spared", lambda work, plain=plain: plain)
        scores.append(replace(GROWTH, rounds=8).grow(Binned.of(X), y, n_classes, 0).scores(X))
    assert np.allclose(*scores)


def test_a_rare_value_at_either_end_keeps_its_cut():
    X = np.zeros((3000, 2), np.float32)
    X[:12, 0], X[12:24, 1] = -1, 1
    y = X.any(1).astype(int)
    assert (GROWTH.grow(Binned.of(X), y, 2, 0).scores(X).argmax(1) == y).all()


def test_an_exported_forest_predicts_like_scikit_learn(form):
    X, y = problem(3, 200)
    forest = RandomForestClassifier(5, random_state=0).fit(X, y)
    assert np.allclose(Forest.from_random_forest(forest).scores(X), forest.predict_proba(X))


def test_trees_that_point_outside_themselves_are_refused():
    X, y = problem(3, 200)
    forest = replace(GROWTH, rounds=1).grow(Binned.of(X), y, 3, 0)
    with pytest.raises(ValueError, match="inconsistent"):
        replace(forest, children=forest.children + 10**6)


def test_a_class_in_the_last_thousandth_of_a_column_is_found():
    X = np.random.default_rng(0).random((20_000, 2), np.float32)
    y = 1 * (X[:, 0] > 0.999)
    odds = np.diff(replace(GROWTH, leaf=5).grow(Binned.of(X), y, 2, 0).scores(X)).ravel()
    assert np.mean(odds[y == 1] > 0) > 0.8 and np.mean(odds[y == 0] > 0) < 0.001
