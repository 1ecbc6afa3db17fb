"""Both node classifiers on the public sets, under the paper's 50/25/25 splits.

python benchmarks/nodes.py accuracy [SET ...] [--seeds 10]         # NodeClassifier
python benchmarks/nodes.py new-nodes [SET ...] [--seeds 10]
python benchmarks/nodes.py speed [SET ...] [--epochs 200]
python benchmarks/nodes.py paper-accuracy [SET ...] [--seeds 10]   # TFHNNClassifier
python benchmarks/nodes.py paper-speed [SET ...] [--epochs 10]

The baselines are imported on use, since the process whose memory is measured imports this file.
"""

import argparse

import numpy as np
from common import PAPER_SETS, apart, best_time, header, load, row, timed

import tfhnn
from tfhnn import Hypergraph, NodeClassifier
from tfhnn.datasets import PAPER_SETTINGS, split

CITATION_SETS = ("cora-ca", "citeseer", "dblp-ca")


def fit(data, seed):
    train, validation, _ = split(len(data.labels), seed)
    labels = data.labels_of(train), data.labels_of(validation)
    hg = data.hypergraph.reweighted()  # a copy, with nothing kept from an earlier fit
    model = NodeClassifier(random_state=seed).fit(hg, data.features, *labels)
    return model, model.predict()


def accuracy(args):
    header("Set", "Test %", "Deviation", "Own estimate", "Features only", "90% sets cover")
    for name in args.sets or PAPER_SETS:
        runs = []
        for seed in range(args.seeds):
            data = load(name, seed)
            (model, predicted), test = fit(data, seed), split(len(data.labels), seed)[2]
            truth, summary = data.labels[test], model.summary_
            covered = model.predict_set(coverage=0.9)[test] & (model.classes_ == truth[:, None])
            estimates = summary.accuracy, summary.features_only_accuracy or np.nan
            runs.append([np.mean(predicted[test] == truth), *estimates, covered.any(1).mean()])
        means = 100 * np.mean(runs, axis=0)
        row(name, means[0], f"{100 * np.std(runs, axis=0)[0]:.1f}", *means[1:])


def new_nodes(args):
    """Fit with the test nodes taken out of the hypergraph, then add them with no refit."""
    header("Set", "Present at the fit, %", "Added afterwards, %")
    for name in args.sets or PAPER_SETS:
        runs = []
        for seed in range(args.seeds):
            data = load(name, seed)
            hg, X = data.hypergraph, data.features
            train, validation, test = split(len(data.labels), seed)
            old = np.setdiff1d(np.arange(hg.n_nodes), test)
            smaller = Hypergraph.from_incidence(hg.incidence()[old], nodes=old)
            model = NodeClassifier(random_state=seed)
            model.fit(smaller, X[old], data.labels_of(train), data.labels_of(validation))
            predictions = fit(data, seed)[1], model.predict(hg, X)
            runs.append([100 * np.mean((y == data.labels)[test]) for y in predictions])
        row(name, *np.mean(runs, axis=0))


def time_default(name):
    data = load(name)
    fit(data if len(data.labels) < 50_000 else load("cora-ca"), 0)  # load the compiled code
    return best_time(fit, data, 0)[1]


def speed(args):
    from baselines import plain_recipe

    header("Set", "Fit and predict, s", "Peak GB", "Plain recipe, s", "Its epochs", "Ratio")
    ratios = []
    for name in args.sets or PAPER_SETS:
        seconds, peak = apart(time_default, name)
        if (published := PAPER_SETTINGS.get(name.removesuffix("-sized"))) is None:
            row(name, seconds, f"{peak:.1f}", "", "", "")
            continue
        data, epochs = load(name), args.epochs or published["max_epochs"]
        settings = published | {"max_epochs": epochs}
        _, plain = plain_recipe(data, split(len(data.labels)), 0, settings)
        ratios.append(plain / seconds)
        row(name, seconds, f"{peak:.1f}", plain, epochs, f"{ratios[-1]:.0f}")
    if ratios:
        print(f"\nGeometric mean of the ratios: {np.exp(np.log(ratios).mean()):.0f}")


def fit_paper(data, seed, **settings):
    """The test accuracy of `TFHNNClassifier`, and the seconds of its fit."""
    train, validation, test = split(len(data.labels), seed)
    labels = data.labels_of(train), data.labels_of(validation)
    model = tfhnn.TFHNNClassifier(**settings, random_state=seed)
    _, seconds = timed(model.fit, data.hypergraph, data.features, *labels)
    return 100 * np.mean(model.predict()[test] == data.labels[test]), seconds


def paper_accuracy(args):
    header("Set", "Accuracy %")
    for name in args.sets or CITATION_SETS:
        runs = [fit_paper(load(name, s), s, **PAPER_SETTINGS[name]) for s in range(args.seeds)]
        row(name, np.mean(runs, axis=0)[0])


def paper_speed(args):
    """`TFHNNClassifier` beside the plain recipe, with the same settings and epochs."""
    from baselines import plain_recipe

    fit_paper(load("cora-ca"), 0, max_epochs=1)  # load PyTorch's and Numba's compiled code
    header("Set", "Epochs", "Plain, s", "float32, s", "Ratio", "bfloat16, s", "Ratio")
    for name in args.sets or CITATION_SETS:
        data, settings = load(name), dict(PAPER_SETTINGS[name])
        settings["max_epochs"] = args.epochs or settings["max_epochs"]
        _, plain = plain_recipe(data, split(len(data.labels)), 0, settings)
        cells = []
        for precision in ("float32", "bfloat16"):
            _, seconds = fit_paper(data, 0, **settings, patience=None, precision=precision)
            cells += [seconds, f"{plain / seconds:.1f}"]
        row(name, settings["max_epochs"], plain, *cells)


if __name__ == "__main__":
    choices = {"accuracy": accuracy, "new-nodes": new_nodes, "speed": speed}
    choices |= {"paper-accuracy": paper_accuracy, "paper-speed": paper_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--epochs", type=int, help="in place of the paper's number")
    arguments = parser.parse_args()
    choices[arguments.measure](arguments)
