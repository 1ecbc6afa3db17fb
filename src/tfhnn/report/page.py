"""Putting the report together."""

from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np

from tfhnn import __version__
from tfhnn.atomic import StrPath, check_writable, replacing
from tfhnn.errors import InputError
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.nodes.base import NodeModel
from tfhnn.report import charts, evidence
from tfhnn.report.layout import before_and_after
from tfhnn.report.markup import facts, section, shortened, table, tag

MOST_POINTS = 1000
MOST_DOUBTFUL = 20
POLICY = "default-src 'none'; style-src 'unsafe-inline'"  # no script runs, and nothing is fetched


def write_report(path: StrPath, model: NodeModel, hg: Hypergraph, X: Any = None) -> None:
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
    if not isinstance(model, NodeModel):
        raise InputError(f"a report describes a node classifier, not a {type(model).__name__}")
    proba, uninformed = model.infer()
    if tuple(model.nodes_) != tuple(hg.nodes):
        raise InputError("the model was fitted on other nodes. Give the hypergraph used in fit")
    classes = [str(label) for label in model.classes_.tolist()]
    degrees = np.bincount(hg.members, minlength=hg.n_nodes)
    summary = model.summary_
    sections = [_data(model, hg, degrees, uninformed)]
    if summary is None or not len(summary.truth):
        sections.append(section("Accuracy", "There are too few labels to hold any out."))
    else:
        sections += [
            evidence.accuracy(summary),
            evidence.by_degree(summary, degrees),
            evidence.calibration(summary),
            evidence.confusion(summary, classes),
        ]
    sections += [
        _picture(model, hg, X, proba.argmax(1), classes),
        _doubtful(model, hg, proba, uninformed, degrees, classes),
    ]
    page = _page(f"{type(model).__name__}, tfhnn {__version__}", sections)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _page(subtitle: str, sections: list[Element]) -> str:
    title = "Node classification report"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", files(__package__).joinpath("style.css").read_text("utf-8")),
    )
    body = tag("body", tag("h1", title), tag("p", subtitle), tag("main", *sections))
    return "<!DOCTYPE html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", "html")


def _data(model: NodeModel, hg: Hypergraph, degrees: Any, uninformed: Any) -> Element:
    counts = {
        "nodes": hg.n_nodes,
        "groups": hg.n_hyperedges,
        "memberships": hg.n_memberships,
        "median group size": np.median(hg.sizes) if hg.n_hyperedges else 0,
        "largest group": hg.sizes.max(initial=0),
        "nodes in no group": np.sum(degrees == 0),
        "labelled nodes": len(model.labelled_),
        "classes": len(model.classes_),
        "feature columns": model.encoder_.width or 0,
        "uninformed nodes": uninformed.sum(),
    }
    return section("Data", "", facts({name: f"{count:,.10g}" for name, count in counts.items()}))


def _picture(model: NodeModel, hg: Hypergraph, X: Any, y: Any, classes: list[str]) -> Element:
    known, settings = np.zeros(hg.n_nodes, bool), {}
    if summary := model.summary_:
        known[summary.rows], y[summary.rows], settings = True, summary.truth, summary.settings
    # True labels first: colouring by the model's own answers would flatter it.
    order = np.random.default_rng(0).permutation(hg.n_nodes)
    rows = np.sort(order[np.argsort(~known[order], kind="stable")][:MOST_POINTS])
    n_hops, alpha = settings.get("n_hops"), settings.get("alpha", 0.3)
    if not n_hops:  # the model passed no features along
        n_hops, alpha = (8, 0.0) if X is None else (2, 0.3)
    X = model.encoder_.transform(hg, X)
    places = before_and_after(hg, X, model.encoder_.standardise, rows, n_hops, alpha)
    y = y[rows]
    shown = evidence.commonest(y, len(classes))[: len(charts.COLOURS)].tolist()
    palette = dict(zip(shown, charts.COLOURS, strict=False))
    colours = [palette.get(label, charts.GREY) for label in y.tolist()]
    pairs = zip(rows.tolist(), y.tolist(), strict=True)
    hints = [f"{shortened(hg.nodes[row])}: {shortened(classes[label])}" for row, label in pairs]
    titles = "Random vectors" if X is None else "Features", f"After {n_hops} hops, alpha {alpha}"
    plots = [
        charts.scatter(title, points, colours, hints, known[rows])
        for title, points in zip(titles, places, strict=True)
    ]
    names = [classes[label] for label in shown] + ["(other classes)"] * (len(shown) < len(classes))
    note = (
        f"{len(rows):,} of {hg.n_nodes:,} nodes. Near points have similar values, and labels play "
        "no part in placing them. A solid point shows a held-out label, and a faint one the "
        "model's answer."
    )
    parts = tag("div", *plots, class_="pair"), charts.legend([*charts.COLOURS, charts.GREY], names)
    return section("Before and after propagation", note, *parts, wide=True)


def _doubtful(
    model: NodeModel, hg: Hypergraph, proba: Any, uninformed: Any, degrees: Any, classes: list[str]
) -> Element:
    open_ = ~uninformed
    open_[model.labelled_] = False
    if model.summary_:
        open_[model.summary_.rows] = False
    rows = np.flatnonzero(open_)
    rows = rows[np.argsort(proba.max(1)[rows], kind="stable")[:MOST_DOUBTFUL]]
    lines = []
    for row in rows.tolist():
        best = np.argsort(-proba[row], kind="stable")[:2]
        answers = [text for c in best for text in (shortened(classes[c]), f"{proba[row, c]:.1%}")]
        lines.append([shortened(hg.nodes[row], 80), *answers, f"{degrees[row]:,}"])
    note = "The unlabelled nodes most worth checking." if lines else "There are none to list."
    if uninformed.any():
        note += f" Left out: {uninformed.sum():,} with no features and no path to a label."
    header = "Node", "Answer", "Probability", "Runner-up", "Probability", "Groups"
    return section("Least certain nodes", note, *[table(header, lines)][: len(lines)], wide=True)
