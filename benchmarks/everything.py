"""Time every public feature, through the library and the command line, beside a baseline.

python benchmarks/everything.py [tiny usual large]

The groups are real ones from Benson et al. (PNAS 2018), read from TFHNN_DATA/temporal. They come
with no features or labels, so those are generated.
"""

import argparse
import os
import pickle
import sys
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import best_time, command, header, row, timed
from propagation import with_torch
from sklearn.ensemble import HistGradientBoostingClassifier

import tfhnn
from tfhnn.io import write_matrix, write_table
from tfhnn.report import write_report

SETS = {"tiny": "email-Enron", "usual": "NDC-substances", "large": "threads-ask-ubuntu"}
DATA = "groups.csv --labels labels.csv --features X.parquet"


def prepare(name):
    """Write the input files to the current folder."""
    hg = tfhnn.read_hypergraph(Path(os.environ["TFHNN_DATA"], "temporal", name))
    rng = np.random.default_rng(0)
    y = tfhnn.propagate(hg, rng.normal(size=(hg.n_nodes, 5)), 2, 0.1).argmax(1)
    X = rng.normal(size=(hg.n_nodes, 32)).astype(np.float32) + np.eye(5, 32, dtype=np.float32)[y]
    labels = dict(zip(hg.nodes[::2], y[::2].tolist(), strict=True))
    candidates = tfhnn.sample_negatives(hg.select(np.flatnonzero(hg.sizes > 1)[:2000]))
    tfhnn.write_hypergraph(hg, "groups.csv")
    tfhnn.write_hypergraph(candidates, "all-candidates.csv")
    pl.read_csv("all-candidates.csv", infer_schema=False).drop_nulls().write_csv("candidates.csv")
    write_table({"node": list(labels), "label": list(labels.values())}, "labels.csv")
    write_matrix(hg.nodes, X, "X.parquet")
    return hg, X, y, labels, candidates.hyperedges


def features(hg, X, y, labels, candidates):
    """For each feature: its name, a library call, a command, and a baseline's name and call."""
    nodes, links = tfhnn.NodeClassifier(), tfhnn.LinkPredictor()
    H, node = hg.incidence(np.float32).tocsr(), hg.nodes[int(hg.degrees.argmax())]
    pieces = [
        tfhnn.Hypergraph(g) for g in np.array_split(np.fromiter(hg.hyperedges[:6000], object), 300)
    ]

    def fresh():
        return copy(hg)  # with none of the set-up that is kept from the call before

    def trees():
        HistGradientBoostingClassifier().fit(X[::2], y[::2]).predict(X)

    def unpickle():
        return pickle.loads(Path("pickled").read_bytes())

    def counted():
        return (H @ H[[hg.degrees.argmax()]].toarray()[0]).argpartition(-10)

    yield (
        "read",
        lambda: tfhnn.read_hypergraph("groups.csv"),
        "info groups.csv",
        "Polars, text only",
        lambda: pl.read_csv("groups.csv", infer_schema=False),
    )
    yield (
        "propagate",
        lambda: tfhnn.propagate(fresh(), X),
        "propagate groups.csv --features X.parquet -o Z.npy",
        "PyTorch CSR",
        lambda: with_torch("factored", H, X, 2, 0.3),
    )
    yield (
        "classify",
        lambda: nodes.fit(fresh(), X, labels),
        f"classify {DATA} --save m -o out.csv",
        "trees on features",
        trees,
    )
    yield (
        "classify, paper's model",
        lambda: tfhnn.TFHNNClassifier(hidden=128).fit(fresh(), X, labels),
        f"classify {DATA} --model tfhnn --hidden 128 -o out.csv",
        "trees on features",
        trees,
    )
    yield (
        "predict",
        lambda: nodes.predict(fresh(), X),
        "predict m groups.csv --features X.parquet -o out.csv",
        None,
        None,
    )
    yield (
        "save",
        lambda: nodes.save("saved"),
        None,
        "pickle",
        lambda: Path("pickled").write_bytes(pickle.dumps(nodes)),
    )
    yield "load", lambda: tfhnn.load("saved"), "info m", "pickle", unpickle
    yield "explain", lambda: nodes.explain(node), f"explain m {node}", None, None
    yield (
        "report",
        lambda: write_report("r.html", nodes, hg, X),
        f"classify {DATA} --report r.html -o out.csv",
        None,
        None,
    )
    yield "member weights", lambda: tfhnn.estimate_member_weights(hg, X), None, None, None
    yield (
        "link fit, complete",
        lambda: links.fit(hg).complete([node]),
        f"link complete groups.csv {node} --save l",
        None,
        None,
    )
    yield (
        "complete",
        lambda: links.complete([node]),
        f"link complete l {node}",
        "co-occurrence",
        counted,
    )
    yield (
        "score 10,000",
        lambda: links.score_hyperedges(candidates),
        "link score l candidates.csv",
        None,
        None,
    )
    yield "propose", links.propose, "link propose l", None, None
    yield (
        "link evaluate",
        lambda: tfhnn.evaluate_links(links, hg),
        "link evaluate groups.csv",
        None,
        None,
    )
    yield (
        "300 hypergraphs",
        lambda: tfhnn.HypergraphClassifier().fit(pieces, [0, 1] * 150),
        None,
        None,
        None,
    )


def run(line, **options):
    return command([sys.executable, "-m", "tfhnn", *line.split()], **options)


def start_up():
    header("Start-up", "Seconds")
    row("import scipy.sparse", best_time(command, [sys.executable, "-c", "import scipy.sparse"])[1])
    row("tfhnn --help", best_time(run, "--help")[1])
    empty = os.environ | {"NUMBA_CACHE_DIR": "empty-cache"}
    for line in ("demo", "link propose tfhnn-demo/baskets.csv"):
        for when in ("first run", "later runs"):
            row(f"tfhnn {line.split()[0]}, {when}", timed(run, line, env=empty)[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SETS)
    sizes = parser.parse_args().sizes
    os.environ["TFHNN_DATA"] = str(Path(os.environ["TFHNN_DATA"]).resolve())
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        start_up()
        for size in sizes:
            inputs = prepare(SETS[size])
            columns = "Library, s", "Command, s", "Its peak GB", "Baseline", "Its seconds"
            header(f"{SETS[size]}: {inputs[0]!r}", *columns)
            for name, call, line, baseline, rival in features(*inputs):
                seconds = best_time(call, budget=2)[1]
                through_cli = [f"{value:.2f}" for value in run(line)] if line else ["", ""]
                row(
                    name,
                    seconds,
                    *through_cli,
                    baseline or "",
                    best_time(rival, budget=0.3)[1] if rival else "",
                )


if __name__ == "__main__":
    main()
