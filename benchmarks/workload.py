"""What timings.py times: a call for each feature, and its inputs as files in the current folder.

The hyperedges are from Benson et al. (PNAS 2018), in TFHNN_DATA/temporal. Features and labels
are generated. A call's arguments are made beforehand, untimed, by the function of that name.
"""

import os
from collections.abc import Callable
from copy import copy
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import tfhnn

SETS = {"tiny": "email-Enron", "usual": "NDC-substances", "large": "threads-ask-ubuntu"}
N_PIECES = 300
MOST_POINTS = 20_000  # an exact search for neighbours takes quadratic time
PAPER_SETTINGS = {"n_hops": 2, "alpha": 0.3, "n_layers": 3, "hidden": 128, "dropout": 0.7}
PAPER_SETTINGS |= {"learning_rate": 1e-3, "max_epochs": 20}
DEEP_SET_EPOCHS = 3
GROUPS = "table.csv --features X.npz"
CLASSIFY = f"classify {GROUPS} --labels labels.csv -o out.csv"
PREDICT = f"predict classifier {GROUPS} -o out.csv"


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

    negatives = tfhnn.sample_negatives(positives(hg)).hyperedges
    Path("candidates.txt").write_text("".join(",".join(group) + "\n" for group in negatives))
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


class Feature(NamedTuple):
    call: Callable
    baseline: str  # a function of baselines.py, by name: importing it would add to the memory
    baseline_title: str
    command: str | None = None


def write_report(classifier, hg, X):
    import_module("tfhnn.report").write_report("out.html", classifier, hg, X)


def fit_papers_classifier(hg, X, labels):
    tfhnn.TFHNNClassifier(**PAPER_SETTINGS, precision="float32").fit(copy(hg), X, labels)


def fit_papers_link_model(hg, X):
    settings = {"hidden": 256, "max_epochs": DEEP_SET_EPOCHS, "precision": "float32"}
    tfhnn.TFHNNLinkPredictor(**settings).fit(copy(hg), X)


# `copy(hg)` drops the set-up that is kept from the call before.
FEATURES = {
    "read hyperedges": Feature(
        call=lambda: tfhnn.read_hypergraph("table.csv"),
        command="info table.csv",
        baseline="read_groups",
        baseline_title="Polars, read and factorise",
    ),
    "read features": Feature(
        call=lambda: tfhnn.read_features("X.csv"),
        command="info table.csv --features X.csv",
        baseline="read_features",
        baseline_title="Polars, read",
    ),
    "read labels": Feature(
        call=lambda: tfhnn.read_labels("labels.csv"),
        command="info table.csv --labels labels.csv",
        baseline="read_labels",
        baseline_title="Polars, into a dict",
    ),
    "write hyperedges": Feature(
        call=lambda hg: tfhnn.write_hypergraph(hg, "out.csv"),
        baseline="write_groups",
        baseline_title="Polars, with no fsync",
    ),
    "from_neighbours, up to 20,000 rows": Feature(
        call=lambda points: tfhnn.io.from_neighbours(points),
        baseline="neighbours",
        baseline_title="scikit-learn's neighbour graph",
    ),
    "from_shared_values": Feature(
        call=lambda categories: tfhnn.io.from_shared_values(categories, categories.columns),
        baseline="shared_values",
        baseline_title="Polars, group_by",
    ),
    "propagate": Feature(
        call=lambda hg, X: tfhnn.propagate(copy(hg), X),
        command=f"propagate {GROUPS} -o out.npy",
        baseline="propagate",
        baseline_title="the fastest peer of propagation.py",
    ),
    "classify": Feature(
        call=lambda hg, X, labels: tfhnn.NodeClassifier().fit(copy(hg), X, labels),
        command=CLASSIFY,
        baseline="classify",
        baseline_title="SciPy propagation and boosted trees, untuned",
    ),
    "classify, paper's model, 20 epochs": Feature(
        call=fit_papers_classifier,
        command=f"{CLASSIFY} --model tfhnn --precision float32 "
        f"--hidden {PAPER_SETTINGS['hidden']} --epochs {PAPER_SETTINGS['max_epochs']}",
        baseline="classify_as_the_paper",
        baseline_title="the plain recipe",
    ),
    "predict": Feature(
        call=lambda classifier, hg, X: classifier.predict(copy(hg), X),
        command=PREDICT,
        baseline="proba",
        baseline_title="SciPy propagation and those trees",
    ),
    "predict_set": Feature(
        call=lambda classifier, hg, X: classifier.predict_set(copy(hg), X),
        command=f"{PREDICT} --coverage 0.9",
        baseline="predict_set",
        baseline_title="the same, and a quantile",
    ),
    "explain": Feature(
        call=lambda classifier, node: classifier.explain(node),
        command="explain classifier {node}",
        baseline="explain",
        baseline_title="one row of the operator in SciPy",
    ),
    "report": Feature(
        call=write_report,
        command=f"{CLASSIFY} --report out.html",
        baseline="report",
        baseline_title="scikit-learn's t-SNE and metrics, Matplotlib",
    ),
    "save": Feature(
        call=lambda classifier: classifier.save("out.tfhnn"),
        baseline="save",
        baseline_title="pickle, with no fsync",
    ),
    "load": Feature(
        call=lambda: tfhnn.load("classifier"),
        command="info classifier",
        baseline="load",
        baseline_title="pickle",
    ),
    "member weights": Feature(
        call=lambda hg, X: tfhnn.estimate_member_weights(hg, X),
        baseline="member_weights",
        baseline_title="cosine with the co-members in NumPy",
    ),
    "link fit": Feature(
        call=lambda hg: tfhnn.LinkPredictor().fit(copy(hg)),
        command="link complete table.csv {node}",
        baseline="link_model",
        baseline_title="boosted trees on four SciPy pair statistics",
    ),
    "link complete": Feature(
        call=lambda links, node: links.complete([node]),
        command="link complete links {node}",
        baseline="complete",
        baseline_title="co-occurrence counts in SciPy",
    ),
    "link score 10,000": Feature(
        call=lambda links, candidates: links.score_hyperedges(candidates),
        command="link score links candidates.txt",
        baseline="score",
        baseline_title="those trees",
    ),
    "link propose": Feature(
        call=lambda links: links.propose(),
        command="link propose links",
        baseline="propose",
        baseline_title="those trees on 10,000 altered hyperedges",
    ),
    "link evaluate": Feature(
        call=lambda hg: tfhnn.evaluate_links(tfhnn.LinkPredictor(), copy(hg)),
        command="link evaluate table.csv",
        baseline="evaluate",
        baseline_title="those trees, and co-occurrence to complete",
    ),
    "link fit, paper's model, 3 epochs": Feature(
        call=fit_papers_link_model,
        command="link complete table.csv {node} --features X.npz --model tfhnn "
        f"--precision float32 --hidden 256 --epochs {DEEP_SET_EPOCHS}",
        baseline="deep_set",
        baseline_title="the plain deep set, with its split and test",
    ),
    "10,000 negatives": Feature(
        call=lambda positives: tfhnn.sample_negatives(positives),
        baseline="negatives",
        baseline_title="a Python loop with a set",
    ),
    "split": Feature(
        call=lambda hg: tfhnn.split_hyperedges(hg),
        baseline="split",
        baseline_title="a Python set, shuffled",
    ),
    "classify 300 hypergraphs": Feature(
        call=lambda pieces, kinds: tfhnn.HypergraphClassifier().fit(pieces, kinds),
        command="classify-hypergraphs pieces.csv --labels kinds.csv",
        baseline="classify_hypergraphs",
        baseline_title="a forest on sizes and degrees",
    ),
}
