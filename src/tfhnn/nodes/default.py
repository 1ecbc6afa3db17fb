"""The default node classifier. docs/method.md explains its design."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.blend import Blend
from tfhnn.learners.folds import Folds
from tfhnn.memory import row_blocks
from tfhnn.nodes import neighbours
from tfhnn.nodes.base import Labels, NodeModel, Problem, Proba, mark_uninformed
from tfhnn.nodes.features import PARTS, FeatureModel, Sources
from tfhnn.nodes.neighbours import Neighbourhood
from tfhnn.summary import Summary

SLOT_CELLS = 2**24  # nodes x slots x classes that are propagated together


class NodeClassifier(NodeModel):
    """Label nodes from their features, their groups and the known labels. Nothing to tune.

    Small learners on the features and on ``S X``, and the known labels passed along the
    hyperedges, each give an opinion. A logistic model blends these, and is trained only on
    opinions that were formed without the label in question.

    Parameters
    ----------
    random_state : int or None, default 0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    nodes_ : sequence of ids
        The rows of the predictions. A node given in `labels` keeps its label, with probability 1.
    summary_ : Summary
        What to expect: held-out accuracy and macro-F1 beside two baselines, and the settings chosen.
    uninformed_ : ndarray of bool, of shape (n_nodes,)
        The nodes with no features and no path to a label. They get the shares of the classes.

    Examples
    --------
    >>> hg = Hypergraph([["a", "b", "c"], ["a", "b"], ["x", "y", "z"], ["x", "y"]])
    >>> labels = {"a": "red", "b": "red", "x": "blue", "y": "blue"}
    >>> NodeClassifier().fit(hg, None, labels).predict().tolist()
    ['red', 'red', 'red', 'blue', 'blue', 'blue']
    """

    _saved = (*NodeModel._saved, "known_", "features_", "blend_", "gate_", "weight_scale_")
    _parts = (Summary, Blend, *PARTS)

    known_: NDArray[np.intp]  # the class of each of `labelled_`
    features_: FeatureModel | None
    blend_: Blend
    gate_: NDArray[np.float32]
    weight_scale_: float

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _fit(self, problem: Problem) -> dict[str, Any]:
        rng, train, validation = self._rng(), problem.train, problem.validation
        folds, order = Folds.deal(train.y, problem.n_classes, rng)
        train, weights = train[order], problem.hg.weights
        held = train[: folds.n_held]
        # Next to the self-loop's weight of 1, small weights would switch message passing off.
        scale = max(1.0, 1 / weights[weights > 0].mean()) if weights.any() else 1.0
        hg = _rescaled(problem.hg, scale)
        # A class that its own fold leaves with no label cannot show how good an opinion is.
        cell = folds.fold * problem.n_classes + folds.y
        usable = (np.bincount(cell)[cell] < np.bincount(folds.y)[folds.y])[: len(held)]
        with ExitStack() as stack:
            features, sources, opinions, alone = None, None, {}, None
            if problem.X is not None:
                fitted = FeatureModel.fit(
                    replace(problem, hg=hg, train=train), folds, usable, rng, stack
                )
                features, sources, opinions, alone = fitted
            around = Neighbourhood(hg if sources is None else sources.hg, folds.shares)
            opinions |= _held_out_opinions(around, train, folds, features, sources)
            gate = _fit_gate(around.degrees[held.rows])
            expected = neighbours.EXPECTED | (features.expected if features else {})
            gates = _gates(around.degrees[held.rows], gate)
            blend, held_proba = Blend.fit(opinions, expected, gates, held.y, folds.shares, usable)
            features = features and features.only(slice(-1, None))
            proba, uninformed, believed = _apply(
                around, train, features, sources, blend, gate, problem.described
            )
        held_proba[uninformed[held.rows]] = folds.shares
        extra = validation[rng.permutation(len(validation))[: 2 * 10**6 // problem.n_classes]]
        truth = np.concatenate([held.y, extra.y])
        if alone is not None:
            alone = float(np.mean(np.concatenate([alone.argmax(1), believed[extra.rows]]) == truth))
        summary = Summary(
            f"cross-validated{', and validation labels' if len(extra) else ''}",
            features.settings if features else {"learners": "labels only"},
            alone,
            float(np.mean(truth == folds.shares.argmax())),
            np.concatenate([held.rows, extra.rows]),
            truth,
            np.concatenate([held_proba, proba[extra.rows]]),
        )
        state = {"features": features, "blend": blend, "gate": gate, "weight_scale": scale}
        results = {"proba": proba, "uninformed": uninformed, "summary": summary}
        return state | results | {"known": problem.train.y}

    def _predict(self, hg: Hypergraph, X: Any, described: Any) -> tuple[Proba, NDArray[np.bool_]]:
        found = self._labelled_in(hg)
        known, hg = Labels(found, self.known_)[found >= 0], _rescaled(hg, self.weight_scale_)
        with ExitStack() as stack:
            sources = self.features_.sources(hg, X, stack) if self.features_ else None
            around = Neighbourhood(hg if sources is None else sources.hg, self.blend_.shares)
            parts = self.features_, sources, self.blend_, self.gate_
            return _apply(around, known, *parts, described)[:2]


def _rescaled(hg: Hypergraph, scale: float) -> Hypergraph:
    return hg if scale == 1 else hg.reweighted(weights=hg.weights * scale)


def _fit_gate(degrees: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean, spread and range of the log degree, among the labelled nodes."""
    logs = np.log1p(degrees)
    return np.array([logs.mean(), max(logs.std(), 0.1), logs.min(), logs.max()], np.float32)


def _gates(degrees: NDArray[np.float32], gate: NDArray[np.float32]) -> NDArray[np.float32]:
    mean, spread, low, high = gate
    slope = 0.3 * (np.clip(np.log1p(degrees), low, high) - mean) / spread
    return np.stack([np.ones_like(slope), slope], 1)


def _evidence(n_nodes: int, known: Labels, seen: Any, n_classes: int, beliefs: Any) -> Any:
    """One-hot labels for each slot, and `beliefs` with those labels written over them."""
    labels = np.zeros((n_nodes, seen.shape[1], n_classes), np.float32)
    labels[known.rows, :, known.y] = seen
    if beliefs is not None:
        beliefs[known.rows] = np.where(seen[..., None], labels[known.rows], beliefs[known.rows])
    return labels, beliefs


def _held_out_opinions(
    around: Neighbourhood,
    train: Labels,
    folds: Folds,
    features: FeatureModel | None,
    sources: Sources | None,
) -> dict[str, Proba]:
    n_nodes, pieces = around.hg.n_nodes, []
    for slots in row_blocks(folds.count, n_nodes * folds.n_classes, SLOT_CELLS):
        beliefs = features.only(slots).beliefs(sources) if features and sources else None
        seen = folds.fold[:, None] != np.arange(slots.start, slots.stop)
        held = ~seen.all(1)
        evidence = _evidence(n_nodes, train, seen, folds.n_classes, beliefs)
        rows, slot = train.rows[held], folds.fold[held] - slots.start
        pieces.append(dict(around.opinions(*evidence, rows, slot)))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _apply(
    around: Neighbourhood,
    known: Labels,
    features: FeatureModel | None,
    sources: Sources | None,
    blend: Blend,
    gate: NDArray[np.float32],
    described: NDArray[np.bool_],
) -> tuple[Proba, NDArray[np.bool_], Any]:
    """Probabilities, the uninformed nodes, and each node's best class by its features alone."""
    hg, believed = around.hg, []

    def opinions() -> Any:
        beliefs = None
        if features and sources:
            own = features.opinions(sources, propagated=False)
            yield from ((name, opinion[:, 0]) for name, opinion in own.items())
            beliefs = features.blended(own)
            believed.append(beliefs[:, 0].argmax(1))
            del own
            for name, opinion in features.opinions(sources, propagated=True).items():
                yield name, opinion[:, 0]
        seen = np.ones((len(known), 1), bool)
        evidence = _evidence(hg.n_nodes, known, seen, len(blend.shares), beliefs)
        yield from around.opinions(*evidence, slice(None), 0)

    proba = blend.proba(opinions(), _gates(around.degrees, gate))
    uninformed = mark_uninformed(proba, hg, described, known.rows, blend.shares)
    proba[known.rows] = 0
    proba[known.rows, known.y] = 1
    return proba, uninformed, believed[0] if believed else None
