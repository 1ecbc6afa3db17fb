"""Time and peak memory on large generated hypergraphs, with 5 memberships a node.

python benchmarks/scale.py growth      # 100,000 and 1,000,000 nodes, and one huge hyperedge
python benchmarks/scale.py disk        # 10 million nodes; needs 11 GB of disk and 16 of memory
python benchmarks/scale.py classify    # 2 million nodes, through the command line
"""

import argparse
import sys
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp
from common import apart, best_time, command, header, row, timed

import tfhnn
from tfhnn.datasets import make_communities
from tfhnn.io import write_table


def generate(n_nodes, n_features=64):
    return make_communities(n_nodes, n_nodes, n_classes=8, n_features=n_features, mean_size=5)


def work(job, data):
    hg, X = data.hypergraph, data.features
    if job == "propagate":
        return best_time(lambda: tfhnn.propagate(copy(hg), X, 4), budget=2)[1]
    if job == "LinkPredictor":
        return timed(tfhnn.LinkPredictor().fit, hg, X)[1]
    return timed(tfhnn.NodeClassifier().fit, hg, X, data.labels_of(np.arange(0, len(X), 10)))[1]


def measure(job, n_nodes, huge):
    work(job, generate(3000))  # load the compiled code
    data = generate(n_nodes)
    if huge:
        H = sp.hstack([data.hypergraph.incidence(), np.ones((n_nodes, 1))], format="csc")
        data = type(data)("", tfhnn.Hypergraph.from_incidence(H), data.features, data.labels)
    return work(job, data)


def growth(folder):
    sizes = "100,000 nodes", "1,000,000", "Ratio", "With a hyperedge of all 1,000,000"
    header("Job", *sizes)
    for job in ("propagate", "NodeClassifier", "LinkPredictor"):
        small, large, huge = (
            apart(measure, job, *case) for case in ((10**5, 0), (10**6, 0), (10**6, 1))
        )
        cells = ["{:.3g} s, {:.2f} GB".format(*run) for run in (small, large, huge)]
        row(job, *cells[:2], "{:.1f}x, {:.1f}x".format(*np.divide(large, small)), cells[2])


def write_large(folder, n_nodes=10**7):
    sp.save_npz(folder / "H.npz", generate(n_nodes, 8).hypergraph.incidence(bool), compressed=False)
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (n_nodes, 128))
    for block in np.array_split(X, 100):
        np.random.default_rng(0).random(out=block, dtype=np.float32)
    X.flush()


def propagate_large(folder, on_disk):
    hg = tfhnn.Hypergraph.from_incidence(sp.load_npz(folder / "H.npz"))
    X = np.load(folder / "X.npy", mmap_mode="r" if on_disk else None)
    return timed(tfhnn.propagate, hg, X, out=folder / "Z.npy" if on_disk else None)[1]


def disk(folder):
    apart(write_large, folder)
    header("10 million nodes, 128 features, 2 hops", "Seconds", "Peak GB")
    row("Disk to disk", *apart(propagate_large, folder, True))
    row("In memory", *apart(propagate_large, folder, False))


def write_files(folder, n_nodes=2 * 10**6):
    data = generate(n_nodes, 128)
    hg, known = data.hypergraph, np.arange(0, n_nodes, 10)
    groups = np.repeat(np.arange(hg.n_hyperedges), hg.sizes)
    write_table({"group": groups, "node": hg.members}, folder / "groups.csv")
    write_table({"node": known, "label": data.labels[known]}, folder / "labels.csv")
    np.save(folder / "X.npy", data.features)


def classify(folder):
    apart(write_files, folder)
    line = "classify groups.csv --labels labels.csv --features X.npy -o out.csv"
    header("2 million nodes, 128 features", "Seconds", "Peak GB")
    row("tfhnn classify", *command([sys.executable, "-m", "tfhnn", *line.split()], folder))


if __name__ == "__main__":
    choices = {"growth": growth, "disk": disk, "classify": classify}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    with TemporaryDirectory() as name:
        choices[parser.parse_args().measure](Path(name))
