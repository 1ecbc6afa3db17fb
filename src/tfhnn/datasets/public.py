"""The public data sets, and the paper's way of splitting them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn._typing import Dense, Indices
from tfhnn.datasets.download import fetch
from tfhnn.datasets.pickles import plain_data
from tfhnn.exceptions import check_choice
from tfhnn.hypergraph import Hypergraph

CITATION = ("cora-ca", "dblp-ca", "citeseer")
CORNELL = {
    "congress": "congress-bills",
    "house": "house-committees",
    "senate": "senate-committees",
    "trivago": "trivago-clicks",
    "walmart": "walmart-trips",
    "mathoverflow": "mathoverflow-answers",
}
NAMES = (*CITATION, *CORNELL)

COLLECTIONS = {
    "rhg-10": "RHG_10",
    "rhg-3": "RHG_3",
    "imdb-dir-form": "IMDB_dir_form",
    "imdb-dir-genre": "IMDB_dir_genre",
    "steam-player": "stream_player",
}

_SETTING_NAMES = ("n_hops", "alpha", "n_layers", "hidden", "dropout", "learning_rate", "max_epochs")
# Table 13 of the paper, and DHG-Bench for the last two. The paper gives no epoch counts.
_SETTINGS = {
    "cora-ca": (2, 0.3, 3, 1024, 0.7, 1e-3, 60),
    "dblp-ca": (2, 0.15, 3, 1024, 0.7, 6e-4, 60),
    "citeseer": (8, 0.65, 3, 1024, 0.9, 1e-3, 60),
    "congress": (1, 0.05, 3, 1024, 0.8, 1e-4, 300),
    "house": (16, 0.7, 3, 128, 0.9, 5e-3, 300),
    "senate": (2, 0.6, 7, 512, 0.5, 5e-3, 200),
    "walmart": (2, 0.0, 3, 512, 0.7, 1e-2, 100),
    "trivago": (128, 0.0, 3, 64, 0.2, 4e-3, 1000),
}
PAPER_SETTINGS: dict[str, dict[str, float]] = {
    name: dict(zip(_SETTING_NAMES, values, strict=True)) for name, values in _SETTINGS.items()
}


@dataclass(frozen=True)
class Dataset:
    """A hypergraph on the nodes ``0..n-1``, with a row of features and a label for each.

    Where `synthetic_features`, the features are the one-hot label plus Gaussian noise.
    """

    name: str
    hypergraph: Hypergraph
    features: Any
    labels: NDArray[np.int64]
    synthetic_features: bool = False

    def labels_of(self, nodes: Indices) -> dict[int, int]:
        """Some nodes' labels, as the mapping that `fit` takes."""
        return dict(zip(nodes.tolist(), self.labels[nodes].tolist(), strict=True))


def load(name: str, *, seed: int = 0) -> Dataset:
    """Load a public data set, from the folder `TFHNN_DATA` or else through the download cache.

    Parameters
    ----------
    name : str
        One of `tfhnn.datasets.NAMES`.
    seed : int, default 0
        Draws the noise for the sets that are published with no features.
    """
    check_choice("the data set", name, NAMES)
    if name in CITATION:
        parts = "hypergraph", "features", "labels"
        groups, X, y = (plain_data(fetch(f"{name}/{part}.pickle")) for part in parts)
        hg = Hypergraph(groups.values(), nodes=range(len(y)))
        return Dataset(name, hg, sp.csr_array(X, dtype=np.float32), np.array(y, np.int64))
    stem = CORNELL[name]
    y = np.array(fetch(f"{stem}/node-labels-{stem}.txt").split(), np.int64) - 1
    lines = fetch(f"{stem}/hyperedges-{stem}.txt").split()
    listed = Hypergraph([[*map(int, line.split(b","))] for line in lines], range(1, len(y) + 1))
    # The published figures leave out hyperedges of one member.
    hg = Hypergraph.from_incidence(listed.incidence(bool)[:, listed.sizes > 1])
    if name == "mathoverflow":
        return Dataset(name, hg, None, y)
    return Dataset(name, hg, noisy_labels(y, 300 if name == "trivago" else 100, seed), y, True)


def load_collection(name: str) -> tuple[list[Hypergraph], NDArray[np.int64]]:
    """Load a public set of small hypergraphs, and the label of each.

    Parameters
    ----------
    name : str
        One of `tfhnn.datasets.COLLECTIONS`.
    """
    check_choice("the collection", name, COLLECTIONS)
    lines = iter(fetch(f"hic/{COLLECTIONS[name]}.txt").splitlines())
    hypergraphs, labels = [], []
    for _ in range(int(next(lines))):
        n_nodes, n_hyperedges, label = map(int, next(lines).split())
        next(lines)  # node labels, which the published protocol replaces with degrees
        groups = [[*map(int, next(lines).split())] for _ in range(n_hyperedges)]
        hypergraphs.append(Hypergraph(groups, range(n_nodes)))
        labels.append(label)
    return hypergraphs, np.array(labels)


def noisy_labels(labels: NDArray[np.int64], width: int, seed: int) -> Dense:
    """The published stand-in for features: the one-hot label plus standard Gaussian noise."""
    noise = np.random.default_rng(1000 + seed).normal(size=(len(labels), width)).astype(np.float32)
    noise[np.arange(len(labels)), labels] += 1
    return noise


def split(n: int, seed: int = 0) -> list[Indices]:
    """Positions for training, validation and test: a random 50%, 25% and 25% of `n`."""
    return np.split(np.random.default_rng(seed).permutation(n), [n // 2, n // 2 + n // 4])
