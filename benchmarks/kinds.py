"""Kinds of groups, numbers and several labels, on the sets of published.py.

python benchmarks/kinds.py accuracy [SET ...] [--seeds 10] [--no-validation]
python benchmarks/kinds.py random-kind [SET ...]
python benchmarks/kinds.py intervals
python benchmarks/kinds.py speed
"""

import argparse

import numpy as np
from common import best_time, header, load, row
from published import TASKS, Task, of_kinds
from sklearn import metrics

from tfhnn import NodeClassifier, NodeRegressor
from tfhnn.datasets import make_communities, split


def fit(task, seed=0, **settings):
    kind = NodeRegressor if task.y.dtype.kind == "f" else NodeClassifier
    labels = task.labels_of(task.train), task.labels_of(task.validation)
    return kind(random_state=seed, **settings).fit(task.hg.reweighted(), task.X, *labels)


def tested(name, task, seed=0):
    """The set's usual metric, and its value in %."""
    model, truth = fit(task, seed), task.y[task.test]
    if isinstance(model, NodeRegressor):
        return "R2", 100 * metrics.r2_score(truth, model.predict()[task.test])
    proba, average = model.predict_proba()[task.test], "macro" if "heco" in name else "micro"
    if name == "tolokers":
        return "AUC", 100 * metrics.roc_auc_score(truth, proba[:, 1])
    guess = proba > 0.5 if truth.ndim == 2 else proba.argmax(1)
    return f"{average}-F1", 100 * metrics.f1_score(truth, guess, average=average)


def accuracy(args):
    header("Set", "Metric", "Mean", "Deviation")
    for name in args.sets or TASKS:
        tasks = map(TASKS[name], range(args.seeds))
        if args.no_validation:
            tasks = (task._replace(validation=task.train[:0]) for task in tasks)
        metric, values = zip(*(tested(name, t, seed) for seed, t in enumerate(tasks)), strict=True)
        row(name, metric[0], np.mean(values), f"{np.std(values):.1f}")


def random_kind(args):
    """Beside the real kinds, one of twice as many random groups of five as there are nodes."""
    header("Set", "As it is", "With the random kind", "And all as one kind")
    for name in args.sets or list(TASKS)[:-1]:
        task = TASKS[name](0)
        hg, n = task.hg, task.hg.n_nodes
        noise = make_communities(n, 2 * n, mean_size=5, purity=0).hypergraph.incidence()
        noisy = of_kinds(**{k: hg.of_kind(k).incidence() for k in hg.kind_names}, random=noise)
        versions = hg, noisy, noisy.with_kinds(None)
        row(name, *(tested(name, task._replace(hg=version))[1] for version in versions))


def intervals(args):
    header("Counties", "Loss", "R2", "Its own estimate", "90% intervals cover")
    for labels, loss in (("real", "squared"), ("real", "absolute"), ("shuffled", "squared")):
        runs = []
        for seed in range(args.seeds):
            task = TASKS["county-election"](seed)
            if labels == "shuffled":
                task = task._replace(y=np.random.default_rng(100 + seed).permutation(task.y))
            model, truth = fit(task, seed, loss=loss), task.y[task.test]
            low, high = model.predict_interval()[task.test].T
            explained = metrics.r2_score(truth, model.predict()[task.test])
            runs.append([explained, model.summary_.r2, np.mean((low <= truth) & (truth <= high))])
        row(labels, loss, *100 * np.mean(runs, axis=0))


def speed(_):
    """Each fit beside a plainer one on the same groups and features."""
    header("Fit", "Seconds", "Beside", "Its seconds", "Ratio")

    def compare(title, task, beside, plainer):
        seconds, plain = (best_time(fit, one, budget=8)[1] for one in (task, plainer))
        row(title, seconds, beside, plain, f"{seconds / plain:.1f}")

    def one_label(task):
        return task.y if task.y.ndim == 1 else task.y[:, task.y.sum(0).argmax()]

    for name in ("hgb-dblp", "hgb-acm", "hgb-imdb"):
        task = TASKS[name](0)
        plainer = task._replace(hg=task.hg.with_kinds(None), y=one_label(task))
        compare(name, task, "one kind and one label", plainer)
    task = TASKS["netflix-genres"](0)
    for title, one in (("42 genres", task), ("42 genres, no features", task._replace(X=None))):
        compare(title, one, "one genre", one._replace(y=one_label(one)))
    for name in ("cora-ca", "walmart"):
        hg = (data := load(name)).hypergraph
        task = Task(hg, data.features, data.labels, *split(hg.n_nodes))
        divided = task._replace(hg=hg.with_kinds(np.arange(hg.n_hyperedges) % 20))
        compare(f"{name} as 20 kinds", divided, "one kind", task)


if __name__ == "__main__":
    choices = {"accuracy": accuracy, "random-kind": random_kind}
    choices |= {"intervals": intervals, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-validation", action="store_true", help="leave those labels out")
    arguments = parser.parse_args()
    choices[arguments.measure](arguments)
