"""The conditional logit and the meta-learner, against scikit-learn and direct refits."""

from dataclasses import replace

import numpy as np
import pytest
from reference import folds_of
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from tfhnn.stacking.logit import ConditionalLogit
from tfhnn.stacking.meta_learner import DegreeGate, MetaLearner
from tfhnn.targets.families import Family


def problem(n_classes):
    X, y = make_classification(240, 8, n_informative=5, n_classes=n_classes, random_state=0)
    return X.astype(np.float32), y


def maximise(logit, size):
    return logit.maximise(np.zeros(size), np.zeros(size), np.ones(size))


def test_the_conditional_logit_is_logistic_regression_on_two_classes():
    X, y = problem(2)
    found = maximise(ConditionalLogit.of_choices(np.stack([0 * X, X], 1), y), 8)
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(X, y).coef_[0]
    assert np.allclose(found, expected, atol=0.01)


def test_biases_with_gates_are_multinomial_regression():
    X, y = problem(3)
    logit = replace(ConditionalLogit.of_choices(np.zeros((240, 3, 1), np.float32), y), gates=X)
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(X, y).coef_
    assert np.allclose(maximise(logit, 25)[1:].reshape(3, 8), expected, atol=0.01)


def test_the_gaussian_family_is_ridge_regression():
    X, y = problem(3)
    Y = y[:, None].astype(np.float32)
    logit = ConditionalLogit(X[:, None, :5], Y, X[:, 5:], np.zeros(1, np.float32), Family())
    assert np.allclose(maximise(logit, 8), Ridge(fit_intercept=False).fit(X, y).coef_, atol=0.01)


def test_an_alternative_that_is_not_offered_changes_nothing():
    X, y = problem(2)
    design = np.stack([0 * X, X, X**2], 1)
    three = ConditionalLogit.of_choices(design, y, np.tile([True, True, False], (240, 1)))
    two = ConditionalLogit.of_choices(design[:, :2], y)
    assert np.allclose(maximise(three, 8), maximise(two, 8), atol=1e-3)


def test_a_newton_step_that_overshoots_does_not_end_the_search():
    """From near 2.18, a full step lands on the other side of the optimum, at the same loss."""
    design = np.tile(np.float32([[0], [1]]), (100, 1, 1))
    logit = ConditionalLogit.of_choices(design, np.arange(100) % 2)
    assert abs(logit.maximise(np.array([2.177]), np.zeros(1), np.zeros(1))[0]) < 0.01


def test_a_rows_influence_is_what_leaving_it_out_undoes():
    X, y = problem(3)
    X, reference = X.astype(float), LogisticRegression(fit_intercept=False, tol=1e-10)
    whole = reference.fit(X, y).coef_.ravel()
    logit = replace(ConditionalLogit.of_choices(np.zeros((240, 3, 1), np.float32), y), gates=X)
    influence = logit.influence(np.r_[0, whole], np.ones(25))[:, 1:]
    for row in range(5):
        moved = whole - reference.fit(np.delete(X, row, 0), np.delete(y, row)).coef_.ravel()
        assert np.linalg.norm(influence[row] - moved) < 0.2 * np.linalg.norm(moved)


def evidence(count):
    """Folds, and scores of which "signal" is exactly the log of the likelihood."""
    rng, folds = np.random.default_rng(0), folds_of(np.arange(count) % 3)
    noise = rng.normal(size=(2, count, 3)).astype(np.float32)
    return folds, {"signal": folds.labels.encoded + noise[0], "noise": noise[1]}


def test_the_weights_find_the_true_odds():
    folds, base = evidence(3000)
    meta, held_out = MetaLearner.fit(base, {}, folds)
    assert meta.names == ("signal", "noise")
    assert np.allclose(meta.weights[:, 0], [1, 0], atol=0.08)
    assert np.allclose(held_out, softmax(meta.predict(base.items()), 1), atol=0.01)


def test_a_weight_can_be_kept_from_going_negative():
    folds, base = evidence(600)
    base["noise"] -= folds.labels.encoded
    free, kept = (MetaLearner.fit(base, {}, folds, non_negative=flag)[0] for flag in (False, True))
    assert free.weights[1, 0] < -0.5
    assert abs(kept.weights[1, 0]) < 1e-6 and kept.weights[0, 0] > 0.5


def test_held_out_predictions_are_not_flattered_by_their_own_labels():
    rng, folds = np.random.default_rng(0), folds_of(np.arange(300) % 3)
    base = {f"noise {i}": rng.normal(size=(300, 3)).astype(np.float32) for i in range(30)}
    meta, held_out = MetaLearner.fit(base, {}, folds)
    fitted = softmax(meta.predict(base.items()), 1)
    assert log_loss(folds.labels.y, fitted) < np.log(3) < log_loss(folds.labels.y, held_out)


def test_predictions_follow_the_formula_and_go_by_name():
    rng = np.random.default_rng(0)
    weights, bias, offset, gates = (rng.normal(size=size) for size in ((2, 2), (2, 3), 3, (5, 2)))
    meta, (a, b) = MetaLearner(("a", "b"), weights, bias, offset), rng.normal(size=(2, 5, 3))
    expected = offset + gates @ bias + np.einsum("ng,bg,bno->no", gates, weights, [a, b])
    assert np.allclose(meta.predict([("b", b), ("newer", a), ("a", a)], gates), expected)
    with pytest.raises(LookupError, match="'b'"):
        meta.predict([("a", a)], gates)


def test_the_gate_stays_within_the_degrees_that_had_labels():
    gates = DegreeGate.fit(np.array([2.0, 5, 9]))(np.array([0.0, 2, 5, 9, 1e6]))
    assert (gates[:, 0] == 1).all()
    assert gates[0, 1] == gates[1, 1] < gates[2, 1] < gates[3, 1] == gates[4, 1]
