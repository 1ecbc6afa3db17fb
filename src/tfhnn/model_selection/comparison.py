"""Comparing two samples of rows: do they differ, and which weights make one like the other?"""

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.targets.families import Multinomial

KNOTS = np.array([0, 0.03, 0.15, 0.35, 0.5, 0.65, 0.85, 0.97, 1])  # quantiles


def differences(
    ours: Dense, theirs: Dense, weights: Doubles | None = None, least: Doubles | float = 0.0
) -> Doubles:
    """For each column, the means' gap in deviations, or 0 if it is small or by chance.

    Where a column hardly varies, a gap under the `least` would seem large, and mean nothing.
    """
    count = len(ours) if weights is None else effective_count(weights)
    spread = np.sqrt(np.maximum(ours.var(0), theirs.var(0))) + 1e-4
    gaps = (np.average(ours, 0, weights) - theirs.mean(0)) / spread
    by_chance = thresholds.BIAS_MARGIN * np.sqrt(1 / count + 1 / len(theirs))
    return gaps * (np.abs(gaps) > np.maximum(max(by_chance, thresholds.BIAS_GAP), least / spread))


def effective_count(weights: Doubles, clusters: Indices | None = None) -> float:
    """Kish's effective sample size. The rows of a cluster count as one."""
    sums = weights if clusters is None else np.bincount(clusters, weights)
    return float(sums.sum() ** 2 / (sums @ sums))


def importance_weights(ours: Dense, theirs: Dense) -> tuple[Doubles, Mask]:
    """A weight for each of `ours`, and which of `theirs` lie beyond nearly all of those.

    The weights are the odds of an additive logistic model that tells the two apart.
    """
    from sklearn.linear_model import LogisticRegression

    some = [part[:: len(part) // 4000 + 1] for part in (ours, theirs)]
    quantiles = np.vstack([np.quantile(part, KNOTS[i::2], 0) for i, part in enumerate(some)])
    knots = [np.unique(column) for column in quantiles.T]

    def expanded(X: Dense) -> Dense:
        ramps = (
            np.clip((column[:, None] - at[:-1]) / np.diff(at), 0, 1)
            for column, at in zip(X.T, knots, strict=True)
        )
        return np.hstack([X[:, :1] * 0, *ramps], dtype=np.float32)

    side = np.repeat([0, 1], [*map(len, some)])
    model = LogisticRegression(C=len(some[0]) / len(side), class_weight="balanced", max_iter=300)
    model.fit(expanded(np.vstack(some)), side)
    scores, others = (model.decision_function(expanded(part)) for part in (ours, theirs))
    edge = np.sort(scores)[-min(thresholds.SUPPORT_LABELS, len(scores))]
    beyond = others > edge + 1e-6
    # Some lie beyond any edge. It is a gap only if they far outnumber the labels there.
    beyond &= beyond.mean() > thresholds.SUPPORT_RATIO * np.mean(scores >= edge)
    return np.exp(np.minimum(scores, edge) - edge), beyond


def class_shift(proba: Dense, prior: Dense, doubt: float, by_quota: bool) -> Dense:
    """What to add to the scores of items whose class shares are not the `prior`.

    This is the EM algorithm of Saerens et al. (2002). Weak probabilities would run it into a
    corner, so a share `doubt` of the estimate rests on an anchor. For labels `by_quota`, that is
    mostly plain counts of the predicted classes. An uneven prior would bend those its own way.
    """
    counts = np.bincount(proba.argmax(1), np.ptp(proba, axis=1) > 1e-4, len(prior)) + prior
    shift, scores = np.zeros_like(prior), np.log(proba)
    anchor = 0.65 * counts / counts.sum() + 0.35 * prior
    if not by_quota:
        anchor, doubt = prior**0.5 / np.sum(prior**0.5), doubt / 4
    for _ in range(40):
        shares = (1 - doubt) * Multinomial().mean(scores + shift).mean(0) + doubt * anchor
        shift = np.log(shares / prior, dtype=np.float32)
    return shift


def shrinkage(counts: Indices) -> float:
    """How far to pull shares towards equal ones, as chance could explain them (James and Stein)."""
    misfit = np.sum((counts - counts.mean()) ** 2) / counts.mean()
    return float(0.7 * min((len(counts) - 1) / misfit, 1))


def flattening(prior: Dense) -> Dense:
    """A shift towards equal shares, as far as the labels in effect lack some of the classes.

    Best sellers come from few classes, and say little of how common the others are.
    """
    present = np.exp(-prior @ np.log(prior))
    flatter = prior ** (1 - np.clip(1.25 * (1 - (present + 1) / len(prior)), 0, 1))
    return np.log(flatter / flatter.sum() / prior, dtype=np.float32)
