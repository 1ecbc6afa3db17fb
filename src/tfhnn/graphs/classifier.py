"""The classifier of whole hypergraphs."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from sklearn.base import ClassifierMixin

from tfhnn._typing import Dense, Indices, Matrix
from tfhnn.estimator import Estimator
from tfhnn.exceptions import InputError
from tfhnn.features.embedding import Embedding, Scaler
from tfhnn.graphs.forest import RandomForest
from tfhnn.graphs.pooling import pool
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.model_selection.splitters import StratifiedSplitter
from tfhnn.persistence.state import State
from tfhnn.preprocessing.encoder import FeatureEncoder, feature_matrix
from tfhnn.preprocessing.labels import plain_labels
from tfhnn.preprocessing.tables import is_table
from tfhnn.stacking.kernel_ridge import KernelRidge
from tfhnn.stacking.learner import held_out_scores
from tfhnn.stacking.meta_learner import MetaLearner
from tfhnn.targets.classes import Classes
from tfhnn.targets.summary import ClassSummary

COMMON_SHAPE = 0.05  # of the examples


class HypergraphClassifier(ClassifierMixin, Estimator):
    """Label whole hypergraphs. Nothing to tune.

    All hypergraphs are propagated in one batch, from structural features and any given ones.
    Statistics over nodes and hyperedges then go to a kernel ridge and a random forest, which a
    meta-learner weighs.

    Parameters
    ----------
    random_state : int or None, default 0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    summary_ : ClassSummary
        Cross-validated accuracy and macro-F1.

    Examples
    --------
    >>> stars = [Hypergraph([[0, i] for i in range(1, n)]) for n in range(4, 12)]
    >>> paths = [Hypergraph([[i - 1, i] for i in range(1, n)]) for n in range(4, 12)]
    >>> model = HypergraphClassifier().fit(stars + paths, ["star"] * 8 + ["path"] * 8)
    >>> model.predict([Hypergraph([["hub", leaf] for leaf in "abcde"])]).tolist()
    ['star']
    """

    _state = "target", "summary", "width", "embedding", "scaler", "kernel", "forest", "meta_learner"

    target_: Classes
    summary_: ClassSummary
    width_: int | None
    embedding_: Embedding | None
    scaler_: Scaler
    kernel_: KernelRidge
    forest_: RandomForest
    meta_learner_: MetaLearner

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.classes

    def fit(
        self,
        hypergraphs: Sequence[Hypergraph],
        y: Sequence | np.ndarray,
        features: Sequence[Matrix] | None = None,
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
        hypergraphs, X = _checked(hypergraphs, features)
        labels = y.tolist() if hasattr(y, "tolist") else y
        if not isinstance(labels, Sequence) or len(labels) != len(hypergraphs):
            raise InputError(f"give a list of {len(hypergraphs):,} labels, one for each hypergraph")
        if None in (labels := plain_labels(labels)):
            raise InputError("a label is missing. Fit on the labelled hypergraphs only")
        if not exact_labels:
            Classes.check(labels)
        rng, (target, codes) = self._rng(), Classes.fit(labels, len(labels))
        splitter = StratifiedSplitter()
        embedding = None if X is None else Embedding.fit(X, FeatureEncoder(X.shape[1]), rng)
        rows = _pooled(hypergraphs, X, embedding)
        every = Labels(target, np.arange(len(codes)), codes)
        folds = Folds.split(every[_without_copies(rows, codes)], splitter, rng)
        learners, base = _learners(rows, folds, rng)
        # Among identical hypergraphs, a held-out prediction leans away from the held-out label. A
        # negative weight would learn to read that.
        meta, proba = MetaLearner.fit(base, dict.fromkeys(base, 0.5), folds, non_negative=True)
        summary = folds.held_out.summarise(proba, splitter.method, {"learners": " + ".join(base)})
        if copies := len(every) - len(folds.labels):
            summary.skipped["copies"] = f"{copies:,} examples repeat others, and are not scored"
            learners, _ = _learners(rows, Folds.split(every, splitter, rng), rng)
        inputs = {"width": None if X is None else X.shape[1], "embedding": embedding}
        learners["meta_learner"] = meta
        return self._set_state(target=target, summary=summary, **inputs, **learners)

    def predict_proba(
        self, hypergraphs: Sequence[Hypergraph], features: Sequence[Matrix] | None = None
    ) -> Dense:
        """Probabilities of shape (n_hypergraphs, n_classes), in the order of `classes_`."""
        self._check_fitted()
        hypergraphs, X = _checked(hypergraphs, features)
        if (width := None if X is None else X.shape[1]) != self.width_:
            raise InputError(
                f"the model was fitted with {self.width_ or 'no'} features, but got "
                f"{width or 'none'}. Give the same"
            )
        rows = _pooled(hypergraphs, X, self.embedding_)
        kernel, forest = self.kernel_.predict(self.scaler_(rows)), self.forest_.predict(rows)
        base = {"kernel_ridge": kernel, "random_forest": forest}
        return self.target_.family.mean(self.meta_learner_.predict(base.items()))

    def predict(
        self, hypergraphs: Sequence[Hypergraph], features: Sequence[Matrix] | None = None
    ) -> np.ndarray:
        """The most probable label of each hypergraph."""
        best = self.predict_proba(hypergraphs, features).argmax(1)
        return self.classes_[best]


def _checked(
    hypergraphs: Sequence[Hypergraph], features: Sequence[Matrix] | None
) -> tuple[list[Hypergraph], Matrix]:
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


def _learners(rows: Dense, folds: Folds, rng: Generator) -> tuple[State, dict[str, Dense]]:
    """Also their scores for the held-out labels."""
    rows = rows[folds.labels.rows]
    scaler = Scaler.fit(rows, np.arange(rows.shape[1]), 1.0, rng)
    kernels = KernelRidge.fit(scaler(rows), folds, cosine=False, sharpness=0.6, penalty=0.3)
    forest, out_of_bag = RandomForest.fit(rows, folds.labels, rng)
    held = held_out_scores(kernels, scaler(rows), folds)
    base = {"kernel_ridge": held, "random_forest": out_of_bag[: len(held)]}
    return {"scaler": scaler, "kernel": kernels[-1], "forest": forest}, base


def _without_copies(rows: Dense, y: Indices) -> Indices:
    """A held-out example's copy would give its label away. New ones share only common shapes."""
    _, first, shape, counts = np.unique(rows.round(4), True, True, True, axis=0)
    mixed = np.bincount(shape, y != y[first][shape]) > 0
    common = counts > max(4, COMMON_SHAPE * len(y))
    return np.union1d(first, np.flatnonzero((mixed | common)[shape]))


def _pooled(hypergraphs: list[Hypergraph], X: Matrix, embedding: Embedding | None) -> Dense:
    features = embedding.transform(X) if embedding else None
    return np.arcsinh(pool(hypergraphs, features))  # counts are compared by their ratios
