"""What both node classifiers share: their inputs, and the forms of their predictions."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.errors import DataWarning, InputError, check_number, examples
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.inputs import FeatureEncoder, Known, join_features, join_labels
from tfhnn.inputs.classes import check_classes
from tfhnn.inputs.tables import locate
from tfhnn.memory import check_available
from tfhnn.model import Model, encode_classes
from tfhnn.summary import Summary

Proba = NDArray[np.float32]


@dataclass(frozen=True)
class Labels:
    """The positions of some nodes, and the index of each one's class."""

    rows: NDArray[np.intp]
    y: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> "Labels":
        return Labels(self.rows[chosen], self.y[chosen])


@dataclass(frozen=True)
class Problem:
    """A checked request to fit. `validation` may be empty."""

    hg: Hypergraph
    X: Any
    encoder: FeatureEncoder
    described: NDArray[np.bool_]
    n_classes: int
    train: Labels
    validation: Labels


class NodeModel(Model):
    """A classifier of nodes. Subclasses supply `_fit` and `_predict`."""

    _saved: ClassVar[tuple[str, ...]] = (
        "classes_",
        "nodes_",
        "encoder_",
        "labelled_",
        "proba_",
        "uninformed_",
        "summary_",
    )

    classes_: NDArray[Any]
    nodes_: Any
    encoder_: FeatureEncoder
    labelled_: NDArray[np.intp]
    proba_: Proba
    uninformed_: NDArray[np.bool_]
    summary_: Summary | None

    def fit(
        self,
        hg: Hypergraph,
        X: Any,
        labels: Any,
        validation: Any = None,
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
            Or one entry for each of `hg.nodes`, with None or NaN for unknown.
        validation : like `labels`, optional
            Other nodes' labels, which only choose settings and stop training.
        exact_labels : bool, default False
            Take every label as a class, even if the labels look like amounts or like lists.
        """
        check_hypergraph(hg)
        rows, values = join_labels(hg, labels)
        held, held_values = join_labels(hg, {} if validation is None else validation, "validation")
        if len(both := np.intersect1d(rows, held)):
            raise InputError(
                f"{len(both):,} nodes are in both `labels` and `validation`: "
                f"{examples(hg.nodes[i] for i in both)}. Keep each in one"
            )
        if not exact_labels:
            check_classes(values + held_values)
        encode_classes(values)  # the training labels alone must hold two classes
        classes, y = encode_classes(values + held_values)
        what = f"predicting {len(classes):,} classes for {hg.n_nodes:,} nodes"
        check_available(
            self._bytes_needed(hg, X is not None, len(rows), len(classes)),
            what,
            "Merge the rare classes",
        )
        X = join_features(hg, X)
        encoder = FeatureEncoder.fit(hg, X, Known(rows, values, getattr(labels, "name", None)))
        train, valid = Labels(rows, y[: len(rows)]), Labels(held, y[len(rows) :])
        features = encoder.transform(hg, X), encoder, encoder.described(hg, X)
        with jit.sparing(hg):
            fitted = self._fit(Problem(hg, *features, len(classes), train, valid))
        self._keep(classes=classes, nodes=hg.nodes, encoder=encoder, labelled=rows, **fitted)
        return self

    def _bytes_needed(
        self, hg: Hypergraph, has_features: bool, n_labels: int, n_classes: int
    ) -> int:
        """About the memory of a fit, as far as it grows with the classes."""
        return 12 * hg.n_nodes * n_classes

    def _fit(self, problem: Problem) -> dict[str, Any]:
        """The other fitted attributes, by name."""
        raise NotImplementedError

    def _predict(self, hg: Hypergraph, X: Any, described: Any) -> tuple[Proba, NDArray[np.bool_]]:
        """Probabilities on another hypergraph, and which of its nodes nothing is known about."""
        raise NotImplementedError

    def _labelled_in(self, hg: Hypergraph) -> NDArray[np.intp]:
        """Where each of `labelled_` is in another hypergraph, or -1."""
        found = locate(hg, [self.nodes_[row] for row in self.labelled_.tolist()])
        if (found < 0).all():
            message = (
                f"none of the labelled nodes is in this hypergraph, whose nodes look like "
                f"{examples(hg.nodes)}, so no label can reach them. Give the old groups too"
            )
            warnings.warn(message, DataWarning, stacklevel=5)
        return found

    def infer(self, hg: Hypergraph | None = None, X: Any = None) -> tuple[Proba, NDArray[np.bool_]]:
        """`predict_proba`, and for each node whether it has no features and no path to a label.

        Such a node's probabilities are only the shares of the classes.
        """
        self._check_fitted()
        if hg is None:
            if X is not None:
                raise InputError("give the hypergraph along with its features: predict(hg, X)")
            return self.proba_.copy(), self.uninformed_.copy()
        check_hypergraph(hg)
        if not hg.n_nodes:
            return self.proba_[:0].copy(), self.uninformed_[:0].copy()
        X = join_features(hg, X)
        with jit.sparing(hg):
            return self._predict(hg, self.encoder_.transform(hg, X), self.encoder_.described(hg, X))

    def predict_proba(self, hg: Hypergraph | None = None, X: Any = None) -> Proba:
        """Probabilities of shape (n_nodes, n_classes), in the order of `hg.nodes` and `classes_`.

        With no arguments they are for the hypergraph given to `fit`. Another one, with its
        features, may have new nodes and hyperedges. Nodes are recognised by id.
        """
        return self.infer(hg, X)[0]

    def predict(self, hg: Hypergraph | None = None, X: Any = None) -> NDArray[Any]:
        """The most probable label of each node. See `predict_proba`."""
        best = self.predict_proba(hg, X).argmax(1)
        return self.classes_[best]

    def predict_set(
        self, hg: Hypergraph | None = None, X: Any = None, *, coverage: float = 0.9
    ) -> NDArray[np.bool_]:
        """Conformal sets, of shape (n_nodes, n_classes): the classes that each node may have.

        On average over unlabelled nodes that resemble the labelled ones, a share `coverage` of
        the sets hold the true class. With too few labels to promise that, a set has every class.
        """
        if isinstance(hg, float):
            raise InputError(f"give the coverage by name: predict_set(coverage={hg})")
        return self.predict_proba(hg, X) >= self.threshold(coverage)

    def threshold(self, coverage: float) -> float:
        """The probability that a class needs to be in a set of `predict_set`."""
        self._check_fitted()
        check_number("coverage", coverage, 0, 1, "()")
        return self.summary_.threshold(coverage) if self.summary_ else 0.0


def mark_uninformed(
    proba: Proba, hg: Hypergraph, described: Any, labelled: Any, shares: Any
) -> NDArray[np.bool_]:
    """Find the nodes with no features and no path to a label, and give them the class shares."""
    uninformed = ~described
    if uninformed.any():
        uninformed &= ~_reaches(hg, labelled)
    proba[uninformed] = shares
    return uninformed


def _reaches(hg: Hypergraph, sources: Any) -> NDArray[np.bool_]:
    """For each node, whether a path of hyperedges with weight joins it to one of `sources`."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    # A graph on nodes and hyperedges, in which each hyperedge points to its members.
    kept = hg if hg.weights.all() else hg.select(hg.weights > 0)
    offsets = np.concatenate([np.zeros(hg.n_nodes, np.int32), kept.offsets])
    size = len(offsets) - 1
    graph = csr_array((np.ones(kept.n_memberships), kept.members, offsets), (size, size))
    count, component = connected_components(graph, directed=False)
    reached = np.zeros(count, bool)
    reached[component[: hg.n_nodes][sources]] = True
    return reached[component[: hg.n_nodes]]
