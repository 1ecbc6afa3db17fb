import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from reference import random_case

from tfhnn import Hypergraph, InputError


def test_ids_stay_distinct_and_in_order():
    ids = ["007", "7", 7, "NA", ("a", 1), "New York"]
    hg = Hypergraph([ids[:4], ids[3:], []])
    assert hg.nodes == tuple(ids)
    assert hg.hyperedges == [tuple(ids[:4]), tuple(ids[3:]), ()]


def test_whole_numbers_ascend_so_that_bare_rows_pair_rightly():
    assert Hypergraph([[2, 0], np.array([1, 2])]).nodes == (0, 1, 2)


def test_a_set_gives_the_same_order_in_every_process():
    assert Hypergraph([set("dcbae")]).nodes == tuple("abcde")


def test_repeats_weights_and_isolated_nodes():
    hg = Hypergraph({"g": ["a", "a", "b"], "h": ["a", "b"]}, nodes="bac", weights={"h": 1, "g": 2})
    assert hg.incidence().toarray().tolist() == [[1, 1], [1, 1], [0, 0]]
    assert hg.degrees.tolist() == [3, 3, 0]
    assert hg.hyperedge_ids == ("g", "h")


@pytest.mark.parametrize("seed", range(12))
def test_incidence_round_trip(seed):
    hg, H, weights = random_case(seed)
    assert np.array_equal(hg.incidence().toarray(), H)
    assert np.allclose(hg.degrees, H @ weights)
    again = Hypergraph(hg.hyperedges, hg.nodes)
    assert np.array_equal(again.incidence().toarray(), H > 0)
    kept = np.arange(hg.n_hyperedges) % 2 == 0
    assert np.array_equal(hg.select(kept).incidence().toarray(), H[:, kept])
    assert np.array_equal(hg.with_nodes([0, "new"]).incidence().toarray()[:-1], H)


def test_stored_zeros_and_duplicate_entries_in_a_matrix():
    H = sp.coo_array(([1, 1, 0], ([0, 0, 1], [0, 0, 0])), shape=(2, 1))
    assert Hypergraph.from_incidence(H).incidence().toarray().tolist() == [[1], [0]]


def test_immutable_even_through_its_source_or_a_copy():
    H, weights = sp.csc_array(np.eye(2)), np.ones(2)
    hg = Hypergraph.from_incidence(H, weights=weights)
    H.indices[:], weights[:] = 0, 5
    assert (hg.hyperedges, hg.weights.tolist()) == ([(0,), (1,)], [1, 1])
    with pytest.raises(AttributeError, match="immutable"):
        hg.nodes = ()
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(hg)).members[0] = 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["ab", "bc"],), "list of ids"),
        (([1, 2],), "list of ids"),
        (([[["a"]]],), "hashable"),
        (([["a", None]],), "cannot be an id"),
        (([["a"]], ["b"]), "unknown node ids.*'a'"),
        (([["a"]], ["a", "a"]), "more than once"),
        (([["a"]], None, [-1]), "not negative, found -1"),
        (([["a"]], None, [np.nan]), "finite"),
        (([["a"]], None, ["x"]), "numbers"),
        (([["a"]], None, [1, 2]), "one for each"),
        ((sp.eye_array(2),), "from_incidence"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        Hypergraph(*arguments)


def test_pandas_series_are_joined_by_their_index():
    pd = pytest.importorskip("pandas")
    hg = Hypergraph(pd.Series({"a": [1, 2], "b": [2, 3]}), weights=pd.Series({"b": 5, "a": 1}))
    assert (hg.hyperedge_ids, hg.weights.tolist()) == (("a", "b"), [1, 5])
    with pytest.raises(InputError, match="cannot be an id"):
        Hypergraph([["a", pd.NA]])
