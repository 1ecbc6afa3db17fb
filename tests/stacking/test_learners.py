"""Each learner against scikit-learn, and each slot against the labels that it must not see."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import LogisticRegression

from tfhnn.model_selection.folds import Folds
from tfhnn.stacking import kernel_ridge as kernel
from tfhnn.stacking.boosting import Boosting
from tfhnn.stacking.centroids import Centroids
from tfhnn.stacking.kernel_ridge import KernelRidge


def problem(n_classes=3):
    X, y = make_classification(240, 8, n_informative=5, n_classes=n_classes, random_state=0)
    folds, order = Folds.deal(y, n_classes, np.random.default_rng(0))
    return X[order].astype(np.float32), folds


@pytest.mark.parametrize(("landmarks", "tolerance"), [(2000, 1e-3), (200, 0.3)])
def test_every_slot_of_the_kernel_is_a_refit(monkeypatch, landmarks, tolerance):
    monkeypatch.setattr(kernel, "LANDMARKS", landmarks)
    monkeypatch.setattr(kernel, "EXACT", 1)  # or 240 rows would get the exact kernel both times
    X, folds = problem()
    learner, _ = KernelRidge.fit(X, folds, angular=False)
    scores = learner.scores(X).reshape(len(X), -1, 3) / kernel.LOGITS
    for slot in (0, 4, folds.count):
        seen = folds.fold != slot
        refit = Reference(learner.penalty, kernel="rbf", gamma=learner.gamma)
        refit.fit(X[seen], folds.targets()[seen])
        assert np.abs(scores[:, slot] - refit.predict(X)).max() < tolerance


@pytest.mark.parametrize(
    "fit",
    [
        Centroids.fit,
        lambda X, folds: KernelRidge.fit(X, folds, angular=False),
        lambda X, folds: Boosting.fit(X, folds, np.zeros((240, 3)), np.random.default_rng(0)),
    ],
)
def test_a_slot_is_blind_to_its_fold(fit):
    X, folds = problem()
    part, changed = folds.parts[1], folds.y.copy()
    changed[part] = (changed[part] + 1) % 3
    before, after = fit(X, folds)[1], fit(X, replace(folds, y=changed))[1]
    assert np.allclose(before[part], after[part], atol=1e-3)
    assert not np.allclose(before, after, atol=1e-3)


def test_the_conditional_logit_is_logistic_regression_on_two_classes():
    X, folds = problem(2)
    choices = Choices(np.stack([0 * X, X], 1), np.empty((240, 0), np.float32), folds.y, 0.0)
    found = choices.maximise(np.zeros(8), np.zeros(8), np.ones(8))
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(X, folds.y).coef_[0]
    assert np.allclose(found, expected, atol=0.01)


def test_biases_with_gates_are_multinomial_regression():
    X, folds = problem()
    choices = Choices(np.zeros((240, 3, 1), np.float32), X, folds.y, 0.0)
    found = choices.maximise(np.zeros(25), np.zeros(25), np.ones(25))[1:].reshape(3, 8)
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(X, folds.y).coef_
    assert np.allclose(found, expected, atol=0.01)


def test_a_newton_step_that_overshoots_does_not_end_the_search():
    """From near 2.18, a full step lands on the other side of the optimum, at the same loss."""
    design = np.tile(np.float32([[0], [1]]), (100, 1, 1))
    choices = Choices(design, np.empty((100, 0), np.float32), np.arange(100) % 2, 0.0)
    found = choices.maximise(np.array([2.177]), np.zeros(1), np.zeros(1))
    assert abs(found[0]) < 0.01
