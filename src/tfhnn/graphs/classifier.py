"""The classifier of whole hypergraphs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from tfhnn import jit
from tfhnn.embedding import Embedding, Numbers, Topics
from tfhnn.errors import InputError
from tfhnn.graphs.pooling import pool
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.inputs import FeatureEncoder, feature_matrix
from tfhnn.inputs.classes import check_classes
from tfhnn.inputs.labels import plain_labels
from tfhnn.inputs.tables import is_table
from tfhnn.learners.blend import Blend
from tfhnn.learners.folds import Folds
from tfhnn.learners.kernel import KernelRidge
from tfhnn.learners.trees import Forest
from tfhnn.matrices import map_rows
from tfhnn.model import Model, encode_classes
from tfhnn.summary import Summary

Array = NDArray[np.float32]

EXPECTED = {"kernel": 0.5, "forest": 0.5}


class HypergraphClassifier(ClassifierMixin, BaseEstimator, Model):
    """Label whole hypergraphs. Nothing to tune.

    All hypergraphs are propagated in one batch, from structural features and any given ones.
    Statistics over nodes and hyperedges then go to a kernel ridge and a random forest, whose
    opinions are blended.

    Parameters
    ----------
    random_state : int or None, default 0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    summary_ : Summary
        Cross-validated accuracy and macro-F1.

    Examples
    --------
    >>> stars = [Hypergraph([[0, i] for i in range(1, n)]) for n in range(4, 12)]
    >>> paths = [Hypergraph([[i - 1, i] for i in range(1, n)]) for n in range(4, 12)]
    >>> model = HypergraphClassifier().fit(stars + paths, ["star"] * 8 + ["path"] * 8)
    >>> model.predict([Hypergraph([["hub", leaf] for leaf in "abcde"])]).tolist()
    ['star']
    """

    _saved = (
        "classes_",
        "summary_",
        "width_",
        "embedding_",
        "scaler_",
        "kernel_",
        "forest_",
        "blend_",
    )
    _parts = (Summary, Embedding, Numbers, Topics, KernelRidge, Forest, Blend)

    classes_: NDArray[Any]
    summary_: Summary
    width_: int | None
    embedding_: Embedding | None
    scaler_: Numbers
    kernel_: KernelRidge
    forest_: Forest
    blend_: Blend

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(
        self,
        hypergraphs: Sequence[Hypergraph],
        y: Any,
        features: Any = None,
        *,
        exact_labels: bool = False,
    ) -> Self:
        """Learn from labelled hypergraphs.

        Parameters
        ----------
        hypergraphs : sequence of Hypergraph
        y : array-like of shape (n_hypergraphs,)
        features : sequence of arrays of shape (n_nodes, n_features), optional
            One for each hypergraph, with a row for each of its `nodes`.
        exact_labels : bool, default False
            Take every label as a class, even if the labels look like amounts or like lists.
        """
        from sklearn.ensemble import RandomForestClassifier

        hypergraphs, X = _checked(hypergraphs, features)
        labels = y.tolist() if hasattr(y, "tolist") else y
        if not isinstance(labels, Sequence) or len(labels) != len(hypergraphs):
            raise InputError(f"give a list of {len(hypergraphs):,} labels, one for each hypergraph")
        if None in (labels := plain_labels(labels)):
            raise InputError("a label is missing. Fit on the labelled hypergraphs only")
        if not exact_labels:
            check_classes(labels)
        rng, (classes, codes) = self._rng(), encode_classes(labels)
        folds, order = Folds.deal(codes, len(classes), rng)
        embedding = None if X is None else Embedding.fit(X, FeatureEncoder(X.shape[1]), rng)
        rows = _pooled(hypergraphs, X, embedding)[order]
        scaler = Numbers.fit(rows, np.arange(rows.shape[1]), 1.0, rng)
        kernel, held = KernelRidge.fit(
            scaler(rows), folds, angular=False, sharpness=0.6, penalty=0.3
        )
        forest = RandomForestClassifier(
            min_samples_leaf=min(3, 1 + len(rows) // (20 * len(classes))),
            oob_score=True,
            random_state=int(rng.integers(2**31)),
        ).fit(rows, folds.y)
        out_of_bag = _log_ratio(forest.oob_decision_function_[: len(held)], folds.shares)
        opinions, ones = {"kernel": held, "forest": out_of_bag}, np.ones((len(held), 1), np.float32)
        # Among identical hypergraphs, a held-out opinion leans away from the held-out label. A
        # negative weight would learn to read that.
        blend, proba = Blend.fit(opinions, EXPECTED, ones, folds, positive=True)
        truth = folds.y[: len(held)]
        majority = float(np.mean(truth == folds.shares.argmax()))
        settings = {"learners": " + ".join(opinions)}
        self._keep(
            classes=classes,
            summary=Summary(
                "cross-validated", settings, None, majority, order[: len(held)], truth, proba
            ),
            width=None if X is None else X.shape[1],
            embedding=embedding,
            scaler=scaler,
            kernel=kernel.only(slice(-1, None)),
            forest=Forest.from_random_forest(forest),
            blend=blend,
        )
        return self

    def predict_proba(self, hypergraphs: Sequence[Hypergraph], features: Any = None) -> Array:
        """Probabilities of shape (n_hypergraphs, n_classes), in the order of `classes_`."""
        self._check_fitted()
        hypergraphs, X = _checked(hypergraphs, features)
        if (width := None if X is None else X.shape[1]) != self.width_:
            raise InputError(
                f"the model was fitted with {self.width_ or 'no'} features, but got "
                f"{width or 'none'}. Give the same"
            )
        rows = _pooled(hypergraphs, X, self.embedding_)
        with jit.sparing(*hypergraphs):
            votes = _log_ratio(self.forest_.scores(rows), self.blend_.shares)
        opinions = {"kernel": self.kernel_.scores(self.scaler_(rows)), "forest": votes}
        return self.blend_.proba(opinions.items(), np.ones((len(rows), 1), np.float32))

    def predict(self, hypergraphs: Sequence[Hypergraph], features: Any = None) -> NDArray[Any]:
        """The most probable label of each hypergraph."""
        best = self.predict_proba(hypergraphs, features).argmax(1)
        return self.classes_[best]


def _checked(hypergraphs: Any, features: Any) -> tuple[list[Hypergraph], Any]:
    """The hypergraphs as a list, and all their features in one matrix."""
    if isinstance(hypergraphs, Hypergraph) or not (hypergraphs := list(hypergraphs)):
        raise InputError("give a list of one or more hypergraphs")
    for hg in hypergraphs:
        check_hypergraph(hg)
    if features is None:
        return hypergraphs, None
    if len(features) != len(hypergraphs) or any(map(is_table, features)):
        raise InputError(f"give {len(hypergraphs):,} arrays of features, one for each hypergraph")
    parts = list(map(feature_matrix, hypergraphs, features))
    if len({part.shape[1] for part in parts}) > 1:
        raise InputError("the hypergraphs' features differ in width. Give all the same columns")
    sparse = any(map(sp.issparse, parts))
    return hypergraphs, sp.vstack(parts, format="csr") if sparse else np.vstack(parts)


def _pooled(hypergraphs: list[Hypergraph], X: Any, embedding: Embedding | None) -> Array:
    features = None if embedding is None else map_rows(embedding, X, embedding.width)
    with jit.sparing(*hypergraphs):
        return np.arcsinh(pool(hypergraphs, features))  # counts are compared by their ratios


def _log_ratio(proba: NDArray[Any], shares: Array) -> Array:
    return np.log(proba / shares + 0.05, dtype=np.float32)
