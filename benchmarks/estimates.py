"""Whether what a model says of itself is true of the nodes that it predicts.

python benchmarks/estimates.py bias [SET ...] [--ways popular ...] [--features] [--seeds 3]
python benchmarks/estimates.py margins [--draws 200]
python benchmarks/estimates.py other-groups [SET ...]   # thinner and denser than at the fit
python benchmarks/estimates.py leaks [SET ...]
python benchmarks/estimates.py label-issues [--seeds 3]  # needs `pip install cleanlab`
"""

import argparse
import warnings

import numpy as np
import polars as pl
import scipy.sparse as sp
from common import header, load, row
from published_tables import netflix_rating

import tfhnn
from tfhnn import Hypergraph, NodeClassifier

SETS = "walmart", "dblp-ca", "cora-ca", "citeseer", "house", "congress"


def how_many(data):
    return min(2000, len(data.labels) // 4)


def at_random(data, rng, count=None):
    return rng.permutation(len(data.labels))[: count or how_many(data)]


def popular(data, rng):
    degrees = data.hypergraph.degrees
    return np.argsort(-degrees - rng.random(len(degrees)))[: how_many(data)]


def drawn(weights, data, rng):
    return rng.choice(len(weights), how_many(data), False, weights / weights.sum())


def whole_groups(data, rng):
    H, chosen = data.hypergraph.incidence(), set()
    for group in rng.permutation(H.shape[1]):
        chosen |= {*H.indices[H.indptr[group] : H.indptr[group + 1]].tolist()}
        if len(chosen) >= how_many(data):
            break
    return np.array(sorted(chosen))


def by_quota(data, rng):
    order = rng.permutation(len(data.labels))
    return np.concatenate([order[data.labels[order] == c][:20] for c in np.unique(data.labels)])


def by_feature(data, rng):
    score = data.features @ rng.normal(size=data.features.shape[1])
    return drawn(np.exp(1.5 * (score - score.mean()) / score.std()), data, rng)


WAYS = {
    "random": at_random,
    "popular": popular,
    "by-degree": lambda data, rng: drawn(data.hypergraph.degrees + 0.1, data, rng),
    "groups": whole_groups,
    "quota": by_quota,
    "by-class": lambda data, rng: drawn(np.where(data.labels % 2, 4.0, 1), data, rng),
    "by-feature": by_feature,
}
JUDGED = "Accuracy", "Mean probability", "90% sets cover", "Their size"


def judged(model, y, rows, *inputs):
    answers = model.answers(*inputs)
    sets = answers.sets(0.9)[rows]
    covered = (sets & (model.classes_ == y[rows, None])).any(1)
    shares = (answers.decoded == y)[rows], answers.predictions[rows].max(1), covered
    return [*(100 * share.mean() for share in shares), sets.sum(1).mean()]


def bias(args):
    header("Set", "Labels", "Printed", *JUDGED, "Commonest class")
    for name in args.sets or SETS:
        data = load(name)
        for way in args.ways:
            for seed in range(args.seeds):
                rows = WAYS[way](data, np.random.default_rng(seed))
                X = data.features if args.features else None
                model = NodeClassifier(random_state=seed)
                model.fit(data.hypergraph, X, data.labels_of(rows))
                rest, score = np.delete(np.arange(len(data.labels)), rows), model.summary_.score
                printed = "withheld" if score is None else 100 * score
                commonest = 100 * np.bincount(data.labels[rest]).max() / len(rest)
                row(name, way, printed, *judged(model, data.labels, rest), commonest)


def margins(args):
    header("Set", "Labels", "Printed", *JUDGED, "Mean margin", "It holds", "Withheld")
    for name, count in (("house", 400), ("citeseer", 40)):
        data, runs = load(name), []
        for seed in range(args.draws):
            rows = at_random(data, np.random.default_rng(seed), count)
            summary = (
                (model := NodeClassifier())
                .fit(data.hypergraph, None, data.labels_of(rows))
                .summary_
            )
            found = judged(model, data.labels, np.delete(np.arange(len(data.labels)), rows))
            if summary.score is not None:
                holds = abs(summary.score - found[0] / 100) <= summary.margin
                runs.append([100 * summary.score, *found, 100 * summary.margin, 100 * holds])
        row(name, count, *np.mean(runs, 0), args.draws - len(runs))


def other_groups(args):
    header("Set", "Groups given to predict", *JUDGED)
    for name in args.sets or SETS[:3]:
        data, rng = load(name), np.random.default_rng(0)
        rows, H = at_random(data, rng, len(data.labels) // 2), data.hypergraph.incidence()
        model = NodeClassifier().fit(data.hypergraph, None, data.labels_of(rows))
        asked = rng.permutation(np.delete(np.arange(len(data.labels)), rows))[: how_many(data) // 2]
        given = {"all": H, "all, five times": sp.hstack([H] * 5)}
        given["those of the nodes asked about"] = H[:, H[asked].sum(0) > 0]
        given["a random third"] = H[:, rng.random(H.shape[1]) < 1 / 3]
        for title, part in given.items():
            hg = Hypergraph.from_incidence(part, nodes=data.hypergraph.nodes)
            row(name, title, *judged(model, data.labels, asked, hg))


def leaks(args):
    header("Set", "Column", "Printed", "Accuracy")
    for name in args.sets or ("cora-ca", "citeseer", "house"):
        data = load(name)
        y, rows = data.labels, at_random(data, np.random.default_rng(0), len(data.labels) // 2)
        known = np.isin(np.arange(len(y)), rows)
        X = data.features.toarray() if sp.issparse(data.features) else data.features
        table = pl.DataFrame(X).with_columns(node=np.arange(len(y)))
        columns = {"none": None, "class code, or empty": np.where(known, 10.0 * y + 3, np.nan)}
        columns["row number, sorted by label"] = np.where(known, y, 99).argsort().argsort()
        for title, column in columns.items():
            given = table if column is None else table.with_columns(extra=column)
            model = NodeClassifier().fit(data.hypergraph, given, data.labels_of(rows))
            row(
                name,
                title,
                100 * model.summary_.score,
                100 * np.mean((model.predict() == y)[~known]),
            )


def changed(y, rng):
    wrong, (classes, codes) = rng.random(len(y)) < 0.05, np.unique(y, return_inverse=True)
    return classes[(codes + wrong * rng.integers(1, len(classes), len(y))) % len(classes)], wrong


def by_cleanlab(X, y):
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    codes = np.unique(y, return_inverse=True)[1]
    proba = cross_val_predict(LogisticRegression(max_iter=300), X, codes, method="predict_proba")
    return get_label_quality_scores(codes, proba).argsort()


def label_issues(args):
    """The logistic regression gets the groups too, as columns of 0 and 1."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    cora, (titles, ratings, _, options, _) = load("cora-ca"), netflix_rating()
    titles = titles.with_row_index("node")
    lists = titles.with_columns(pl.col(options["groups"]).str.split(", "))
    hg = tfhnn.io.from_shared_values(lists, options["groups"])
    own = titles.select("node", "type", "release_year", "duration", "description")
    words = TfidfVectorizer(min_df=3).fit_transform(titles["description"])
    dummies = (
        titles.select("type", pl.col("release_year") // 10, "duration").to_dummies().to_numpy()
    )
    header("Set", "Model", "Changed labels in the first 100", "cleanlab", "With the groups too")
    for name, groups, X, y, flat in (
        ("cora-ca", cora.hypergraph, cora.features, cora.labels, cora.features),
        ("netflix", hg, own, ratings, sp.hstack([words, sp.csr_array(dummies)])),
    ):
        runs = {}
        for seed in range(args.seeds):
            given, wrong = changed(y, np.random.default_rng(seed))
            found = {"nodes": NodeClassifier().fit(groups, X, given).label_issues()}
            if name == "netflix":
                model = tfhnn.TableClassifier(**options).fit(titles.drop("node"), given)
                found["table"] = model.label_issues()
            peers = (flat, sp.hstack([flat, groups.incidence()]))
            theirs = [wrong[by_cleanlab(part.tocsr(), given)[:100]].sum() for part in peers]
            for title, issues in found.items():
                runs.setdefault(title, []).append([wrong[issues["node"][:100]].sum(), *theirs])
        for title, counts in runs.items():
            row(name, title, *np.mean(counts, 0))


if __name__ == "__main__":
    actions = {
        f.__name__.replace("_", "-"): f for f in (bias, margins, other_groups, leaks, label_issues)
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=actions)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--features", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--draws", type=int, default=200)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tfhnn.DataWarning)
    actions[arguments.action](arguments)
