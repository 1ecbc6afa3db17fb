"""The feature, the learner and the target of docs/architecture.md, put to work."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tfhnn
from tfhnn.stacking.boosting import Boosting
from tfhnn.stacking.centroids import Centroids
from tfhnn.stacking.kernel_ridge import KernelRidge

PAGE = Path(__file__).parents[2] / "docs/architecture.md"
DATA = tfhnn.datasets.make_communities()


@pytest.fixture
def toy(monkeypatch):
    names = {}
    for code in re.findall(r"(?ms)^```python\n(.*?)^```", PAGE.read_text("utf-8")):
        exec(code, names)
    monkeypatch.setattr(tfhnn, "ToyRegressor", names["ToyRegressor"], raising=False)
    return names["ToyRegressor"]


def fitted(kind, y):
    """A model that knows every other label, and its R squared on the rest."""
    model = kind().fit(DATA.hypergraph, DATA.features, {i: y[i] for i in range(0, len(y), 2)})
    return model, 1 - np.mean((model.predict() - y)[1::2] ** 2) / y.var()


def test_the_toys_learn_and_are_saved(toy, tmp_path):
    model, explained = fitted(toy, 500 + 10.0 * DATA.labels)
    assert explained > 0.6 and model.summary_.score == pytest.approx(explained, abs=0.1)
    assert "degree_least_squares" in model.summary_.settings["learners"]
    model.save(tmp_path / "m")
    again = tfhnn.load(tmp_path / "m")
    assert np.array_equal(again.predict(), model.predict())
    assert np.allclose(again.predict(DATA.hypergraph, DATA.features), model.predict())


@pytest.mark.parametrize("learner", [Boosting, KernelRidge])
def test_learners_read_the_encoded_labels(toy, learner):
    toy._recipe = replace(toy._recipe, own_learners={"numeric": [learner]}, graph_learners={})
    _, explained = fitted(toy, 500 + 10 * DATA.features[:, 0].astype(float))
    assert explained > 0.8


def test_a_learner_that_does_not_suit_the_target_is_passed_over(toy):
    toy._recipe = replace(toy._recipe, own_learners={"own": [Centroids]})
    model, _ = fitted(toy, 500 + 10.0 * DATA.labels)
    assert model.pipeline_.own is None and "own_centroids" not in str(model.summary_)
