from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from tfhnn import Hypergraph, InputError, sample_negatives, split_hyperedges
from tfhnn.datasets import make_communities
from tfhnn.links.sampling import hidden_folds


@pytest.mark.parametrize("n_nodes", [12, 300])
def test_negatives_match_their_positives_and_are_never_real(n_nodes):
    hg = make_communities(n_nodes, 40).hypergraph
    positives = hg.select(np.flatnonzero((hg.sizes > 1) & (hg.sizes <= 6))[:20])
    negatives = sample_negatives(positives, 7, known=hg, random_state=1)
    assert (
        negatives.hyperedges == sample_negatives(positives, 7, known=hg, random_state=1).hyperedges
    )
    assert not set(negatives.hyperedges) & set(hg.hyperedges)
    for number, fake in enumerate(negatives.hyperedges):
        real = positives.hyperedges[number // 7]
        assert (len(fake), len(set(fake) & set(real))) == (len(real), len(real) // 2)


def test_every_negative_is_equally_likely():
    counts = Counter(sample_negatives(Hypergraph([[1, 3]], range(6)), 8000).hyperedges)
    assert len(counts) == 8
    assert max(counts.values()) < 1.2 * min(counts.values())


def test_a_group_of_nearly_all_nodes():
    (fake,) = sample_negatives(Hypergraph([range(9)], range(10)), 1).hyperedges
    assert len(fake) == 9 and 9 in fake


@pytest.mark.parametrize("groups", [[["a", "b", "c"]], list(combinations("abcd", 2))])
@pytest.mark.parametrize("skip", [False, True])
def test_ends_where_no_negative_exists(groups, skip):
    with pytest.raises(InputError, match="no negative"):
        sample_negatives(Hypergraph(groups), skip_impossible=skip)


def test_copies_stay_on_one_side():
    groups = make_communities(50, 80).hypergraph.hyperedges
    hg = Hypergraph(groups + [group[::-1] for group in groups] + [[3], []])
    seen, held_out = split_hyperedges(hg)
    assert not set(seen.hyperedges) & set(held_out.hyperedges)
    assert {*seen.hyperedges, *held_out.hyperedges} == {g for g in groups if len(g) > 1}
    assert held_out.n_hyperedges == pytest.approx(20, abs=1)


def test_a_split_by_time_keeps_nothing_from_the_future():
    hg = Hypergraph(map(list, ["ab", "cd", "ab", "ef", "ab", "ef"]))
    seen, held_out = split_hyperedges(hg, times=[1, 2, 3, 4, 5, 6])
    assert dict(zip(seen.hyperedges, seen.weights, strict=True)) == {("a", "b"): 2, ("c", "d"): 1}
    assert held_out.hyperedges == [("e", "f")]
    with pytest.raises(InputError, match="different times"):
        split_hyperedges(hg, times=[1] * 6)


def test_a_hidden_hyperedge_is_not_in_what_stays():
    hg, _ = split_hyperedges(make_communities().hypergraph)
    folds = hidden_folds(hg, 10**4, 2, np.random.default_rng(0))
    assert sorted(g for _, hidden, _ in folds for g in hidden.hyperedges) == sorted(hg.hyperedges)
    for seen, hidden, negatives in folds:
        assert not set(seen.hyperedges) & set(hidden.hyperedges)
        assert np.array_equal(negatives.sizes, np.repeat(hidden.sizes, 2))
