"""Each learner against a reference, and each fold against the labels that it must not see."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from reference import folds_of, relabelled
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.feature_selection import f_classif
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import normalize, scale

from tfhnn import thresholds
from tfhnn.stacking import kernel_ridge, logistic, ridge
from tfhnn.stacking.boosting import Boosting
from tfhnn.stacking.centroids import Centroids, PresenceCentroids
from tfhnn.stacking.kernel_ridge import KernelRidge
from tfhnn.stacking.learner import held_out_scores
from tfhnn.targets.families import Bernoulli, Family, Laplace, Multinomial

KINDS = [Centroids, PresenceCentroids, KernelRidge, Boosting]


def problem(n_classes=3):
    X, y = make_classification(240, 8, n_informative=5, n_classes=n_classes, random_state=0)
    folds = folds_of(y)
    return X[folds.labels.rows].astype(np.float32), folds


def fit(kind, X, folds):
    return kind.fit(X, folds, None, np.random.default_rng(0))


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "LANDMARKS", 200)
    monkeypatch.setattr(thresholds, "EXACT_KERNEL_ROWS", 1)


def kernel_error(X, folds, penalty=0.7, cosine=False):
    """The most that any fold's kernel differs from one that is fitted on what the fold sees."""
    target, errors = folds.labels.target, []
    learners, Y = KernelRidge.fit(X, folds, cosine=cosine), folds.labels.encoded - target.prior
    rows = normalize(X) if cosine else X
    for learner, seen in zip(learners, folds.seen, strict=True):
        refit = Reference(penalty, kernel="rbf", gamma=learner.gamma).fit(rows[seen], Y[seen])
        slope = target.family.slope(target.prior)
        errors.append(np.abs(learner.predict(X) / slope - refit.predict(rows)).max())
    return max(errors)


@pytest.mark.parametrize("cosine", [False, True])
def test_every_fold_of_the_kernel_is_a_refit(cosine):
    assert kernel_error(*problem(), cosine=cosine) < 1e-3


def test_every_fold_of_the_approximate_kernel_is_near_a_refit(approximate):
    assert 1e-3 < kernel_error(*problem()) < 0.3


def test_clean_labels_get_a_lighter_penalty():
    X = np.random.default_rng(0).normal(size=(240, 2)).astype(np.float32)
    folds = folds_of(1 * (X[:, 0] > 0))
    assert kernel_error(X[folds.labels.rows], folds, penalty=0.07) < 1e-3


def test_centroids_that_are_far_apart_are_naive_bayes_with_one_variance():
    y = np.arange(3000) % 3
    X = np.random.default_rng(0).normal(size=(3000, 3)) + 1.5 * np.eye(3)[y]
    folds = folds_of(y)
    X, y = (X * [1, 20, 0.1] + 3)[folds.labels.rows].astype(np.float32), folds.labels.y
    for learner, seen in zip(fit(Centroids, X, folds), folds.seen, strict=True):
        bayes = GaussianNB(priors=np.ones(3) / 3).fit(X[seen], y[seen])
        bayes.var_[:] = bayes.var_.mean(0)
        found = folds.labels.target.family.mean(learner.predict(X))
        assert np.allclose(found, bayes.predict_proba(X), atol=0.01)


def test_centroids_ignore_the_columns_that_fail_the_f_test():
    X, folds = problem()
    X = np.hstack([X, np.random.default_rng(0).normal(size=(240, 40))], dtype=np.float32)
    used, f = fit(Centroids, X, folds)[-1].weights.any(1), f_classif(X, folds.labels.y)[0]
    assert f[used].min() > f[~used].max()
    assert used[:8].sum() >= 3 and used[8:].sum() <= 2


def test_presence_centroids_are_centroids_of_what_is_not_zero():
    X, folds = problem()
    counts, present = sp.csr_array(np.maximum(X, 0)), (X > 0).astype(np.float32)
    found = fit(PresenceCentroids, counts, folds)[-1].predict(counts)
    assert found.any()
    assert np.allclose(found, fit(Centroids, present, folds)[-1].predict(present), atol=1e-5)


def assert_blind(kind, fold):
    X, folds = problem()
    X, part = np.maximum(X, 0), folds.parts[fold]
    changed = relabelled(folds, part, (folds.labels.y[part] + 1) % 3)
    before, after = (held_out_scores(fit(kind, X, f), X, f) for f in (folds, changed))
    assert np.allclose(before[part], after[part], atol=1e-3)
    assert not np.allclose(before, after, atol=1e-3)


@pytest.mark.parametrize("fold", [0, 1, 9])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fold_is_blind_to_its_own_labels(kind, fold):
    assert_blind(kind, fold)


def test_a_fold_of_the_approximate_kernel_is_blind_too(approximate):
    assert_blind(KernelRidge, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_folds_that_see_only_the_past_are_blind_to_the_future(kind):
    X, folds = problem()
    visible = np.tri(len(folds.visible), k=-1, dtype=bool)
    visible[0, 1] = True  # the first has no past to learn from
    X, folds, future = np.maximum(X, 0), replace(folds, visible=visible), folds.fold >= 6
    changed = relabelled(folds, future, (folds.labels.y[future] + 1) % 3)
    before, after = (kind.predict_each(fit(kind, X, f), X) for f in (folds, changed))
    assert np.allclose(before[:, : 7 * 3], after[:, : 7 * 3], atol=1e-3)
    assert not np.allclose(before[:, -3:], after[:, -3:], atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_folds_predict_together_as_they_do_alone(kind, n_classes):
    X, folds = problem(n_classes)
    X = np.maximum(X, 0)
    learners = fit(kind, X, folds)
    together = kind.predict_each(learners, X)
    assert together.shape == (240, len(folds.visible) * n_classes)
    assert np.allclose(together, np.hstack([each.predict(X) for each in learners]), atol=1e-4)


def test_every_fold_of_the_ridge_is_a_refit(monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([7.0]))
    X, folds = problem()
    Z, Y = scale(X), folds.labels.encoded - folds.labels.target.prior
    for learner, seen in zip(fit(ridge.Ridge, X, folds), folds.seen, strict=True):
        expected = linear_model.Ridge(7, fit_intercept=False).fit(Z[seen], Y[seen]).predict(Z)
        assert np.allclose(learner.predict(X) / 5, expected, atol=1e-4)


def test_every_fold_of_the_logistic_regression_is_near_a_refit(monkeypatch):
    monkeypatch.setattr(logistic.Logistic, "penalties", np.array([2.0]))
    X, folds = problem()
    Z, target = scale(X), folds.labels.target
    for learner, seen in zip(fit(logistic.Logistic, X, folds), folds.seen, strict=True):
        expected = linear_model.LogisticRegression(C=0.5).fit(Z[seen], folds.labels.y[seen])
        found = target.family.mean(learner.predict(X) + target.offset)
        assert np.abs(found - expected.predict_proba(Z)).mean() < 0.01


@pytest.mark.parametrize("family", [Family(), Laplace(), Bernoulli(), Multinomial()])
def test_gradients_are_those_of_the_losses(family):
    scores, Y = np.random.default_rng(0).normal(size=(9, 3)), np.eye(3)[np.arange(9) % 3]
    for output, step in enumerate(1e-5 * np.eye(3)):
        up, down = (family.loss(Y, family.mean(scores + sign * step)) for sign in (1, -1))
        assert np.allclose((up - down) / 2e-5, family.gradient(Y, family.mean(scores))[:, output])
