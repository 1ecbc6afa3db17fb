import numpy as np
import pytest

from tfhnn import InputError, TFHNNClassifier
from tfhnn.datasets import PAPER_SETTINGS, make_communities, split

torch = pytest.importorskip("torch")

DATA = make_communities(purity=0.8)
TRAIN, VALIDATION, TEST = split(600)


def fit(**settings):
    model = TFHNNClassifier(**{"hidden": 32, "alpha": 0, "learning_rate": 0.02} | settings)
    return model.fit(DATA.hypergraph, DATA.features, *map(DATA.labels_of, (TRAIN, VALIDATION)))


def test_stops_early_and_keeps_the_best_epoch():
    model = fit(max_epochs=500, patience=10)
    assert model.n_epochs_ == model.best_epoch_ + 10
    assert np.array_equal(fit(max_epochs=model.best_epoch_).predict_proba(), model.predict_proba())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("resident", [0, 10**9])
def test_mini_batches(monkeypatch, precision, resident):
    monkeypatch.setattr("tfhnn.nn.classify.RESIDENT_CELLS", resident)
    guess = fit(batch_size=64, max_epochs=10, precision=precision).predict()
    assert np.mean((guess == DATA.labels)[TEST]) > 0.75


def test_the_callers_random_state_is_left_alone():
    state = torch.get_rng_state()
    fit(max_epochs=2)
    assert torch.equal(state, torch.get_rng_state())


def test_dropout_drops_its_rate_and_keeps_the_mean():
    from tfhnn.nn.layers import Dropout

    out = Dropout(0.7)(torch.ones(1001, 301))
    assert float((out == 0).float().mean()) == pytest.approx(0.7, abs=0.01)
    assert float(out.mean()) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "setting",
    [{"dropout": 1}, {"hidden": 0}, {"learning_rate": 0}, {"alpha": 2}, {"precision": "half"}],
)
def test_settings_out_of_range(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        fit(**setting)


def test_cora_with_the_papers_settings(public):
    data = public("cora-ca")
    train, validation, test = split(2708)
    model = TFHNNClassifier(**PAPER_SETTINGS["cora-ca"] | {"max_epochs": 25})
    model.fit(data.hypergraph, data.features, data.labels_of(train), data.labels_of(validation))
    assert np.mean((model.predict() == data.labels)[test]) > 0.82


def test_new_settings_wait_for_the_next_fit():
    model = fit(max_epochs=3).set_params(n_hops=0, hidden=8)
    assert np.allclose(model.predict_proba(DATA.hypergraph, DATA.features), model.predict_proba())
