import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from math import inf

import numpy as np
import pytest
from reference import assert_close

from tfhnn import Hypergraph, InputError, propagate
from tfhnn.datasets import make_communities
from tfhnn.propagation import disk
from tfhnn.propagation.polynomial import evaluate, make_schedule

DATA = make_communities(3000, 4000, n_features=64)


@pytest.mark.parametrize("n_hops", [5, 9, 64, 1000, 10**6, inf])
@pytest.mark.parametrize("alpha", [0, 1e-3, 0.1, 0.5, 0.99])
def test_the_short_polynomial_meets_its_tolerance(n_hops, alpha):
    if n_hops == inf and alpha == 0:
        with pytest.raises(InputError, match="alpha > 0"):
            make_schedule(n_hops, alpha, 1e-6)
        return
    x = np.linspace(0, 1, 2001)
    rest = ((1 - alpha) * x) ** n_hops
    exact = rest + (alpha * (1 - rest) / (1 - (1 - alpha) * x) if alpha else 0)
    found = evaluate(make_schedule(n_hops, alpha, 1e-6), lambda b: x * b, np.ones_like(x))
    assert np.abs(found - exact).max() < 1.1e-6


def test_deep_propagation_takes_fewer_passes_unless_exact():
    assert len(make_schedule(64, 0, 1e-6)) < 32
    assert len(make_schedule(64, 0, 0)) == 65


def test_a_huge_hyperedge_is_cheap_and_accurate():
    n = 1_000_000
    X = np.full((n, 1), 0.1, np.float32)
    assert_close(propagate(Hypergraph.from_incidence(np.ones((n, 1), bool)), X, 2, 0), X)


def test_scratch_memory_grows_with_neither_hops_nor_width():
    def extra(width, n_hops):
        X = np.ones((3000, width), np.float32)
        propagate(DATA.hypergraph, X, n_hops, n_threads=1)
        tracemalloc.start()
        propagate(DATA.hypergraph, X, n_hops, n_threads=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - X.nbytes

    assert extra(1024, 64) < 1.2 * extra(64, 2)


def _propagated(_=None):
    return propagate(DATA.hypergraph, DATA.features, 8, n_threads=2)


def test_safe_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(Z, _propagated()) for Z in pool.map(_propagated, range(8)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_safe_after_a_fork():
    expected = _propagated()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(_propagated).get(60), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_hops": -1}, "n_hops"),
        ({"n_hops": 1.5}, "n_hops"),
        ({"n_hops": 10**12, "alpha": 0}, "passes"),
        ({"alpha": 1.1}, "alpha"),
        ({"alpha": np.nan}, "alpha"),
        ({"operator": "gcn"}, "one of tfhnn"),
        ({"memory": "lots"}, "4GB"),
        ({"memory": 1000}, "needs at least"),
        ({"out": "Z.csv"}, ".npy"),
        ({"X": np.ones((5, 2))}, "3,000 nodes"),
        ({"X": None}, "no features"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(InputError, match=message):
        propagate(DATA.hypergraph, **{"X": DATA.features} | options)


def test_mapped_and_zarr_input_under_a_small_budget(tmp_path):
    zarr = pytest.importorskip("zarr")
    np.save(tmp_path / "X.npy", DATA.features)
    chunked = zarr.create_array(tmp_path / "X.zarr", data=DATA.features, chunks=(700, 10))
    for X in (np.load(tmp_path / "X.npy", mmap_mode="r"), chunked):
        Z = propagate(DATA.hypergraph, X, 8, memory="200KB", out=tmp_path / "Z.zarr")
        assert_close(Z[:], _propagated())


@pytest.mark.parametrize("name", ["Z.npy", "Z.zarr"])
def test_an_interrupted_run_keeps_the_earlier_result(tmp_path, name):
    pytest.importorskip("zarr")
    earlier = np.array(propagate(DATA.hypergraph, DATA.features, out=tmp_path / name))

    def interrupted():
        yield earlier[:, :5]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        disk.write_slabs(tmp_path / name, earlier.shape, earlier.dtype, interrupted())
    assert [path.name for path in tmp_path.iterdir()] == [name]
    opener = np.load if name == "Z.npy" else pytest.importorskip("zarr").open
    assert np.array_equal(opener(tmp_path / name)[:], earlier)


def test_a_result_too_large_for_the_disk_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"needs 4000\.0 TB of disk"):
        disk.write_slabs(tmp_path / "Z.npy", (10**12, 1000), np.dtype("float32"), [])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_tensor_stays_a_tensor(device):
    torch = pytest.importorskip("torch")
    Z = propagate(DATA.hypergraph, torch.tensor(DATA.features), 8, device=device)
    assert_close(Z.numpy(), _propagated())
    with pytest.raises(InputError, match="not available"):
        propagate(DATA.hypergraph, DATA.features, device="cuda:99")
