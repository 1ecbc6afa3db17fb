"""Choosing how features are propagated. With no training in the loop, each trial is cheap."""

from dataclasses import replace

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense
from tfhnn.features.embedding import unit_rows
from tfhnn.features.matrices import propagated, take
from tfhnn.features.node_features import NodeFeatures, Propagation
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Labels

DEPTHS = (Propagation(2, 0.3), Propagation(1, 0.0), Propagation(16, 0.1))  # the usual one first


def promising_propagations(
    features: NodeFeatures, train: Labels, validation: Labels, skipped: dict[str, str]
) -> list[NodeFeatures]:
    """The features at the depth at which ridge regression best predicts unseen labels.

    The same with estimated member weights follows if it does clearly better still. Those weights
    change how labels spread too, so only the whole model can judge them.
    """
    if features["own"] is None:
        return [features]
    train = train[: thresholds.SEARCH_ROWS]
    labels = train + validation[: thresholds.SEARCH_ROWS]
    rows, Y = labels.rows, labels.encoded - labels.target.prior

    def errors(hg: Hypergraph, settings: Propagation) -> Dense:
        with propagated(hg, features["own"], settings.n_hops, settings.alpha, tolerance=1e-2) as Z:
            sample = take(Z, rows)
        cosine = sample.shape[1] >= thresholds.COSINE_WIDTH
        return _ridge_errors(unit_rows(sample) if cosine else sample, Y, len(train))

    best, least = DEPTHS[0], errors(features.hg, DEPTHS[0])
    for other in DEPTHS[1:]:
        if _clearly_less(found := errors(features.hg, other), least):
            best, least = other, found
    if len(rows) < thresholds.MEMBER_WEIGHT_LABELS:
        skipped["member weights"] = f"fewer than {thresholds.MEMBER_WEIGHT_LABELS} labels"
    elif type(features["own"]) is not np.ndarray:
        skipped["member weights"] = "the features are not in memory"
    else:
        weighed = features.propagating(replace(best, weigh_members=True))
        if _clearly_less(errors(weighed.hg, best), least):
            return [features.propagating(best), weighed]
    return [features.propagating(best)]


def _clearly_less(errors: Dense, others: Dense) -> bool:
    gain = others - errors
    return bool(gain.mean() > thresholds.SEARCH_MARGIN * gain.std() / len(gain) ** 0.5)


def _ridge_errors(Z: Dense, Y: Dense, n_train: int) -> Dense:
    """Squared errors: by exact leave-one-out for the training rows, and plainly for the rest."""
    # scikit-learn's RidgeCV takes twice as long.
    Z = Z - Z[:n_train].mean(0)
    gram = (Z[:n_train].T @ Z[:n_train]).astype(np.float64)
    gram[np.diag_indices(len(gram))] += 2 * np.trace(gram) / n_train + 1e-9
    solved = Z[:n_train] @ np.linalg.inv(gram).astype(np.float32)
    residual = Z @ (solved.T @ Y[:n_train]) - Y
    leverage = np.einsum("ij,ij->i", solved, Z[:n_train])
    residual[:n_train] /= 1 - np.minimum(leverage, 0.99)[:, None]
    return np.square(residual).sum(1)
