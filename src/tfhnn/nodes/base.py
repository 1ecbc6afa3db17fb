"""What all node estimators share: their inputs, and the forms of their predictions."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.utils import Tags

from tfhnn._runtime.memory import check_available
from tfhnn._typing import Dense, Indices, Mask, Matrix, PerNode
from tfhnn.estimator import Estimator
from tfhnn.exceptions import DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.model_selection.folds import Labels
from tfhnn.nodes.problem import without_leaks
from tfhnn.persistence.state import State
from tfhnn.preprocessing.encoder import FeatureEncoder, join_features
from tfhnn.preprocessing.labels import Known, join_labels
from tfhnn.preprocessing.series import as_column
from tfhnn.preprocessing.tables import locate
from tfhnn.stacking.fitting import Problem
from tfhnn.targets.answers import Answers
from tfhnn.targets.base import Target
from tfhnn.targets.classes import Classes
from tfhnn.targets.label_sets import LabelSets
from tfhnn.targets.summary import SetSummary, Summary


class NodeEstimator(Estimator):
    """Subclasses name their `_target`, and supply `_fit` and `_predict`."""

    _target: ClassVar[type[Target]]
    _state: ClassVar[tuple[str, ...]] = "target", "nodes", "encoder", "labelled"
    _state += "predictions", "uninformed", "unrepresented", "summary"

    target_: Target
    nodes_: Sequence[Hashable]
    encoder_: FeatureEncoder
    labelled_: Indices
    predictions_: Dense
    uninformed_: Mask
    unrepresented_: Mask
    summary_: Summary | None

    def fit(
        self,
        hg: Hypergraph,
        X: PerNode | None,
        labels: PerNode,
        validation: PerNode | None = None,
        *,
        exact_labels: bool = False,
    ) -> Self:
        """Learn from the labelled nodes, and predict all.

        Parameters
        ----------
        hg : Hypergraph
        X : table, mapping, array or sparse matrix of shape (n_nodes, n_features), or None
            A table or mapping is joined by id, and an array by position with `hg.nodes`.
        labels : mapping from node id to label, Series or table
            Or one entry for each of `hg.nodes`, with None or NaN for unknown. For
            `NodeClassifier`, lists or sets mean several labels, and so does a matrix of 0 and 1.
        validation : like `labels`, optional
            Other nodes' labels, which only choose settings and stop training. For
            `NodeClassifier`, the class shares are such a setting if `labels` are out of proportion.
        exact_labels : bool, default False
            Take every label as a class, even if the labels look like amounts or like lists.
        """
        check_hypergraph(hg)
        validation, numbers = {} if validation is None else validation, self._target.numeric
        rows, values = join_labels(hg, labels, "labels", numbers)
        held, held_values = join_labels(hg, validation, "validation", numbers)
        if len(both := np.intersect1d(rows, held)):
            raise InputError(
                f"{len(both):,} nodes are in both `labels` and `validation`: "
                f"{examples(hg.nodes[i] for i in both)}. Keep each in one"
            )
        chosen = self._target_for(values + held_values)
        if not exact_labels:
            chosen.check(values + held_values)
        target, y = chosen.fit(values + held_values, len(values))
        if (
            isinstance(target, Classes)
            and len(held) >= 5
            and not np.isin(y[len(rows) :], y[: len(rows)]).any()
        ):
            raise InputError(
                f"the validation labels, such as {examples(held_values)}, share no class with the "
                f"others, such as {examples(values)}. Check that they are of the same kind"
            )
        need = self._bytes_needed(hg, X is not None, len(rows), target.width)
        what = f"predicting {target.width:,} classes for {hg.n_nodes:,} nodes"
        check_available(need, what, "Merge the rare classes")
        X = join_features(hg, X)
        encoder = FeatureEncoder.fit(hg, X, Known(rows, values, getattr(labels, "name", None)))
        train, valid = Labels(target, rows, y[: len(rows)]), Labels(target, held, y[len(rows) :])
        matrix = encoder.transform(hg, X)
        if (fewer := without_leaks(encoder, matrix, np.union1d(rows, held))) is not encoder:
            encoder, matrix = fewer, fewer.transform(hg, X)
        state: State = {"target": target, "nodes": hg.nodes, "encoder": encoder, "labelled": rows}
        state |= self._fit(Problem(hg, matrix, encoder, encoder.described(hg, X), train, valid))
        state["summary"] = state["summary"] and state["summary"].without(encoder.left_out)
        return self._set_state(**state)

    def _target_for(self, values: Sequence[object]) -> type[Target]:
        return self._target

    def _bytes_needed(self, hg: Hypergraph, has_features: bool, n_labels: int, width: int) -> int:
        """About the memory of a fit, as far as it grows with the target's width."""
        return 12 * hg.n_nodes * width

    def _fit(self, problem: Problem) -> State:
        """The rest of the fitted state."""
        raise NotImplementedError

    def _predict(self, hg: Hypergraph, X: Matrix, described: Mask) -> Answers:
        """`answers`, for checked inputs."""
        raise NotImplementedError

    def _fitted_answers(self) -> Answers:
        answers = Answers.plain(self.target_, self.summary_, self.predictions_)
        return replace(answers, uninformed=self.uninformed_, unrepresented=self.unrepresented_)

    def _encoded(self, hg: Hypergraph, X: PerNode | None) -> tuple[Matrix, Mask]:
        X = join_features(hg, X)
        return self.encoder_.transform(hg, X), self.encoder_.described(hg, X)

    def _unrepresented_at(self, before: Indices) -> Mask:
        """For the nodes that had these positions at the fit. New ones, at -1, go with the most."""
        most = self.unrepresented_.sum() > (len(self.nodes_) - len(self.labelled_)) / 2
        return np.where(before < 0, most, self.unrepresented_[before])

    def _positions_at_fit(self, hg: Hypergraph) -> Indices:
        found, before = locate(hg, self.nodes_), np.full(hg.n_nodes, -1)
        before[found[found >= 0]] = np.flatnonzero(found >= 0)
        return before

    def _locate(self, hg: Hypergraph) -> Indices:
        """Where each of `labelled_` is in another hypergraph, or -1."""
        return locate(hg, [self.nodes_[row] for row in self.labelled_.tolist()])

    def _labelled_in(self, hg: Hypergraph) -> Indices:
        """`_locate`, with a warning if none is there."""
        found = self._locate(hg)
        if (found < 0).all():
            message = (
                f"none of the labelled nodes is in this hypergraph, whose nodes look like "
                f"{examples(hg.nodes)}, so no label can reach them. Give the old groups too"
            )
            warnings.warn(message, DataWarning, stacklevel=5)
        return found

    def answers(self, hg: Hypergraph | None = None, X: PerNode | None = None) -> Answers:
        """All that the model says of each node, from one pass. See `predict`."""
        self._check_fitted()
        if hg is None:
            if X is not None:
                raise InputError("give the hypergraph along with its features: predict(hg, X)")
            return self._fitted_answers()
        if isinstance(hg, float):
            raise InputError(f"give the coverage by name, as in predict_set(coverage={hg})")
        check_hypergraph(hg)
        if not hg.n_nodes:
            return Answers.plain(self.target_, self.summary_, self.predictions_[:0])
        return self._predict(hg, *self._encoded(hg, X))

    def predict_frame(
        self,
        hg: Hypergraph | None = None,
        X: PerNode | None = None,
        *,
        coverage: float | None = None,
        positive: Hashable | None = None,
    ) -> pl.DataFrame:
        """The table that the command line writes, with a column `node`. See `predict`.

        With `coverage`, it has sets of possible labels, or intervals other than those of 90%.
        `positive` names the one of two classes whose probability has a column.
        """
        columns = self.answers(hg, X).columns("label", coverage, positive)
        return pl.DataFrame({"node": as_column(self.nodes_ if hg is None else hg.nodes)} | columns)

    def predict(self, hg: Hypergraph | None = None, X: PerNode | None = None) -> np.ndarray:
        """The label of each node, in the order of `hg.nodes`.

        With no arguments, of the hypergraph given to `fit`. Another one, with its features, may
        have new nodes and hyperedges. Nodes are recognised by id.
        """
        return self.answers(hg, X).decoded


class BaseClassifier(NodeEstimator):
    """A node estimator whose predictions are the probabilities of classes."""

    _target = Classes

    target_: Classes | LabelSets
    summary_: SetSummary | None

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.classes

    def predict_proba(self, hg: Hypergraph | None = None, X: PerNode | None = None) -> Dense:
        """Probabilities of shape (n_nodes, n_classes), by `classes_`. See `predict`."""
        return self.answers(hg, X).predictions.copy()

    def predict_set(
        self, hg: Hypergraph | None = None, X: PerNode | None = None, *, coverage: float = 0.9
    ) -> Mask:
        """Conformal sets, of shape (n_nodes, n_classes): the classes that each node may have.

        On average over the unlabelled nodes, a share `coverage` of the sets hold the true class.
        With too few labels to promise that, a set has every class.
        Where nodes have several labels, the sets hold that share of the true labels.
        """
        return self.answers(hg, X).sets(coverage)

    def __sklearn_tags__(self) -> Tags:
        # ClassifierMixin would also bring a `score`, which would count the labels it was given.
        return replace(super().__sklearn_tags__(), estimator_type="classifier")


def mark_uninformed(
    predictions: Dense, hg: Hypergraph, described: Mask, labelled: Indices, prior: Dense
) -> Mask:
    """Find the nodes with no features and no path to a label, and give them the prior."""
    uninformed = ~described
    if uninformed.any():
        uninformed &= ~_reaches(hg, labelled)
        # Equal priors come from labels chosen by quota. The others' predictions break that tie.
        lean = ~uninformed @ predictions / len(predictions) - prior
        predictions[uninformed] = prior + 1e-6 * lean * (len(prior) > 1)
    return uninformed


def _reaches(hg: Hypergraph, sources: Indices) -> Mask:
    """For each node, whether a path of hyperedges with weight joins it to one of `sources`."""
    # A graph on nodes and hyperedges, in which each hyperedge points to its members.
    kept = hg if hg.weights.all() else hg.select(hg.weights > 0)
    offsets = np.concatenate([np.zeros(hg.n_nodes, np.int32), kept.offsets])
    size = len(offsets) - 1
    graph = sp.csr_array((np.ones(kept.n_memberships), kept.members, offsets), (size, size))
    component = connected_components(graph, directed=False)[1][: hg.n_nodes]
    return np.isin(component, component[sources])
