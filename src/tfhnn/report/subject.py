"""What a report is about: one form for the models of nodes and those of tables."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tfhnn._typing import Indices, PerNode, Table
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.io.options import as_texts
from tfhnn.nodes.base import NodeEstimator
from tfhnn.nodes.stacked import StackedEstimator
from tfhnn.preprocessing.encoder import join_features
from tfhnn.preprocessing.tables import is_table
from tfhnn.report.projection import picture
from tfhnn.tables.importances import importances
from tfhnn.tables.inputs import column_named, frame_of
from tfhnn.tables.stacked import StackedTableEstimator
from tfhnn.targets.answers import Answers
from tfhnn.targets.held_out import HeldOut

SHUFFLED_ROWS = 500

Naming = Callable[[int], Sequence[object]]  # from a position to the cells that tell who it is


@dataclass(frozen=True)
class Subject:
    """`noun` is what the items are. The `answers` at `asked` are for those with no label.

    The cells of `labelled` and `answered` go under `headings`. `groups` and `columns` say how much
    each mattered.
    """

    noun: str
    title: str | None
    n_labels: int
    answers: Answers
    asked: Indices
    held_out: HeldOut | None
    headings: Sequence[str]
    labelled: Naming
    answered: Naming
    facts: dict[str, float]
    groups: dict[str, float] = field(default_factory=dict)
    columns: dict[str, float] = field(default_factory=dict)
    degrees: Indices | None = None
    picture: dict[str, Any] | None = None


def of_nodes(model: NodeEstimator, hg: Any, X: PerNode | None, names: object) -> Subject:
    check_hypergraph(hg)
    if tuple(model.nodes_) != tuple(hg.nodes):
        raise InputError("the model was fitted on other nodes. Give the hypergraph used in fit")
    answers, summary = model.answers(), model.summary_
    degrees = np.bincount(hg.members, minlength=hg.n_nodes)
    given = np.r_[model.labelled_, summary.rows if summary else model.labelled_]
    called = _names_of_nodes(hg, X, names)

    def cells(row: int) -> list[object]:
        return [hg.nodes[row], *([called.get(hg.nodes[row])] if called else [])]

    facts = {
        "nodes": hg.n_nodes,
        "groups": hg.n_hyperedges,
        "memberships": hg.n_memberships,
        "median group size": np.median(hg.sizes) if hg.n_hyperedges else 0,
        "largest group": hg.sizes.max(initial=0),
        "nodes in no group": (degrees == 0).sum(),
        "feature columns": model.encoder_.n_outputs or 0,
    }
    matrix = model.encoder_.transform(hg, X) if X is not None or not model.encoder_.width else None
    held_out, columns = None, {}
    if isinstance(model, StackedEstimator):
        held_out, rows = model.held_out_, np.random.default_rng(0).permutation(hg.n_nodes)
        if matrix is not None and model.pipeline_.own:
            columns = model._own_model().importances(matrix, rows[:SHUFFLED_ROWS])
    return Subject(
        noun="node",
        title=None,
        n_labels=len(model.labelled_),
        answers=answers,
        asked=np.delete(np.arange(hg.n_nodes), given),
        held_out=held_out,
        headings=["Node", "Name"] if called else ["Node"],
        labelled=cells,
        answered=cells,
        facts=facts,
        groups=summary.kinds if summary else {},
        columns=columns,
        degrees=degrees,
        picture=picture(model, hg, matrix),
    )


def _names_of_nodes(hg: Hypergraph, X: PerNode | None, names: Any) -> Mapping[Hashable, object]:
    if names is None or hasattr(names, "items"):
        return {} if names is None else dict(names.items())
    if not (isinstance(names, str) and is_table(X)):
        raise InputError("give `names` as a column of the features, or a mapping from id to name")
    column = _column(pl.DataFrame(join_features(hg, X).table), names)
    return dict(zip(hg.nodes, column, strict=True))


def _column(frame: pl.DataFrame, name: str) -> pl.Series:
    return frame[name if name in frame else column_named(name, frame.columns)]


def of_table(model: StackedTableEstimator, X: Any, new: Table | None, names: Any) -> Subject:
    headings, history = as_texts(names), model.history_
    if headings and X is None:
        raise InputError("`names` are columns of the rows given to fit. Give those as X")
    if X is not None and frame_of(X).height <= model.held_out_.rows.max():
        raise InputError("the model was fitted on more rows. Give those of the fit as X")

    def naming(table: Table | None) -> Naming:
        if table is None or not headings:
            return lambda row: [row]
        frame = frame_of(table)
        return pl.DataFrame([_column(frame, name) for name in headings]).row

    none = Answers.plain(model.target_, model.summary_, model.held_out_.predictions[:0])
    answers = none if new is None else model.answers(new)
    facts: dict[str, float] = {
        "rows in the history": len(history.own.rows),
        "columns of ids": len(history.schema.keys),
        "other columns": len(model.featuriser_.own.used),
        "related tables": len(history.related.sources),
    }
    groups, columns = importances(model.stack_, model.featuriser_, history.schema)
    return Subject(
        noun="row",
        title=history.title,
        n_labels=model.n_labels_,
        answers=answers,
        asked=np.arange(len(answers.predictions)),
        held_out=model.held_out_,
        headings=headings or ["Row"],
        labelled=naming(X),
        answered=naming(new),
        facts=facts,
        groups=groups,
        columns=columns,
    )
