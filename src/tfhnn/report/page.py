"""Gathering what the report's template shows."""

import jinja2
import numpy as np
from sklearn.preprocessing import minmax_scale

from tfhnn import __version__
from tfhnn._runtime.atomic import check_writable, replacing
from tfhnn._typing import Indices, PerNode, StrPath
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.nodes.base import BaseClassifier
from tfhnn.report import charts
from tfhnn.report.projection import before_and_after
from tfhnn.targets.classes import Classes
from tfhnn.targets.summary import ClassSummary

MOST_POINTS = 1000
MOST_DOUBTFUL = 20
MOST_CLASSES = 15  # in the confusion matrix
N_COLOURS = 10


def write_report(
    path: StrPath, model: BaseClassifier, hg: Hypergraph, X: PerNode | None = None
) -> None:
    """Write one self-contained HTML page about a fitted node classifier.

    Parameters
    ----------
    path : path
    model : NodeClassifier or TFHNNClassifier
    hg, X
        The hypergraph and the features that `model` was fitted on.
    """
    check_writable(path)
    check_hypergraph(hg)
    if not isinstance(model, BaseClassifier):
        raise InputError(f"a report describes a node classifier, not a {type(model).__name__}")
    model._check_fitted()
    if not isinstance(model.target_, Classes):
        raise InputError("a report describes one label a node. Print `summary_` instead")
    if tuple(model.nodes_) != tuple(hg.nodes):
        raise InputError("the model was fitted on other nodes. Give the hypergraph used in fit")
    degrees, summary = np.bincount(hg.members, minlength=hg.n_nodes), model.summary_
    loader = jinja2.PackageLoader(__package__)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    page = pages.get_template("report.html").render(
        title=f"{type(model).__name__}, tfhnn {__version__}",
        model=model,
        classes=[str(label) for label in model.classes_.tolist()],
        degrees=degrees,
        hg=hg,
        median_size=np.median(hg.sizes) if hg.n_hyperedges else 0,
        evidence=isinstance(summary, ClassSummary) and _evidence(summary, degrees),
        picture=_picture(model, hg, X),
        doubtful=_doubtful(model),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _evidence(summary: ClassSummary, degrees: Indices) -> dict[str, object]:
    guess, n_classes = summary.predictions.argmax(1), summary.predictions.shape[1]
    shown: Indices = np.arange(n_classes)
    if n_classes > MOST_CLASSES:
        shown = _commonest(summary.truth, n_classes)[: MOST_CLASSES - 1]
    place = np.full(n_classes, len(shown))  # the other classes share the last row and column
    place[shown] = np.arange(len(shown))
    confusion = np.zeros((place.max() + 1,) * 2, int)
    np.add.at(confusion, (place[summary.truth], place[guess]), 1)
    return {
        "accuracy": charts.accuracy(summary),
        "by_degree": charts.by_degree(guess == summary.truth, degrees[summary.rows]),
        "calibration": charts.calibration(guess == summary.truth, summary.predictions.max(1)),
        "shown": shown.tolist(),
        "confusion": confusion.tolist(),
    }


def _picture(model: BaseClassifier, hg: Hypergraph, X: PerNode | None) -> dict[str, object]:
    y, known, settings = model.predictions_.argmax(1), np.zeros(hg.n_nodes, bool), {}
    if summary := model.summary_:
        known[summary.rows], y[summary.rows], settings = True, summary.truth, summary.settings
    # True labels first: colouring by the model's own answers would flatter it.
    order = np.random.default_rng(0).permutation(hg.n_nodes)
    rows = np.sort(order[np.argsort(~known[order], kind="stable")][:MOST_POINTS])
    n_hops, alpha = settings.get("n_hops"), settings.get("alpha", 0.3)
    if not n_hops:  # the model propagated no features
        n_hops, alpha = (8, 0.0) if X is None else (2, 0.3)
    encoder = model.encoder_
    places = before_and_after(hg, encoder.transform(hg, X), encoder, rows, n_hops, alpha)
    titles = "Random vectors" if X is None else "Features", f"After {n_hops} hops, alpha {alpha}"
    return {
        "nodes": list(zip(rows.tolist(), y[rows].tolist(), known[rows].tolist(), strict=True)),
        "plots": dict(zip(titles, map(minmax_scale, places), strict=True)),
        "coloured": _commonest(y[rows], len(model.classes_))[:N_COLOURS].tolist(),
    }


def _doubtful(model: BaseClassifier) -> dict[int, Indices]:
    """The least certain of the unlabelled nodes, each with its two likeliest classes."""
    proba, unlabelled = model.predictions_, ~model.uninformed_
    unlabelled[model.labelled_] = False
    if model.summary_:
        unlabelled[model.summary_.rows] = False
    rows = np.flatnonzero(unlabelled)
    rows = rows[np.argsort(proba.max(1)[rows], kind="stable")[:MOST_DOUBTFUL]]
    return {row: np.argsort(-proba[row], kind="stable")[:2] for row in rows.tolist()}


def _commonest(y: Indices, n_classes: int) -> Indices:
    return np.argsort(-np.bincount(y, minlength=n_classes), kind="stable")
