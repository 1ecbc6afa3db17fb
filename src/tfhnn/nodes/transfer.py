"""Keeping predictions calibrated on a hypergraph that is thinner or denser than the fitted one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense, Indices
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Labels
from tfhnn.nodes.explanation import View
from tfhnn.stacking.calibration import Calibration
from tfhnn.targets.answers import Answers

FEWEST, MOST = 100, 8000  # nodes that a calibration rests on


def growth(fitted: Hypergraph, before: Indices, hg: Hypergraph, now: Indices) -> float:
    """By what factor the same nodes' degrees have changed, or 1 if it is small."""
    old, new = fitted.degrees[before].sum(), hg.degrees[now].sum()
    changed = old > 0 and not 1 / thresholds.CHANGED_DEGREE < new / old < thresholds.CHANGED_DEGREE
    return float(new / old) if changed else 1.0


def recalibrated(
    fitted: View, view: View, before: Indices, factor: float, hiding: Callable[[Indices], Dense]
) -> Answers:
    """``before[i]`` is where node ``i`` was at the fit, or -1. `factor` is the `growth`.

    On a thinner hypergraph the fit knew more, so labels drawn from its predictions can judge the
    new ones. Otherwise `hiding` gives the predictions without some of the known labels.
    """
    old, new, rng = fitted.answers, view.answers, np.random.default_rng(0)
    target, free = new.target, ~new.uninformed
    free[new.known] = False
    degrees, earlier = np.log1p(view.hg.degrees), np.log1p(fitted.hg.degrees)[before]
    most = min(MOST, thresholds.HELD_OUT_CELLS // (4 * target.width))
    rows = rng.permutation(np.flatnonzero(free & (before >= 0)))[:most]
    hidden = rng.permutation(len(new.known))[: min(len(new.known) // 5, most)]
    if factor < 1 and len(rows) >= FEWEST:
        lost = np.where(before < 0, 0, earlier - degrees).clip(0, 3)
        gates = np.c_[np.ones_like(lost), lost > 0.01, lost, degrees.clip(0, 4) / 2].astype(
            np.float32
        )
        drawn = old.summary.draw(target.evidence(old.predictions[before[rows]]), rng)
        judges, predicted = Labels(target, rows, drawn), new.predictions[rows]
        calibration = Calibration.fit(predicted, judges, gates[rows])
    elif len(hidden) >= thresholds.BIAS_NODES and not np.allclose(degrees, earlier, atol=1e-4):
        judges, gates = (
            Labels(target, new.known, new.y)[hidden],
            np.ones((len(free), 1), np.float32),
        )
        predicted = hiding(hidden)[judges.rows]
        # Labels that learners have seen, or that are unlike the rest, must not make them bolder.
        fair = view.soft_labels is None and old.summary.score is not None
        calibration = Calibration.tempering(predicted, judges, len(judges), 1 + 2 * fair)
    else:
        return new
    predictions = new.predictions.copy()
    predictions[free] = calibration(predictions[free], target, gates[free])
    summary = judges.summarise(calibration(predicted, target, gates[judges.rows]), "", {})
    return replace(new, predictions=predictions, further=summary if factor < 1 else None)
