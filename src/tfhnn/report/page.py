"""Gathering what the report's template shows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import jinja2

from tfhnn import __version__
from tfhnn._runtime.atomic import check_writable, replacing
from tfhnn._typing import PerNode, StrPath, Table
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.nodes.base import NodeEstimator
from tfhnn.report.listings import listings
from tfhnn.report.opening import MEASURES, opening
from tfhnn.report.results import results
from tfhnn.report.subject import of_nodes, of_table
from tfhnn.tables.stacked import StackedTableEstimator


def write_report(
    path: StrPath,
    model: NodeEstimator | StackedTableEstimator,
    hg: Hypergraph | None = None,
    X: PerNode | None = None,
    *,
    new: Table | None = None,
    names: str | Sequence[str] | Mapping[Hashable, object] | None = None,
    title: str | None = None,
) -> None:
    """Write one self-contained HTML page about a fitted model of nodes or of a table's rows.

    Parameters
    ----------
    path : path
    model : classifier or regressor
    hg, X
        The hypergraph and the features of the fit. For a table's model, only its rows.
    new : table, optional
        For a table's model, the rows to predict.
    names : column of `X`, optional
        What each node or row is called. Nodes may have a mapping from id to name instead, and rows
        several columns.
    title : str, optional
        What the labels are, such as "price". A table's model knows the name of its own.
    """
    check_writable(path)
    if not isinstance(model, NodeEstimator | StackedTableEstimator):
        raise InputError(
            f"a report describes a model of nodes or rows, not a {type(model).__name__}"
        )
    model._check_fitted()
    if isinstance(model, StackedTableEstimator):
        subject = of_table(model, hg if X is None else X, new, names)
    elif new is None:
        subject = of_nodes(
            model, getattr(model, "hypergraph_", None) if hg is None else hg, X, names
        )
    else:
        raise InputError("`new` is for a table's model. Leave it out")
    subject = replace(subject, title=title or subject.title)
    loader = jinja2.PackageLoader(__package__)
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    page = pages.get_template("report.html").render(
        made_by=f"{type(model).__name__}, tfhnn {__version__}",
        subject=subject,
        summary=model.summary_,
        classes=[str(label) for label in getattr(model.target_, "classes", ())],
        measure=model.summary_ and MEASURES[model.summary_.title],
        opening=opening(subject),
        results=results(subject),
        listings=listings(subject),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
