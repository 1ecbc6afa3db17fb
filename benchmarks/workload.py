"""The inputs of everything.py, as files in the current folder and as values read from them.

The groups are real ones from Benson et al. (PNAS 2018), read from TFHNN_DATA/temporal. They come
with no features or labels, so those are generated.
"""

import os
from inspect import signature
from pathlib import Path

import numpy as np
import polars as pl

import tfhnn

SETS = {"tiny": "email-Enron", "usual": "NDC-substances", "large": "threads-ask-ubuntu"}
N_PIECES = 300
MOST_POINTS = 20_000  # an exact search for neighbours takes quadratic time


def write_inputs(size):
    """Write every file that a job may read, and return the hypergraph."""
    hg = tfhnn.read_hypergraph(Path(os.environ["TFHNN_DATA"], "temporal", SETS[size]))
    rng = np.random.default_rng(0)
    y = tfhnn.propagate(hg, rng.normal(size=(hg.n_nodes, 5)), 2, 0.1).argmax(1)
    X = rng.normal(size=(hg.n_nodes, 32)).astype(np.float32) + np.eye(5, 32, dtype=np.float32)[y]
    np.save("y.npy", y)
    tfhnn.write_hypergraph(hg, "table.csv")
    tfhnn.io.write_table({"node": hg.nodes[::2], "label": y[::2]}, "labels.csv")
    for name in ("X.csv", "X.npz"):
        tfhnn.io.write_matrix(hg.nodes, X, name)

    fake = tfhnn.sample_negatives(positives(hg)).hyperedges
    Path("candidates.txt").write_text("".join(",".join(group) + "\n" for group in fake))
    piece = pl.col("group") * N_PIECES // hg.n_hyperedges
    pl.read_csv("table.csv").with_columns(hypergraph=piece).write_csv("pieces.csv")
    numbers = np.arange(N_PIECES)
    tfhnn.io.write_table({"hypergraph": numbers, "label": numbers % 2}, "kinds.csv")

    tfhnn.NodeClassifier().fit(hg, X, labels()).save("classifier")
    tfhnn.LinkPredictor().fit(hg).save("links")
    return hg


def arguments_for(job, *modules, made):
    """A job's arguments, each made by the function of that name. `made` keeps them for reuse."""
    for name in (names := signature(job).parameters):
        if name not in made:
            maker = next(getattr(module, name) for module in modules if hasattr(module, name))
            made[name] = maker(*arguments_for(maker, *modules, made=made))
    return [made[name] for name in names]


def hg():
    return tfhnn.read_hypergraph("table.csv")


def H(hg):
    return hg.incidence(np.float32).tocsr()


def X():
    return np.load("X.npz")["X"]


def y():
    """The class of every node. Every other one is among the `labels`."""
    return np.load("y.npy")


def labels():
    return tfhnn.read_labels("labels.csv")


def node(hg):
    """The node in most groups, which is the most work to explain or to complete."""
    return hg.nodes[hg.degrees.argmax()]


def positives(hg):
    return hg.select(np.flatnonzero(hg.sizes > 1)[:2000])


def candidates():
    return [line.split(",") for line in Path("candidates.txt").read_text().split()]


def pieces():
    return list(tfhnn.io.read_hypergraphs("pieces.csv").values())


def kinds():
    return np.arange(N_PIECES) % 2


def points(X):
    return X[:MOST_POINTS]


def categories(X):
    """Three columns with about 6, 60 and 600 values."""
    return pl.DataFrame((X[:, :3] * (1, 10, 100)).astype(int), ["a", "b", "c"], orient="row")


def classifier():
    return tfhnn.load("classifier")


def links():
    model = tfhnn.load("links")
    model.complete(model.hypergraph_.nodes[:1])  # builds the index, which the command's time shows
    return model
