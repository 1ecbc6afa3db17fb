"""Choosing how features are propagated. With no training in the loop, each trial is cheap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.agreement import by_agreement
from tfhnn.embedding import unit_rows
from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.folds import Folds
from tfhnn.learners.kernel import ANGULAR_WIDTH
from tfhnn.matrices import propagated, take
from tfhnn.nodes.base import Labels

DEPTHS = ((2, 0.3), (1, 0.0), (16, 0.1))  # n_hops and alpha; the first stands unless beaten
EVIDENCE = 3.0  # standard errors by which a rival must win
TRIAL_ROWS = 10_000
WEIGHING_LABELS = 500  # with fewer, no gain from member weights could be shown


@dataclass(frozen=True)
class Passing:
    """How messages are passed."""

    n_hops: int
    alpha: float
    weigh_members: bool = False

    def hypergraph(self, hg: Hypergraph, features: Any) -> Hypergraph:
        return by_agreement(hg, features) if self.weigh_members else hg


def promising_passings(
    hg: Hypergraph, features: Any, rows: NDArray[np.intp], folds: Folds, validation: Labels
) -> Iterator[tuple[Passing, Hypergraph]]:
    """The depth at which ridge regression best predicts unseen labels, with its hypergraph.

    The same with estimated member weights follows if it does clearly better still. Those weights
    change how labels spread too, so only the whole model can judge them.
    """
    folds, validation = folds[:TRIAL_ROWS], validation[:TRIAL_ROWS]
    rows = np.concatenate([rows[:TRIAL_ROWS], validation.rows])
    truth = np.concatenate([folds.y, validation.y])

    def errors(passing: Passing, hg: Hypergraph) -> NDArray[np.float32]:
        with propagated(hg, features, passing.n_hops, passing.alpha, tolerance=1e-2) as Z:
            sample = take(Z, rows)
        angular = sample.shape[1] >= ANGULAR_WIDTH
        return _ridge_errors(unit_rows(sample) if angular else sample, truth, folds)

    best, *rivals = (Passing(*depth) for depth in DEPTHS)
    least = errors(best, hg)
    for rival in rivals:
        if _clearly_less(found := errors(rival, hg), least):
            best, least = rival, found
    yield best, hg
    if len(rows) >= WEIGHING_LABELS and type(features) is np.ndarray:
        weighed = replace(best, weigh_members=True), by_agreement(hg, features)
        if _clearly_less(errors(*weighed), least):
            yield weighed


def _clearly_less(errors: NDArray[np.float32], others: NDArray[np.float32]) -> bool:
    gain = others - errors
    return bool(gain.mean() > EVIDENCE * gain.std() / len(gain) ** 0.5)


def _ridge_errors(Z: NDArray[np.float32], truth: Any, folds: Folds) -> NDArray[np.float32]:
    """Squared errors: by exact leave-one-out for the rows of `folds`, and plainly for the rest."""
    count = len(folds.y)
    Z = Z - Z[:count].mean(0)
    gram = (Z[:count].T @ Z[:count]).astype(np.float64)
    gram[np.diag_indices(len(gram))] += 2 * np.trace(gram) / count + 1e-9
    solved = Z[:count] @ np.linalg.inv(gram).astype(np.float32)
    residual = Z @ (solved.T @ folds.targets()) + folds.shares
    residual[np.arange(len(truth)), truth] -= 1
    residual[:count] /= 1 - np.minimum(np.einsum("ij,ij->i", solved, Z[:count]), 0.99)[:, None]
    return np.square(residual).sum(1)
