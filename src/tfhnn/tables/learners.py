"""Which learners read a table's features, and how they are weighed."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense
from tfhnn.features.node_features import Features
from tfhnn.model_selection.folds import Folds, Labels
from tfhnn.stacking.centroids import Centroids, PresenceCentroids
from tfhnn.stacking.kernel_ridge import KernelRidge, TextKernel
from tfhnn.stacking.learner import Learner, LearnerTable, Selection
from tfhnn.stacking.logistic import TableLogistic
from tfhnn.stacking.meta_learner import MetaLearner
from tfhnn.stacking.pipeline import Stack
from tfhnn.stacking.ridge import Ridge
from tfhnn.stacking.table_boosting import CautiousBoosting, TableBoosting
from tfhnn.stacking.word_means import WordMeans
from tfhnn.targets.numbers import Numbers

WITHOUT_HISTORY: LearnerTable = {"own": [TableLogistic, Ridge], "own_columns": [TableBoosting]}

# The meta-learner's weights before any evidence: the trees' share, and that of long-tailed amounts.
TREE_SHARE, AMOUNT_SHARE = 0.75, 0.7
FIRMNESS = 1.5  # rows that share ids err together, so they prove less than their number suggests


def long_tailed(labels: Labels) -> Dense | None:
    """The encoded labels, if their mean is wanted and a few are far out, where no tree reaches."""
    Y = labels.encoded if type(labels.target) is Numbers else None
    return Y if Y is not None and np.mean(Y**4) > 12 else None


def learners_for(features: Features, labels: Labels, dated: bool) -> LearnerTable:
    smooth: list[type[Learner]] = [TableLogistic, Ridge]
    if labels.target.width > thresholds.CONTEXT_CLASSES:
        smooth.append(Centroids)
    has_text = features["words"] is not None
    if len(labels) <= thresholds.KERNEL_TABLE_ROWS * (4 if has_text else 1):
        smooth.append(TextKernel if has_text else KernelRidge)
    words: list[type[Learner]] = [PresenceCentroids, WordMeans]
    trees = CautiousBoosting if dated else TableBoosting
    return {"all": smooth, "words": words, "amounts": [Ridge], "columns": [trees]}


def stacked(
    learners: LearnerTable,
    features: Features,
    passed: dict[str, Dense],
    folds: Folds,
    rng: Generator,
) -> tuple[Stack, Dense, dict[str, str]]:
    """Also its held-out predictions, and what it skipped. `passed` are further base predictions."""
    chosen = Selection(folds, rng, whole=True).fit(learners, features)
    # A feature's last learner was kept for doing about as well as those before it.
    last = {model.feature: model.name for model in chosen.models}
    trees, smooth = last.get("columns", last.get("own_columns")), last.get("all", last.get("own"))
    priors = {trees: TREE_SHARE, smooth: 1 - TREE_SHARE * bool(trees)}
    if "amounts" in last:
        priors = {name: weight * (1 - AMOUNT_SHARE) for name, weight in priors.items()}
        priors[last["amounts"]] = AMOUNT_SHARE
    # The less is left to chance, the more the held-out labels prove.
    least = min(map(folds.loss, chosen.scores.values()), default=0)
    most = folds.loss(np.zeros(1, np.float32))
    firmness = FIRMNESS * min(least / most, 1) ** 2 * (bool(trees) and not passed)
    weights = {name: weight for name, weight in priors.items() if name}
    meta, predictions = MetaLearner.fit(
        chosen.scores | passed, weights, folds, None, True, firmness
    )
    return Stack(chosen.models, meta).final(), predictions, chosen.skipped


def twinned(stack: Stack, features: Features, labels: Labels, rng: Generator) -> Stack:
    """With its trees grown again on these `features`, and averaged."""
    models = list(stack.models)
    for i, model in enumerate(models):
        if isinstance(trees := model.learners[-1], TableBoosting):
            X = features.sample(model.feature, slice(None))
            models[i] = replace(model, learners=[trees.twinned(X, labels, rng)])
    return replace(stack, models=models)
