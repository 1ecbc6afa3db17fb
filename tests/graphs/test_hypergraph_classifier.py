import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from tfhnn import Hypergraph, HypergraphClassifier, InputError, datasets
from tfhnn.graphs.pooling import pool

MANY = [datasets.make_communities(20, 15, seed=seed).hypergraph for seed in range(80)]


def test_a_row_depends_on_neither_order_nor_company():
    hg = MANY[0]
    shuffled = Hypergraph(hg.hyperedges[::-1], nodes=np.random.default_rng(0).permutation(20))
    rows = pool([MANY[1], Hypergraph([]), shuffled, Hypergraph([[]], nodes="ab")], None)
    assert np.isfinite(rows).all()
    assert np.allclose(rows[2], pool([hg], None)[0], atol=2e-4)


def test_learns_from_node_features():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    features = [rng.normal(label, 1, (20, 3)) for label in y]
    model = HypergraphClassifier().fit(MANY[:60], y[:60], features[:60])
    assert np.array_equal(model.predict(MANY[60:], features[60:]), y[60:])
    with pytest.raises(InputError, match="3 features"):
        model.predict(MANY[60:])


def test_random_labels_get_a_chance_estimate():
    model = HypergraphClassifier().fit(MANY, np.arange(80) % 2)
    assert model.summary_.accuracy == pytest.approx(0.5, abs=0.17)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MANY[0], [1]), "list of one or more"),
        ((MANY[:2], [1]), "2 labels"),
        ((MANY[:2], [1, None]), "missing"),
        (([[[1, 2]], [[2, 3]]], [0, 1]), "expected a Hypergraph"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        HypergraphClassifier().fit(*arguments)


def test_real_data(public):
    hypergraphs, y = datasets.load_collection("rhg-10")
    model = HypergraphClassifier().fit(hypergraphs[:1500], y[:1500])
    assert np.mean(model.predict(hypergraphs[1500:]) == y[1500:]) > 0.97


def test_copies_give_no_label_away():
    model = HypergraphClassifier().fit([MANY[0]] * 40, [0, 1] * 20)
    assert model.summary_.accuracy < 0.6


def test_scikit_learn_takes_it_as_a_classifier():
    large = [datasets.make_communities(30, 40, seed=seed).hypergraph for seed in range(10)]
    y = [0] * 10 + [1] * 10
    assert cross_val_score(HypergraphClassifier(), MANY[:10] + large, y, cv=2).tolist() == [1, 1]


@pytest.mark.parametrize("copies", [2, 4])
def test_repeated_examples_do_not_flatter_the_estimate(copies):
    model = HypergraphClassifier().fit(MANY * copies, [0, 1] * 40 * copies)
    assert model.summary_.accuracy == pytest.approx(0.5, abs=0.17)
