"""Time `TFHNNClassifier` beside the plain recipe, with the same settings and epochs.

python benchmarks/paper_model.py [SET ...] [--epochs 10]
python benchmarks/paper_model.py [SET ...] --accuracy 10      # on this many splits, untimed
"""

import argparse

import numpy as np
from baselines import plain_recipe
from common import header, load, row, timed

from tfhnn import TFHNNClassifier
from tfhnn.datasets import PAPER_SETTINGS, split


def run(data, seed, **settings):
    train, validation, test = split(len(data.labels), seed)
    labels = data.labels_of(train), data.labels_of(validation)
    model = TFHNNClassifier(**settings, random_state=seed)
    _, seconds = timed(model.fit, data.hypergraph, data.features, *labels)
    return 100 * np.mean(model.predict()[test] == data.labels[test]), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["cora-ca", "citeseer", "dblp-ca"])
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--accuracy", type=int, metavar="SPLITS")
    args = parser.parse_args()
    if args.accuracy:
        header("Set", "Accuracy %")
        for name in args.sets:
            runs = [run(load(name, s), s, **PAPER_SETTINGS[name]) for s in range(args.accuracy)]
            row(name, np.mean(runs, axis=0)[0])
        return
    run(load("cora-ca"), 0, max_epochs=1)  # load PyTorch's and Numba's compiled code
    header("Set", "Epochs", "Plain, s", "float32, s", "Ratio", "bfloat16, s", "Ratio")
    for name in args.sets:
        data, settings = load(name), dict(PAPER_SETTINGS[name])
        settings["max_epochs"] = args.epochs or settings["max_epochs"]
        _, plain = plain_recipe(data, split(len(data.labels)), 0, settings)
        cells = []
        for precision in ("float32", "bfloat16"):
            _, seconds = run(data, 0, **settings, patience=None, precision=precision)
            cells += [seconds, f"{plain / seconds:.1f}"]
        row(name, settings["max_epochs"], plain, *cells)


if __name__ == "__main__":
    main()
