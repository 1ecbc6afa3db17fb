import numpy as np
import pytest
import scipy.sparse as sp

from tfhnn import Hypergraph, InputError, propagate_forward
from tfhnn.propagation.timeline import Groups, Memberships, Timeline


@pytest.mark.parametrize("seed", range(4))
def test_sums_match_the_formula_on_either_side_of_a_checkpoint(seed):
    rng = np.random.default_rng(seed)
    times, keys = np.sort(rng.integers(90, size=400)) * 1.0, rng.zipf(1.6, 400).astype(np.uint64)
    values = np.float32(rng.normal(size=(400, 3)) * (rng.random((400, 3)) < 0.6))
    lives, sparse = np.array([2, 30, np.inf]), sp.csr_array(values)
    groups = Groups.of(Memberships(np.arange(400), keys))
    asked, visible = rng.integers(6, size=200).astype(np.uint64), rng.integers(401, size=200)
    spans = groups.spans(groups.find(asked), visible)
    found = Timeline.of(groups, lives, times, sparse).sums(*spans, times, sparse)
    for sums, key, count in zip(found, asked, visible, strict=True):
        rows = np.flatnonzero(keys[:count] == key)
        weights = 2 ** ((times[rows] - times[rows].max(initial=0)) / lives[:, None])
        assert np.allclose(sums, weights @ np.c_[values[rows], np.ones(len(rows))], atol=1e-4)


def test_forward_propagation_matches_the_formula():
    rng = np.random.default_rng(0)
    H = (rng.random((12, 90)) < 0.5) * 1.0
    times, weights, X = rng.integers(30, size=90), rng.random(90), rng.normal(size=(12, 2))
    hg, at = Hypergraph.from_incidence(H, weights=weights, times=times), rng.integers(8, 30, 12)
    heard = H * weights * 2 ** (times / 4) * (times < at[:, None])
    expected = heard @ (H.T @ X / H.sum(0)[:, None]) / heard.sum(1, keepdims=True)
    assert np.allclose(propagate_forward(hg, X, 4, at=at), expected, atol=1e-5)
    with pytest.raises(InputError, match="times"):
        propagate_forward(hg.with_times(None), X)
