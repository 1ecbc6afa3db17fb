import numpy as np
import pytest

from tfhnn import propagate, thresholds
from tfhnn.propagation import tiles


@pytest.fixture
def kernel_always(monkeypatch):
    """Send even the smallest job to the compiled kernel, on every thread asked for."""
    monkeypatch.setattr(thresholds, "SCIPY_ADDITIONS", 0)
    monkeypatch.setattr(thresholds, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(tiles, "MEMBERSHIPS_PER_THREAD", 1)


@pytest.fixture(params=["scipy", "kernel", "threads", "torch", "cuda", "dask", "npy", "zarr"])
def run(request, monkeypatch, tmp_path):
    """`propagate` by each route in turn, from a host matrix to a NumPy array."""
    route, options = request.param, {}
    if route == "scipy":
        monkeypatch.setattr(thresholds, "SCIPY_ADDITIONS", np.inf)
    else:
        request.getfixturevalue("kernel_always")
    if route in ("kernel", "threads"):
        options["n_threads"] = 3 if route == "threads" else 1
    if route in ("torch", "cuda"):
        torch = pytest.importorskip("torch")
        if route == "cuda" and not torch.cuda.is_available():
            pytest.skip("no GPU")
        options = {"device": "cpu" if route == "torch" else "cuda", "memory": "400KB"}
    if route == "zarr":
        pytest.importorskip("zarr")
    if route in ("npy", "zarr"):
        options = {"out": tmp_path / f"Z.{route}", "memory": "100KB"}

    def call(hg, X, *settings, **more):
        if route == "dask":
            X = pytest.importorskip("dask.array").from_array(X, chunks=(50, 40))
        return np.array(propagate(hg, X, *settings, **options, **more))

    return call
