"""The form that features come in changes no answer, and labels must be classes."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

import tfhnn
from tfhnn import Hypergraph, InputError, NodeClassifier


def test_a_sparse_row_of_zeros_is_a_row_of_features():
    y = np.arange(400) % 2
    hg, labels = Hypergraph([[0, 2], [1, 3]], nodes=range(400)), dict(enumerate(y[:100].tolist()))
    for X in (y[:, None], sp.csr_array(y[:, None])):
        model = NodeClassifier().fit(hg, X, labels)
        assert (model.predict() == y).all() and not model.uninformed_.any()


@pytest.mark.parametrize("paper", [False, True])
def test_a_table_of_words_is_the_matrix_that_it_spells(paper):
    rng, data = np.random.default_rng(0), tfhnn.datasets.make_communities(300, 200)
    X = (rng.random((300, 600)) < 0.02 + 0.03 * (np.arange(600) % 5 == data.labels[:, None])) * 1
    table, model = pl.DataFrame(X).with_row_index("node"), NodeClassifier()
    if paper:
        pytest.importorskip("torch")
        model = tfhnn.TFHNNClassifier(hidden=16, max_epochs=5, precision="float32")
    forms = X.astype(np.float32), sp.csr_array(X, dtype=np.float32), table
    labels = data.labels_of(np.arange(150))
    dense, *others = (model.fit(data.hypergraph, form, labels).predict_proba() for form in forms)
    for found in others:
        np.testing.assert_allclose(found, dense, atol=1e-3)


RNG = np.random.default_rng(0)
CHAIN = Hypergraph([[i, i + 1] for i in range(119)])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (RNG.uniform(1, 9, 120).round(2).tolist(), "amounts"),
        ([f"${price:,}" for price in RNG.integers(100, 900, 120)], "amounts"),
        (["a", "b", "a|b"] * 40, "several labels"),
        (["drama", "war", "drama, war"] * 40, "several labels"),
    ],
)
def test_labels_that_are_no_classes(labels, message):
    with pytest.raises(InputError, match=f"{message}.*exact_labels=True"):
        NodeClassifier().fit(CHAIN, None, labels)
    with pytest.raises(InputError, match=message):
        tfhnn.HypergraphClassifier().fit([CHAIN] * 120, labels)
    assert NodeClassifier().fit(CHAIN, None, labels, exact_labels=True).predict().tolist() == labels


@pytest.mark.parametrize(
    "labels",
    [RNG.integers(100, size=120).tolist(), [0.5, 1.0, 1.5] * 40, ["Paris", "Paris, TX"] * 60],
)
def test_classes_that_only_resemble_those(labels):
    assert NodeClassifier().fit(CHAIN, None, labels).predict().tolist() == labels
