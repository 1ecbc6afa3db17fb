"""`NodeClassifier` on the public sets, under the paper's 50/25/25 splits.

python benchmarks/default_classifier.py accuracy [SET ...] [--seeds 10]
python benchmarks/default_classifier.py new-nodes [SET ...] [--seeds 10]
python benchmarks/default_classifier.py speed [SET ...] [--epochs 200]
"""

import argparse

import numpy as np
from common import PAPER_SETS, apart, best_time, header, load, row

from tfhnn import Hypergraph, NodeClassifier
from tfhnn.datasets import PAPER_SETTINGS, split


def fit(data, seed):
    train, validation, _ = split(len(data.labels), seed)
    labels = data.labels_of(train), data.labels_of(validation)
    hg = data.hypergraph.reweighted()  # a copy, with nothing kept from an earlier fit
    model = NodeClassifier(random_state=seed).fit(hg, data.features, *labels)
    return model, model.predict()


def accuracy(sets, args):
    header("Set", "Test %", "Deviation", "Own estimate", "Features only", "90% sets cover")
    for name in sets:
        runs = []
        for seed in range(args.seeds):
            data = load(name, seed)
            (model, guess), test = fit(data, seed), split(len(data.labels), seed)[2]
            truth, summary = data.labels[test], model.summary_
            covered = model.predict_set(coverage=0.9)[test] & (model.classes_ == truth[:, None])
            estimates = summary.accuracy, summary.features_only_accuracy or np.nan
            runs.append([np.mean(guess[test] == truth), *estimates, covered.any(1).mean()])
        means = 100 * np.mean(runs, axis=0)
        row(name, means[0], f"{100 * np.std(runs, axis=0)[0]:.1f}", *means[1:])


def new_nodes(sets, args):
    """Fit with the test nodes taken out of the hypergraph, then add them with no refit."""
    header("Set", "Present at the fit, %", "Added afterwards, %")
    for name in sets:
        runs = []
        for seed in range(args.seeds):
            data = load(name, seed)
            hg, X, (train, validation, test) = (
                data.hypergraph,
                data.features,
                split(len(data.labels), seed),
            )
            old = np.setdiff1d(np.arange(hg.n_nodes), test)
            smaller = Hypergraph.from_incidence(hg.incidence()[old], nodes=old)
            model = NodeClassifier(random_state=seed)
            model.fit(smaller, X[old], data.labels_of(train), data.labels_of(validation))
            guesses = fit(data, seed)[1], model.predict(hg, X)
            runs.append([100 * np.mean((guess == data.labels)[test]) for guess in guesses])
        row(name, *np.mean(runs, axis=0))


def time_default(name):
    data = load(name)
    fit(data if len(data.labels) < 50_000 else load("cora-ca"), 0)  # load the compiled code
    return best_time(fit, data, 0)[1]


def speed(sets, args):
    from baselines import plain_recipe

    header("Set", "Fit and predict, s", "Peak GB", "Plain recipe, s", "Its epochs", "Ratio")
    ratios = []
    for name in sets:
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


if __name__ == "__main__":
    choices = {"accuracy": accuracy, "new-nodes": new_nodes, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    parser.add_argument("sets", nargs="*", default=PAPER_SETS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--epochs", type=int, help="cut the plain recipe short")
    arguments = parser.parse_args()
    choices[arguments.measure](arguments.sets, arguments)
