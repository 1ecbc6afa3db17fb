"""The link models on several kinds of groups."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import tfhnn
from tfhnn import Hypergraph, LinkPredictor
from tfhnn.datasets import make_communities
from tfhnn.links.candidates import find_candidates
from tfhnn.links.index import index_kinds
from tfhnn.links.sampling import distinct, hidden_folds

REAL = make_communities(600, 900, n_classes=40, n_features=40, purity=0.9).hypergraph
SEEN, HELD = tfhnn.split_hyperedges(REAL)
NOISE = make_communities(600, 2000, purity=0, mean_size=6, seed=1).hypergraph.hyperedges
KINDS = ["real"] * SEEN.n_hyperedges + ["noise"] * 2000
BOTH = Hypergraph(SEEN.hyperedges + NOISE, range(600), kinds=KINDS)
CANDIDATES = HELD.hyperedges + tfhnn.sample_negatives(HELD, 1, known=REAL).hyperedges


def figures(model):
    truth = np.arange(len(CANDIDATES)) < HELD.n_hyperedges
    answers = model.complete_many([group[1:] for group in HELD.hyperedges])
    hits = [group[0] in dict(found) for group, found in zip(HELD.hyperedges, answers, strict=True)]
    return np.array([roc_auc_score(truth, model.score_hyperedges(CANDIDATES)), np.mean(hits)])


def test_a_random_kind_does_not_drown_the_real_one(tmp_path):
    LinkPredictor().fit(BOTH).save(tmp_path / "m")
    apart = figures(model := tfhnn.load(tmp_path / "m"))
    alone, merged = (figures(LinkPredictor().fit(hg)) for hg in (SEEN, BOTH.with_kinds(None)))
    assert (apart > alone - 0.03).all() and (apart > merged + 0.03).all()
    assert model.hypergraph_.kind_names == ("noise", "real") and len(model.propose(3)) == 3


def test_the_papers_model_keeps_them_apart_too():
    pytest.importorskip("torch")
    model = tfhnn.TFHNNLinkPredictor(max_epochs=6, precision="float32")
    assert figures(model.fit(BOTH))[0] > figures(model.fit(BOTH.with_kinds(None)))[0] + 0.03


@pytest.mark.parametrize("length", [20, 600])
def test_the_kinds_take_turns_to_name_candidates(length):
    indexes, queries = index_kinds(BOTH, [("noise",), ("real",)], None, 0), HELD.select(range(9))
    nodes, features = find_candidates(indexes, queries, length)
    parts = [find_candidates([index], queries, length) for index in indexes]
    for query, listed in enumerate(nodes):
        turns = dict.fromkeys(np.stack([own[query] for own, _ in parts], 1).ravel().tolist())
        assert listed.tolist() == [*turns, *[-1] * length][:length]
        for (own, rows), found in zip(parts, np.split(features[query], 2, 1), strict=True):
            by_node = dict(zip(own[query], rows[query], strict=True))
            assert np.array_equal(found, [by_node.get(node, 0 * found[0]) for node in listed])


def test_a_group_of_two_kinds_stays_two_and_is_hidden_whole():
    hg = distinct(Hypergraph(SEEN.hyperedges * 3, kinds=np.repeat([*"aab"], SEEN.n_hyperedges)))
    assert np.bincount(hg.kind_codes, hg.weights).tolist() == [
        2 * SEEN.n_hyperedges,
        SEEN.n_hyperedges,
    ]
    for seen, hidden, _ in hidden_folds(hg, 10**6, 1, np.random.default_rng(0)):
        assert {*seen.hyperedges}.isdisjoint(hidden.hyperedges)


def test_a_kind_of_one_group():
    hg = Hypergraph([[0, 1], [1, 2], [3, 4], [4, 5, 0]], kinds=["a", "a", "a", "b"])
    assert LinkPredictor().fit(hg).complete([3], k=1)[0][0] == 4
