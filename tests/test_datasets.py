import hashlib
import http.server
import os
import pickle
import threading
from functools import partial

import numpy as np
import pytest

from tfhnn import InputError, datasets
from tfhnn.datasets import download, pickles

BLOB = "git:f5feced8b8aa3f9b81c8b0bfa7ad5ea2acaa18d0"  # from `git hash-object`


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("cora-ca", (2708, 1072, 1433, 7)),
        ("dblp-ca", (41302, 22363, 1425, 6)),
        ("citeseer", (3312, 1079, 3703, 6)),
        ("congress", (1718, 83105, 100, 2)),
        ("house", (1290, 340, 100, 2)),
        ("senate", (282, 315, 100, 2)),
        ("walmart", (88860, 69906, 100, 11)),
    ],
)
def test_published_counts(public, name, counts):
    data = public(name)
    hg = data.hypergraph
    assert (hg.n_nodes, hg.n_hyperedges, data.features.shape[1], data.labels.max() + 1) == counts


def test_a_collection(public):
    hypergraphs, labels = datasets.load_collection("rhg-3")
    assert (len(hypergraphs), set(labels)) == (1500, {0, 1, 2})


def test_split_covers_every_node_once():
    parts = datasets.split(101, 3)
    assert [len(part) for part in parts] == [50, 25, 26]
    assert sorted(np.concatenate(parts)) == list(range(101))


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A tiny Trivago, served on the loopback address."""
    site, listed = tmp_path / "site", {}
    site.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=site)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    for part, contents in (("hyperedges", b"1,2\n2,3,3\n"), ("node-labels", b"1\n2\n1\n")):
        name = f"{part}-trivago-clicks.txt"
        (site / name).write_bytes(contents)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        checksum = BLOB if part == "hyperedges" else hashlib.sha256(contents).hexdigest()
        listed[f"trivago-clicks/{name}"] = url, checksum
    monkeypatch.setattr(download, "sources", lambda: listed)
    monkeypatch.delenv("TFHNN_DATA", raising=False)
    monkeypatch.setenv("TFHNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield site
    server.shutdown()
    server.server_close()


def test_download_once_then_use_the_cache(published):
    assert datasets.load("trivago").hypergraph.hyperedges == [(0, 1), (1, 2)]
    for file in published.iterdir():
        file.unlink()
    assert datasets.load("trivago").labels.tolist() == [0, 1, 0]


def test_a_changed_download_is_discarded(published, tmp_path):
    (published / "node-labels-trivago-clicks.txt").write_text("9\n")
    with pytest.raises(InputError, match="checksum"):
        datasets.load("trivago")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_failed_download_says_where_to_put_the_file(published):
    (published / "node-labels-trivago-clicks.txt").unlink()
    with pytest.raises(InputError, match="save the file as"):
        datasets.load("trivago")


def test_a_file_that_is_pinned_by_its_git_blob_is_checked_too(published):
    (published / "hyperedges-trivago-clicks.txt").write_text("1,2\n")
    with pytest.raises(InputError, match="checksum"):
        datasets.load("trivago")


def test_a_local_pickle_is_checked_before_it_is_opened(tmp_path, monkeypatch):
    monkeypatch.setenv("TFHNN_DATA", str(tmp_path))
    with pytest.raises(InputError, match="is missing"):
        datasets.load("cora-ca")
    (tmp_path / "cora-ca").mkdir()
    (tmp_path / "cora-ca/hypergraph.pickle").write_bytes(pickle.dumps({}))
    with pytest.raises(InputError, match="checksum"):
        datasets.load("cora-ca")


def test_a_pickle_cannot_name_a_function():
    with pytest.raises(InputError, match="not plain data"):
        pickles.plain_data(pickle.dumps(os.getcwd))
