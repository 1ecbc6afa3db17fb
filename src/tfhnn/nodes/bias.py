"""Finding how labelled nodes differ from the others, and the weights that make up for it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.features.matrices import map_rows
from tfhnn.features.node_features import NodeFeatures
from tfhnn.model_selection.comparison import class_shift, differences, importance_weights
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.model_selection.likeness import TRAITS, traits
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.targets.classes import Classes
from tfhnn.targets.scope import SHARES

SAMPLE = 4000  # of the unlabelled nodes
MOST_COLUMNS = 4  # of the features and predictions, that weights are to even out
FEW_A_CLASS = 4


@dataclass(frozen=True)
class Bias:
    """A `weights` for each label. `beyond` marks the unlabelled nodes that none resembles.

    With no `cause`, the labels may still be a random sample.
    """

    cause: str
    weights: Doubles
    shift: Dense | None = None
    beyond: Mask | None = None


class Comparison:
    """Sets labelled nodes against the `others` by their `traits`, `predictions` and features."""

    def __init__(
        self,
        features: NodeFeatures,
        folds: Folds,
        others: Indices,
        predictions: Dense,
        encoder: FeatureEncoder,
        rng: Generator,
    ) -> None:
        embedding = features.settings.embedding
        self.names = embedding.names(encoder.names or ()) if embedding else []
        self.features, self.folds, self.rng = features, folds, rng
        self.others, self.predictions = others, predictions
        self.some = np.sort(rng.permutation(others)[:SAMPLE])
        self.traits = traits(features.hg, folds.visible_nodes(len(predictions)))

    def of_validation(self, labels: Labels) -> Bias | None:
        views = np.full(len(labels), -1)
        return self._bias(labels, self.predictions[labels.rows], views, False, False)

    def of_held_out(self, predicted: Dense, unusual: bool, thinned: Dense | None) -> Bias | None:
        """The labels are `unusual` if they had to be held out in a special way."""
        held, counts = self.folds.held_out, np.bincount(self.folds.labels.strata)
        full = np.count_nonzero(counts == counts.max())  # a class may have fewer than its quota
        by_quota = counts.max() >= 5 and full >= min(len(counts), max(4, len(counts) / 2))
        views = self.folds.fold[: len(held)]
        return self._bias(held, predicted, views, bool(by_quota), unusual, thinned)

    def _bias(
        self,
        labels: Labels,
        predicted: Dense,
        views: Indices,
        by_quota: bool,
        unusual: bool,
        thinned: Dense | None = None,
    ) -> Bias | None:
        if len(labels) < thresholds.BIAS_NODES:
            return None
        # To be compared, the others hear as few labels as the held-out nodes did.
        ours = self._table(labels.rows, views, predicted)
        some, target = self.some, labels.target
        theirs = self._table(some, self.rng.choice(views, len(some)), self.predictions[some])
        least = _least_gaps(ours, theirs, labels)
        gaps = np.abs(differences(ours, theirs, least=least))
        if isinstance(target, Classes) and np.median(np.bincount(labels.y)) < FEW_A_CLASS:
            gaps[len(TRAITS) :][: target.width] = 0  # the folds lack classes that the model has
        elif isinstance(target, Classes) and not gaps.any():
            gaps[len(TRAITS)] = _lean_differently(predicted, self.predictions[some], target.prior)
        # Extreme enough shares could explain a gap in degree too, but would not be its cause.
        if isinstance(target, Classes) and not unusual and (gaps.argmax() > 0 or by_quota):
            doubt = 0.8 * (1 - predicted.max(1).mean()) + 0.01
            shift = class_shift(self.predictions[some], target.prior, doubt, by_quota)
            weights = np.exp(shift, dtype=float)[labels.y]
            moved = np.abs(np.expm1(shift)) @ target.prior
            # A weak model cannot tell whether a small, round quota is in proportion.
            each = len(labels) / target.width
            blind = (
                by_quota and each in range(15, 55, 5) and target.score(labels.y, predicted) < 0.8
            )
            if not (gaps.any() or blind or moved > 0.2):
                return None
            if by_quota or not differences(ours, theirs, weights, least).any():
                # Two or three classes are now and then equally many by chance.
                plain = (
                    gaps.any() or blind or target.width > 3 or (moved > 0.3 and len(labels) <= 200)
                )
                return Bias(SHARES * bool(plain), weights, shift)
        return self._covariate_shift(ours, gaps, thinned) if unusual or gaps.any() else None

    def _covariate_shift(self, ours: Dense, gaps: Doubles, thinned: Dense | None) -> Bias:
        first, width, others = len(TRAITS), self.predictions.shape[1], self.others
        worst = first + np.argsort(-gaps[first:], kind="stable")[:MOST_COLUMNS]
        chosen = np.r_[np.arange(first), np.sort(worst[gaps[worst] > 0])]
        theirs = np.c_[self.traits[others, -1], self.predictions[others]]
        theirs = theirs[:, chosen[chosen < first + width]]
        if len(own := chosen[theirs.shape[1] :] - first - width):
            features = map_rows(lambda X: X[:, own], self.features["own"], len(own))
            theirs = np.c_[theirs, features[others]]
        # The model's confidence sums up how hard a node is.
        ours = np.c_[ours[:, chosen], ours[:, first : first + width].max(1)]
        theirs = np.c_[theirs, self.predictions.max(1)[others]]
        weights, beyond = importance_weights(ours, theirs)
        if thinned is not None:
            weights, _ = importance_weights(np.c_[thinned, ours[:, first:]], theirs)
        causes = *TRAITS, *["predictions"] * width, "features"
        cause = causes[min(int(gaps.argmax()), len(causes) - 1) if gaps.any() else 1]
        if (named := gaps[first + width :][: len(self.names)]).any():
            cause += f", and in the feature {self.names[named.argmax()]!r}"
        return Bias(cause, weights, None, beyond)

    def _table(self, rows: Indices, views: Indices, predicted: Dense) -> Dense:
        own = [] if self.features["own"] is None else [self.features.sample("own", rows)]
        return np.hstack([self.traits[rows, views], predicted, *own])


def _lean_differently(ours: Dense, theirs: Dense, prior: Dense) -> bool:
    """More towards the common classes. That sums up differences that each could be chance."""
    lean = np.log(prior)[:, None]
    return bool(differences(ours @ lean, theirs @ lean, least=0.02)[0] > 0)


def _least_gaps(ours: Dense, theirs: Dense, labels: Labels) -> Doubles:
    """Labels that are spread evenly over the groups hear a little less than others, to no harm."""
    least, first = np.zeros(ours.shape[1]), len(TRAITS)
    heard, usual = ours[:, 1:first].mean(0), theirs[:, 1:first].mean(0)
    least[1:first] = usual * np.where(heard < usual, 0.2, 0.03)
    # A weak model's predictions vary little, but their mean has all the luck of the labels.
    luck = max(4 / len(labels) ** 0.5, 0.04)
    least[first : first + labels.target.width] = luck * labels.encoded.std(0)
    return least
