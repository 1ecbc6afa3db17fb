"""A real cluster of two processes, on the loopback address only."""

import os

import numpy as np
import pytest
from reference import assert_close

import tfhnn
from tfhnn.cli import main
from tfhnn.datasets import make_communities, split

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
as_dask_array = pytest.importorskip("tfhnn.propagation.cluster").as_dask_array

DATA = make_communities(900, 1500, n_features=64, purity=0.8)
HG, X = DATA.hypergraph, DATA.features
LABELS = DATA.labels_of(split(900)[0][:300])


@pytest.fixture(scope="module")
def client():
    addresses = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        distributed.LocalCluster(scheduler_port=0, **addresses, **workers) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_lazy_with_the_structure_in_one_task(client):
    Z = tfhnn.propagate(HG, da.from_array(X, chunks=(900, 16)), 20, 0.1)
    assert Z.chunks == ((900,), (16,) * 4)
    assert len(Z.dask) == 4 + 4 + 1  # the slabs, their results, and the structure
    assert_close(Z.compute(), tfhnn.propagate(HG, X, 20, 0.1))


def test_a_worker_is_killed_part_way(client, tmp_path):
    def die_once(slab, block_id=None):
        if block_id == (0, 2) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return slab

    held = da.from_array(X, chunks=(900, 16)).map_blocks(die_once, meta=X[:0, :0])
    assert_close(tfhnn.propagate(HG, held, 20, 0.1).compute(), tfhnn.propagate(HG, X, 20, 0.1))
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("paper", [False, True])
def test_classifiers_give_the_local_result(client, paper):
    model = tfhnn.NodeClassifier()
    if paper:
        pytest.importorskip("torch")
        model = tfhnn.TFHNNClassifier(hidden=16, max_epochs=3, precision="float32")
    expected, held = model.fit(HG, X, LABELS).predict_proba(), da.from_array(X, chunks=(300, 32))
    assert np.allclose(model.fit(HG, held, LABELS).predict_proba(), expected, atol=5e-3)
    assert np.allclose(model.predict_proba(HG, held), expected, atol=5e-3)


@pytest.mark.parametrize("several", [False, True])
def test_numbers_and_several_labels_give_the_local_result(client, several):
    hg, held = HG.with_kinds(np.arange(1500) % 2), da.from_array(X, chunks=(300, 32))
    labels = {i: [y, 9][: 1 + i % 2] if several else y + X[i, 5] for i, y in LABELS.items()}
    model = tfhnn.NodeClassifier() if several else tfhnn.NodeRegressor()
    expected = model.fit(hg, X, labels).predictions_
    assert np.allclose(model.fit(hg, held, labels).predictions_, expected, atol=5e-3)
    assert np.allclose(model.answers(hg, held).predictions, expected, atol=5e-3)


def test_the_commands_take_a_scheduler(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfhnn.write_hypergraph(HG, "groups.csv")
    np.save("X.npy", X)
    command = ["propagate", "groups.csv", "--features", "X.npy", "-o", "Z.npy", "--scheduler"]
    assert main([*command, client.scheduler.address]) == 0
    assert_close(np.load("Z.npy"), tfhnn.propagate(HG, X))


def test_a_worker_in_another_folder_finds_the_zarr_array_or_says_so(client, tmp_path, monkeypatch):
    zarr = pytest.importorskip("zarr")
    monkeypatch.chdir(tmp_path)  # the workers stay where they started
    tfhnn.write_hypergraph(HG, "groups.csv")
    zarr.create_array("X.zarr", data=X)
    command = ["propagate", "groups.csv", "--features", "X.zarr", "-o", "Z.npy", "--scheduler"]
    assert main([*command, client.scheduler.address]) == 0
    assert_close(np.load("Z.npy"), tfhnn.propagate(HG, X))
    held = as_dask_array(zarr.open_array("X.zarr", mode="r"))
    (tmp_path / "X.zarr").rename(tmp_path / "elsewhere")
    with pytest.raises(tfhnn.InputError, match="a worker cannot see"):
        held.compute()
