"""The folds, and what the pipeline lets each of them see."""

from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from reference import folds_of, relabelled

from tfhnn import NodeClassifier, thresholds
from tfhnn.datasets import make_communities
from tfhnn.features.node_features import Featuriser, Propagation
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.stacking.centroids import Centroids
from tfhnn.stacking.fitting import cross_fit
from tfhnn.stacking.kernel_ridge import KernelRidge
from tfhnn.stacking.learner import Selection
from tfhnn.stacking.meta_learner import MetaLearner
from tfhnn.stacking.pipeline import Stack

DATA, RECIPE = make_communities(), NodeClassifier._recipe
FOLDS, PASSED = folds_of(DATA.labels[:400]), partial(RECIPE.passed, scarce=True)


@pytest.fixture
def features():
    hg, X = DATA.hypergraph, DATA.features
    with ExitStack() as files:
        featuriser = Featuriser.fit(hg, X, FeatureEncoder(16), np.random.default_rng(0))
        yield featuriser(hg, X, files).propagating(Propagation(2, 0.3))


def select(table, features, folds=FOLDS):
    return Selection(folds, np.random.default_rng(0)).fit(table, features)


@pytest.mark.parametrize(("counts", "n_folds"), [((300, 60, 11), 10), ((5, 5, 5), 5), ((1, 1), 2)])
def test_folds_keep_the_classes_in_proportion(counts, n_folds):
    y = np.repeat(range(len(counts)), counts)
    folds = folds_of(y)
    assert sorted(folds.held_out.rows) == list(range(len(y)))
    assert np.array_equal(folds.labels.y, y[folds.labels.rows])
    assert np.array_equal(folds.seen, folds.fold != np.arange(n_folds + 1)[:, None])
    table = [np.bincount(folds.labels.y[part], minlength=len(counts)) for part in folds.parts[:-1]]
    assert np.ptp(table, axis=0).max() <= 1


def test_labels_past_those_held_out_are_seen_by_every_fold(monkeypatch):
    monkeypatch.setattr(thresholds, "HELD_OUT_ROWS", 100)
    folds = folds_of(np.arange(1000) % 4)
    assert len(folds.held_out) == 100 and folds.seen[:, 100:].all()
    assert not folds.seen[folds.fold[:100], np.arange(100)].any()


def test_the_only_label_of_its_class_is_no_fair_test():
    folds = folds_of(np.r_[np.arange(40) % 2, 2])
    assert np.array_equal(folds.fair, folds.held_out.y != 2)


@pytest.mark.parametrize("cells", [1, 2**24])
def test_a_label_never_reaches_its_own_base_predictions(features, monkeypatch, cells):
    """The few weights that mix the soft labels are shared by all folds, so they are held fixed."""
    monkeypatch.setattr(thresholds, "FOLD_CELLS", cells)
    table = {"own": [Centroids], "numeric": [KernelRidge]}
    monkeypatch.setattr(thresholds, "KEEP", 0)
    meta, _ = MetaLearner.fit(select(table, features).scores, {}, FOLDS)

    def base(folds):
        own = select(table, features, folds)
        learnt = (
            own.scores | select({"propagated": [Centroids, KernelRidge]}, features, folds).scores
        )
        return learnt, cross_fit(PASSED, features, folds, Stack(own.models, meta))

    part = FOLDS.parts[2]
    changed = relabelled(FOLDS, part, np.roll(FOLDS.labels.y[part], 1))
    for before, after, count in zip(base(FOLDS), base(changed), (4, 11), strict=True):
        assert len(before) == count
        for name in before:
            assert np.allclose(before[name][part], after[name][part], atol=1e-4), name
            assert not np.allclose(before[name], after[name], atol=1e-2), name


def test_a_label_never_reaches_its_own_target_features(features):
    part = FOLDS.parts[2]
    changed = relabelled(FOLDS, part, np.roll(FOLDS.labels.y[part], 1))
    before, after = (cross_fit(PASSED, features, folds, None) for folds in (FOLDS, changed))
    assert len(before) == 7
    for name in before:
        assert np.array_equal(before[name][part], after[name][part])
        assert not np.array_equal(before[name], after[name])


def test_folds_one_at_a_time_give_the_same(monkeypatch):
    arguments = DATA.hypergraph, DATA.features, DATA.labels_of(np.arange(300))
    together = NodeClassifier().fit(*arguments)
    monkeypatch.setattr(thresholds, "FOLD_CELLS", 1)
    apart = NodeClassifier().fit(*arguments)
    assert np.allclose(apart.summary_.proba, together.summary_.proba, atol=1e-4)
    assert np.allclose(apart.predict_proba(), together.predict_proba(), atol=1e-4)


@pytest.mark.parametrize("trial_rows", [100, 2000])
def test_a_flexible_learner_is_kept_only_if_about_as_good(features, monkeypatch, trial_rows):
    monkeypatch.setattr(thresholds, "TRIAL_ROWS", trial_rows)
    table = {"own": [Centroids, KernelRidge], "words": [Centroids]}
    monkeypatch.setattr(thresholds, "KEEP", 0.5)
    both = select(table, features)
    assert list(both.scores) == ["own_centroids", "own_kernel_ridge"] and not both.skipped
    monkeypatch.setattr(thresholds, "KEEP", 2)
    one = select(table, features)
    assert [model.name for model in one.models] == list(one.scores) == ["own_centroids"]
    assert one.skipped == {"own_kernel_ridge": "a simpler learner did better"}
