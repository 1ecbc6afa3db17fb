"""`NodeClassifier` under conditions unlike the paper's, beside other methods.

python benchmarks/robustness.py unusual [--seeds 0 1]   # tables, huge hyperedges, heterophily, ...
python benchmarks/robustness.py no-features           # needs scikit-network and pycleora
python benchmarks/robustness.py few-labels
python benchmarks/robustness.py member-weights        # some memberships are false
"""

import argparse
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
from baselines import plain_recipe
from common import header, load, row
from sklearn import datasets as bundled
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from tfhnn import Hypergraph, NodeClassifier, TFHNNClassifier, estimate_member_weights, thresholds
from tfhnn.datasets import PAPER_SETTINGS, Dataset, make_communities, split
from tfhnn.io import from_neighbours


def accuracy(model, data, parts):
    train, validation, test = parts
    model.fit(data.hypergraph, data.features, data.labels_of(train), data.labels_of(validation))
    return 100 * np.mean(model.predict()[test] == data.labels[test])


def shared_values(X):
    """A hyperedge for each quartile of each of the first eight columns."""
    bins = [np.searchsorted(np.quantile(x, [0.25, 0.5, 0.75]), x) for x in X.T[:8]]
    return Hypergraph([np.flatnonzero(b == q) for b in bins for q in range(4)], range(len(X)))


def unusual(seed):
    rng = np.random.default_rng(seed)
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, y = getattr(bundled, f"load_{name}")(return_X_y=True)
        yield Dataset(f"{name}, neighbours", from_neighbours(X), X, y)
        yield Dataset(f"{name}, shared values", shared_values(X), X, y)
    noise = make_communities(3000, 3000, purity=0, seed=seed).hypergraph
    X = rng.normal(size=(3000, 12)) * 10.0 ** rng.integers(-3, 6, 12)
    yield Dataset("XOR among noise, random hyperedges", noise, X, 1 * (X[:, 0] * X[:, 1] > 0))
    X, y = bundled.make_classification(3000, 40, n_informative=6, n_classes=4, random_state=seed)
    yield Dataset("clusters, long tails, random hyperedges", noise, np.exp(2 * X), y)
    X = sp.random_array((3000, 1000), density=0.05, rng=rng).tocsr().ceil()
    yield Dataset("three decisive words", noise, X, 1 * (X[:, :3].sum(axis=1) > 0))
    data = make_communities(3000, 8, mean_size=600, purity=0.5, seed=seed)
    yield replace(data, name="eight huge hyperedges")
    X = rng.normal(size=(3000, 100)) @ (np.eye(100) + 0.15 * rng.normal(size=(100, 100)))
    y = (X @ rng.normal(size=(100, 3))).argmax(1)
    yield Dataset("linear in 100 columns, huge random hyperedges", data.hypergraph, X, y)
    data = make_communities(3000, 700, mean_size=3, purity=0.9, seed=seed)
    yield replace(data, name="half the nodes isolated")
    data = make_communities(150, 1500, n_classes=3, mean_size=6, purity=0.35, seed=seed)
    yield replace(data, name="small, dense, no features", features=None)
    y = np.arange(1200) % 6
    first = rng.integers(1200, size=3000)
    pairs = np.stack([first, rng.integers(200, size=3000) * 6 + (y[first] + 3) % 6], 1)
    yield Dataset("co-members differ, no features", Hypergraph(pairs, range(1200)), None, y)
    for name in ("house", "senate"):
        yield replace(load(name), name=f"{name}, no features", features=None)


def on_unusual(seeds):
    results = {}
    for seed in seeds:
        for data in unusual(seed):
            parts = train, _, test = split(len(data.labels), seed)
            X, y, alone = data.features, data.labels, [np.nan] * 3
            if X is not None:
                X = X.toarray() if sp.issparse(X) else X
                models = HistGradientBoostingClassifier, RandomForestClassifier
                fitted = (model(random_state=seed).fit(X[train], y[train]) for model in models)
                alone = [100 * model.score(X[test], y[test]) for model in fitted]
                linear = LogisticRegression(max_iter=1000).fit(scale(X)[train], y[train])
                alone.append(100 * linear.score(scale(X)[test], y[test]))
            plain = TFHNNClassifier(hidden=128, dropout=0.5, learning_rate=5e-3, max_epochs=100)
            paper = accuracy(plain, replace(data, features=X if X is None else scale(X)), parts)
            ours = accuracy(NodeClassifier(random_state=seed), data, parts)
            results.setdefault(data.name, []).append([ours, *alone, paper])
    header("Data", "NodeClassifier", "Boosted trees", "Random forest", "Logistic", "TF-HNN")
    for name, runs in results.items():
        row(name, *(f"{value:.1f}" for value in np.mean(runs, axis=0)))


def diffusion(data, parts):
    """The best, on validation, of scikit-network's diffusion at three depths."""
    from sknetwork.classification import DiffusionClassifier

    H, known = sp.csr_matrix(data.hypergraph.incidence()), data.labels_of(parts[0])
    predictions = [DiffusionClassifier(n).fit(H, labels_row=known).labels_row_ for n in (2, 4, 10)]
    return tested(predictions, data, parts)


def cleora(data, parts):
    """The best, on validation, of logistic regression on pycleora embeddings of three depths."""
    import pycleora

    lines = (" ".join(map(str, group)) for group in data.hypergraph.hyperedges)
    graph = pycleora.SparseMatrix.from_iterator(lines, "complex::reflexive::node")
    predictions, train = [], parts[0]
    for depth in (2, 4, 40):
        Z = np.zeros((len(data.labels), 256), np.float32)
        Z[np.array(graph.entity_ids, int)] = pycleora.embed(graph, 256, depth)
        Z = scale(Z)
        predictions.append(LogisticRegression(C=0.1).fit(Z[train], data.labels[train]).predict(Z))
    return tested(predictions, data, parts)


def tested(predictions, data, parts):
    best = max(predictions, key=lambda predicted: np.mean((predicted == data.labels)[parts[1]]))
    return 100 * np.mean((best == data.labels)[parts[2]])


def without_features(seeds):
    header("Set", "NodeClassifier", "scikit-network", "pycleora")
    for name in ("congress", "walmart", "dblp-ca"):
        data = replace(load(name), features=None)
        methods = (lambda *job: accuracy(NodeClassifier(), *job)), diffusion, cleora
        splits = [split(len(data.labels), seed) for seed in seeds]
        row(name, *(np.mean([method(data, parts) for parts in splits]) for method in methods))


def with_few_labels(seeds):
    header("Set, 5 labels a class", "NodeClassifier", "Plain recipe")
    for name in ("cora-ca", "citeseer"):
        data, runs = load(name), []
        for seed in seeds:
            train, *rest = split(len(data.labels), seed)
            few = [train[data.labels[train] == label][:5] for label in np.unique(data.labels)]
            parts = np.concatenate(few), *rest
            plain, _ = plain_recipe(data, parts, seed, PAPER_SETTINGS[name])
            runs.append([accuracy(NodeClassifier(random_state=seed), data, parts), plain])
        row(name, *np.mean(runs, axis=0))


def corrupted(hg, share, rng):
    """The hypergraph with some members replaced at random, and which memberships are true."""
    members = hg.members.copy()
    chosen = rng.random(len(members)) < share
    members[chosen] = rng.integers(hg.n_nodes, size=chosen.sum())
    noisy = hg.with_positions(hg.offsets, members)
    owner = np.repeat(np.arange(noisy.n_hyperedges), noisy.sizes)
    return noisy, hg.incidence().tocsr()[noisy.members, owner] > 0


def corrupted_run(data, share, seed):
    noisy, is_true = corrupted(data.hypergraph, share, np.random.default_rng(seed))
    weighted = estimate_member_weights(noisy, data.features)
    auc = roc_auc_score(is_true, weighted.member_weights) if share else np.nan
    parts, model = split(len(data.labels), seed), NodeClassifier(random_state=seed)
    with patch.object(thresholds, "MEMBER_WEIGHT_LABELS", np.inf):
        forced = [accuracy(model, replace(data, hypergraph=hg), parts) for hg in (noisy, weighted)]
    default = accuracy(model, replace(data, hypergraph=noisy), parts)
    return auc, *forced, default, model.summary_.settings["weigh_members"]


def with_false_memberships(seeds):
    """Do estimated member weights find them, and what do those weights do to accuracy?"""
    header("Set", "Replaced", "AUC", "Never weighted", "Always", "Default", "Share weighted")
    for name in ("cora-ca", "dblp-ca"):
        for share in (0.0, 0.2):
            runs = [corrupted_run(load(name), share, seed) for seed in seeds]
            row(name, f"{share:.0%}", *np.mean(runs, axis=0))


if __name__ == "__main__":
    choices = {
        "unusual": on_unusual,
        "no-features": without_features,
        "few-labels": with_few_labels,
    }
    choices["member-weights"] = with_false_memberships
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", choices=choices)
    parser.add_argument("--seeds", nargs="+", type=int, help="0 to 4, or 0 to 2 for member-weights")
    args = parser.parse_args()
    seeds = args.seeds or range(3 if args.comparison == "member-weights" else 5)
    choices[args.comparison](seeds)
