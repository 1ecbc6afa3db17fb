"""From held-out labels to figures and probabilities that are true of the unlabelled nodes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.model_selection.comparison import effective_count, flattening, shrinkage
from tfhnn.model_selection.folds import Labels
from tfhnn.model_selection.likeness import Likeness
from tfhnn.nodes.bias import Bias, Comparison
from tfhnn.persistence.state import State
from tfhnn.stacking.calibration import Calibration
from tfhnn.stacking.fitting import Fit, Problem
from tfhnn.targets.classes import Classes
from tfhnn.targets.scope import CROSS_VALIDATION_EFFECT, WITHOUT_FEATURES_EFFECT, Scope
from tfhnn.targets.summary import Summary


class Estimate(NamedTuple):
    """The summary, any correction of the predictions, and the nodes that no label speaks for."""

    summary: Summary
    calibration: Calibration | None
    unrepresented: Mask


@dataclass(frozen=True)
class Evidence:
    """Labels, and what was predicted without them: from everything, and from features alone."""

    labels: Labels
    predictions: tuple[Dense, ...]
    method: str
    design_effect: float = 1.0
    clusters: Indices | None = None

    def __add__(self, other: Self) -> Self:
        if not other.labels:
            return self
        both = tuple(map(np.vstack, zip(self.predictions, other.predictions, strict=True)))
        method = f"{self.method}, and {other.method}"
        return replace(self, labels=self.labels + other.labels, predictions=both, method=method)

    def resampled(self, weights: Doubles) -> Self:
        """Systematically, after which plain metrics are weighted ones."""
        count = max(len(weights), min(4 * len(weights), 2000))
        rows = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * weights.sum() / count)
        predictions = tuple(part[rows] for part in self.predictions)
        return replace(self, labels=self.labels[rows], predictions=predictions)

    def no_worse_than_chance(self) -> Self:
        """With nothing to go by, a prediction leans away from the very label that it was denied.

        That scores under chance, which no unlabelled node would. Shuffled, it scores at chance.
        """
        target, y, ours = self.labels.target, self.labels.y, self.predictions[0]
        shuffled = np.roll(ours, 1, 0)
        worse = target.score(y, ours) < target.score(y, shuffled) - 1.2 / len(y) ** 0.5
        if not (worse and isinstance(target, Classes)):
            return self
        return replace(self, predictions=(shuffled, *self.predictions[1:]))

    def summary(self, settings: State, calibration: Calibration | None) -> Summary:
        target = self.labels.target
        ours, *alone = (calibration(p, target) if calibration else p for p in self.predictions)
        summary = self.labels.summarise(ours, self.method, settings)
        if calibration:  # it may make another class the commonest
            usual = np.broadcast_to(calibration(target.prior[None], target), ours.shape)
            best = max(summary.baseline or 0, target.score(self.labels.y, usual))
            summary = replace(summary, baseline=best)
        return summary.beside(target.score(self.labels.y, alone[0]), alone[0]) if alone else summary


def estimate(
    fit: Fit,
    problem: Problem,
    likeness: Likeness,
    method: str,
    predicted: tuple[Dense, Dense | None],
    rng: Generator,
) -> Estimate:
    """`predicted` is what the pipeline gave for all nodes."""
    target, others, held = problem.train.target, problem.unlabelled, fit.held_out
    most = thresholds.HELD_OUT_CELLS // target.width
    extra = problem.validation[rng.permutation(len(problem.validation))[:most]]
    guesses = tuple(part[extra.rows] for part in predicted if part is not None)
    given = Evidence(extra, guesses, "validation labels")
    guesses = (fit.predictions, *([] if fit.features_only is None else [fit.features_only]))
    clusters = None if likeness.clusters is None else likeness.clusters[held.rows]
    effect = WITHOUT_FEATURES_EFFECT if problem.X is None else CROSS_VALIDATION_EFFECT
    evidence = Evidence(held, guesses, method, effect, clusters).no_worse_than_chance()

    bias, calibration, settings = None, None, fit.pipeline.settings
    if (shift := target.shift(problem.train.y, problem.validation.y)) is not None:
        evidence = replace(given, method="the validation labels, which set the class shares")
        calibration, settings["class_shares"] = Calibration.shifting(shift), "validation"
    elif len(others) >= thresholds.BIAS_NODES:
        comparison = Comparison(fit.features, fit.folds, others, predicted[0], problem.encoder, rng)
        if bias := comparison.of_held_out(fit.predictions, likeness.is_unusual, fit.thinned):
            theirs = predicted[0][comparison.some]
            bias, calibration = _corrected(bias, evidence, likeness, theirs)
            settings |= {} if bias.shift is None else {"class_shares": "estimated"}
            if len(extra) >= thresholds.BIAS_NODES and not comparison.of_validation(extra):
                evidence, bias = replace(given, method="the validation labels alone"), None
    if not calibration:
        evidence, calibration = _with_honest_shares(evidence, problem.train, rng)
        evidence += given

    unrepresented = np.zeros(len(predicted[0]), bool)
    scope = Scope(len(evidence.labels), evidence.design_effect, len(others))
    if bias:
        unrepresented[others] = False if bias.beyond is None else bias.beyond
        scope = replace(scope, n_effective=_worth(bias, evidence), bias=bias.cause)
        scope = replace(scope, n_labels=len(held), n_unrepresented=int(unrepresented.sum()))
        evidence = evidence.resampled(bias.weights)
    summary = evidence.summary(settings, calibration).within(scope)
    return Estimate(summary, calibration, unrepresented)


def _worth(bias: Bias, evidence: Evidence) -> float:
    """In random labels. The less a model knows, the less it can tell of the class shares."""
    count, labels = effective_count(bias.weights, evidence.clusters), evidence.labels
    if bias.shift is None:
        return count
    score = labels.target.score(labels.y, evidence.predictions[0])
    baseline = labels.target.baseline(labels.y)
    skill = float(np.clip(1.2 * (score - baseline) / (1.001 - baseline), 0, 1))
    return max(count * skill**2, min(count, thresholds.WEIGHTED_LABELS / 4))


def _with_honest_shares(
    evidence: Evidence, train: Labels, rng: Generator
) -> tuple[Evidence, Calibration | None]:
    """Among few labels, a class is the commonest partly by luck, which new nodes do not share.

    So each label is mostly taken out of the shares that it is judged by. Noise keeps that from
    deciding every near tie against it.
    """
    labels, target = evidence.labels, train.target
    few = thresholds.BIAS_NODES <= len(train) < thresholds.SHARE_LABELS * target.width
    if not (few and isinstance(target, Classes)):
        return evidence, None
    if not np.ptp(counts := np.bincount(train.y, minlength=target.width)):
        return evidence, None
    pull, smoothed = shrinkage(counts), counts + 0.5
    shrunk = (1 - pull) * smoothed + pull * smoothed.mean()
    noise = 0.25 * np.sqrt(counts) * rng.standard_normal(labels.encoded.shape)
    own = 0.6 * labels.encoded  # a whole label would make the sets larger than their coverage needs
    change = np.maximum(1 + (1 - pull) * (noise - own) / shrunk, 0.2, dtype=np.float32)
    moved = (part * change for part in evidence.predictions)
    predictions = tuple(part / part.sum(1, keepdims=True) for part in moved)
    shift = np.log(shrunk / smoothed, dtype=np.float32)
    return replace(evidence, predictions=predictions), Calibration.shifting(shift)


def _corrected(
    bias: Bias, evidence: Evidence, likeness: Likeness, theirs: Dense
) -> tuple[Bias, Calibration]:
    """Less confident, if the labels most like the other nodes ask for it, and with new shares."""
    labels, target, ours = evidence.labels, evidence.labels.target, evidence.predictions[0]
    if bias.shift is not None:
        cooling = Calibration.tempering(ours, labels, len(labels))
        shifting = Calibration.shifting(bias.shift, cooling)
        # Too bold a model finds too uneven shares, which would make it bolder still.
        right = np.average(shifting(ours, target).argmax(1) == labels.y, weights=bias.weights)
        most = (right + target.score(labels.y, ours)) / 2 + 0.08 - 0.5 / len(labels) ** 0.5
        return bias, shifting.capped(theirs, target, most)
    alike, count = evidence.resampled(bias.weights), effective_count(bias.weights)
    cooling = Calibration.tempering(alike.predictions[0], alike.labels, count)
    if not (likeness.is_unusual and isinstance(target, Classes)):
        return bias, cooling
    # Thinned nodes still sit in the richest part of the hypergraph, so are a little too easy.
    cooling = replace(cooling, slopes=(0.9 if likeness.popular else 1) * cooling.slopes)
    shift = flattening(target.prior)
    weights = bias.weights * np.exp(shift)[labels.y]
    return replace(bias, weights=weights), Calibration.shifting(shift, cooling)
