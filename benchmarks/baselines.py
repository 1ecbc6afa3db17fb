"""Each job done plainly, with no checks and nothing tuned.

`plain_recipe` is the stated baseline of the node classifiers. The rest serve timings.py, which
makes each argument beforehand, untimed, by the function of that name here or in workload.py.
"""

import pickle
import random
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
import torch
from common import timed
from hypergraphs import statistics
from links import plain_deep_set
from matplotlib.figure import Figure
from propagation import matrices, peers, with_scipy, with_torch
from reading import polars_window
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.manifold import TSNE
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from torch import nn
from workload import DEEP_SET_EPOCHS, PAPER_SETTINGS

from tfhnn.datasets import Dataset
from tfhnn.links.evaluation import MOST_COMPLETED, MOST_SCORED
from tfhnn.report.projection import MOST_POINTS


def plain_recipe(data, parts, seed, settings):
    """TF-HNN written straight from the paper in PyTorch, with its settings.

    It forms the clique expansion, and every epoch runs the MLP over all nodes twice: once to
    train and once to evaluate. Returns the test accuracy at the best validation epoch, and the
    seconds of the whole run.
    """
    train, validation, test = parts
    torch.manual_seed(seed)
    H = data.hypergraph.incidence(np.float32).tocsr()
    start = time.perf_counter()
    X = data.features.toarray() if sp.issparse(data.features) else data.features
    Z = torch.from_numpy(with_torch("clique", H, X, settings["n_hops"], settings["alpha"]))
    y = torch.from_numpy(data.labels)
    widths = [Z.shape[1]] + [settings["hidden"]] * (settings["n_layers"] - 1)
    model = nn.Sequential()
    for before, after in pairwise(widths):
        model.extend([nn.Linear(before, after), nn.ReLU(), nn.LayerNorm(after)])
        model.append(nn.Dropout(settings["dropout"]))
    model.append(nn.Linear(widths[-1], int(y.max()) + 1))
    optimiser = torch.optim.Adam(model.parameters(), settings["learning_rate"])
    history = []
    for _ in range(settings["max_epochs"]):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model.train()(Z)[train], y[train]).backward()
        optimiser.step()
        with torch.no_grad():
            correct = (model.eval()(Z).argmax(1) == y).numpy()
        history.append((correct[validation].mean(), correct[test].mean()))
    return 100 * max(history, key=lambda scores: scores[0])[1], time.perf_counter() - start


# Files


def read_groups():
    polars_window(Path())


def read_features():
    pl.read_csv("X.csv")


def read_labels():
    dict(pl.read_csv("labels.csv", infer_schema=False).iter_rows())


def write_groups(hg):
    groups = np.repeat(np.arange(hg.n_hyperedges), hg.sizes)
    pl.DataFrame({"group": groups, "node": pl.Series(hg.nodes)[hg.members]}).write_csv("out.csv")


def save(classifier):
    Path("pickled").write_bytes(pickle.dumps(classifier))


def pickled(classifier):
    save(classifier)
    return Path("pickled")


def load(pickled):
    pickle.loads(pickled.read_bytes())


def neighbours(points):
    kneighbors_graph(points / points.std(axis=0), 10)


def shared_values(categories):
    numbered = categories.with_row_index()
    return [numbered.group_by(name).agg("index") for name in categories.columns]


# Nodes


def fastest_peer(hg, H, X):
    def seconds(peer):
        return min(timed(peer, H, X, 2, 0.3)[1] for _ in range(3))

    return min(peers(hg).values(), key=seconds)


def propagate(fastest_peer, H, X):
    fastest_peer(H, X, 2, 0.3)


def propagated(H, X):
    return with_scipy("factored", H, X, 2, 0.3)


def trees(H, X, y):
    return HistGradientBoostingClassifier(random_state=0).fit(propagated(H, X)[::2], y[::2])


def proba(trees, H, X):
    return trees.predict_proba(propagated(H, X))


def classify(H, X, y):
    Z = propagated(H, X)
    HistGradientBoostingClassifier(random_state=0).fit(Z[::2], y[::2]).predict_proba(Z)


def classify_as_the_paper(hg, X, y):
    rows = np.arange(len(y))
    plain_recipe(Dataset("", hg, X, y), (rows[::2], rows[1::4], rows[3::4]), 0, PAPER_SETTINGS)


def predict_set(trees, H, X, y):
    found, held_out = proba(trees, H, X), np.arange(1, len(y), 2)
    return found >= np.quantile(found[held_out, y[held_out]], 0.1)


def factors(H):
    return matrices(H, "factored")


def position(hg, node):
    return hg.positions([node])[0]


def explain(factors, proba, position):
    (gather, scatter), own = factors
    row = start = np.eye(1, len(proba), position, np.float32)[0]
    for _ in range(2):
        row = 0.7 * (scatter @ (gather @ row) + own[:, 0] * row) + 0.3 * start
    evidence = proba[:, proba[position].argmax()]
    return (row * evidence).argpartition(-10), ((gather @ row) * (gather @ evidence)).argmax()


def report(H, X, y, proba):
    figure = Figure()
    *scatters, confusion = figure.subplots(1, 3)
    for axes, rows in zip(scatters, (X, propagated(H, X)), strict=True):
        places = TSNE(max_iter=400, angle=0.8).fit_transform(rows[:MOST_POINTS])
        axes.scatter(*places.T, c=y[:MOST_POINTS])
    confusion.imshow(metrics.confusion_matrix(y, proba.argmax(1)))
    figure.suptitle(metrics.classification_report(y, proba.argmax(1), zero_division=0))
    figure.savefig("out.svg")


def member_weights(H, X):
    own, (members, groups) = normalize(X), H.nonzero()
    co_members = (H.T @ own)[groups] - own[members]
    return np.exp(np.einsum("ij,ij->i", own[members], normalize(co_members)))


def classify_hypergraphs(pieces, kinds):
    RandomForestClassifier(random_state=0).fit([*map(statistics, pieces)], kinds)


# Links. A group is a tuple of positions.


def groups(H):
    return [tuple(group) for group in H.T.tolil().rows]


def split(groups):
    """Three quarters of the distinct groups, and the rest."""
    distinct = list({group for group in groups if len(group) > 1})
    random.Random(0).shuffle(distinct)
    return distinct[len(distinct) // 4 :], distinct[: len(distinct) // 4]


def altered(positives, n_nodes):
    """For each group, five that keep half of its members and are not among the `positives`."""
    rng, known, drawn = random.Random(0), set(positives), []
    for group in positives * 5:
        new = group
        while new in known or len(new) < len(group):
            kept = rng.sample(group, len(group) // 2)
            new = tuple(sorted({*kept, *rng.sample(range(n_nodes), len(group) - len(kept))}))
        drawn.append(new)
    return drawn


def positive_groups(positives):
    return groups(positives.incidence())


def negatives(positive_groups, H):
    return altered(positive_groups, H.shape[0])


def as_rows(groups, n_nodes):
    members = [member for group in groups for member in group]
    offsets = np.cumsum([0, *map(len, groups)])
    return sp.csr_array((np.ones(len(members), "f"), members, offsets), (len(groups), n_nodes))


def pair_counts(groups, n_nodes):
    rows = as_rows(groups, n_nodes)
    counts = rows.T @ rows
    return (counts - sp.diags_array(counts.diagonal())).tocsr()


def described(groups, pairs):
    """A group's size, and its members' mean pair count, shared neighbours and degree."""
    rows = as_rows(groups, pairs.shape[0])
    reach, sizes = rows @ pairs, rows.sum(axis=1)
    shared = reach.power(2).sum(axis=1) - rows @ pairs.power(2).sum(axis=1)
    totals = (reach * rows).sum(axis=1), shared, rows @ np.log1p(pairs.sum(axis=1))
    return np.column_stack([sizes, *(total / sizes for total in totals)])


def examples(positives, pairs, most):
    """Up to `most` positives and their negatives, described, and which are positive."""
    positives = positives[:most]
    both = positives + altered(positives, pairs.shape[0])
    return described(both, pairs), np.arange(len(both)) < len(positives)


def link_model(groups, H):
    seen, hidden = split(groups)
    training = examples(hidden, pair_counts(seen, H.shape[0]), 5000)
    fitted = HistGradientBoostingClassifier(random_state=0).fit(*training)
    return fitted, pair_counts(seen + hidden, H.shape[0])


def likelihoods(link_model, groups):
    fitted, pairs = link_model
    return fitted.predict_proba(described(groups, pairs))[:, 1]


def score(link_model, hg, candidates):
    position = {name: i for i, name in enumerate(hg.nodes)}
    likelihoods(link_model, [[position[name] for name in group] for group in candidates])


def complete(H, position):
    return (H @ H[[position]].toarray()[0]).argpartition(-10)


def propose(link_model, positive_groups, H):
    return likelihoods(link_model, negatives(positive_groups, H)).argsort()[-100:]


def evaluate(groups, H):
    seen, held_out = split(groups)
    fitted, pairs = link_model(seen, H)
    rows, is_positive = examples(held_out, pairs, MOST_SCORED)
    scores = fitted.predict_proba(rows)[:, 1]
    reach = as_rows([group[1:] for group in held_out[:MOST_COMPLETED]], H.shape[0]) @ pairs
    best = [counts.argsort()[-10:] for counts in np.split(reach.data, reach.indptr[1:-1])]
    measures = metrics.roc_auc_score, metrics.average_precision_score
    return [measure(is_positive, scores) for measure in measures], best


def deep_set(hg, X, y):
    plain_deep_set(Dataset("", hg, sp.csr_array(X), y), 0, DEEP_SET_EPOCHS)
