"""Fitting a pipeline, stage by stage, on predictions that were made without each label."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._runtime.memory import row_blocks
from tfhnn._runtime.progress import track
from tfhnn._typing import Dense, Doubles, Indices, Mask, Matrix
from tfhnn.features.kinds import pools_of, separated, title
from tfhnn.features.messages import Messages
from tfhnn.features.node_features import Featuriser, NodeFeatures
from tfhnn.features.recency import decayed, half_lives
from tfhnn.features.search import promising_propagations
from tfhnn.features.target_features import PRIOR_WEIGHTS, TargetFeature
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import FINAL, Folds, Labels
from tfhnn.model_selection.likeness import Likeness, traits
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.stacking import context, screening
from tfhnn.stacking.context import Context
from tfhnn.stacking.learner import BaseModel, Selection
from tfhnn.stacking.meta_learner import DegreeGate, MetaLearner
from tfhnn.stacking.pipeline import Pipeline, Recipe, Stack, of_kind


@dataclass(frozen=True)
class Problem:
    """A checked request to fit. `described` marks the nodes that have features."""

    hg: Hypergraph
    X: Matrix
    encoder: FeatureEncoder
    described: Mask
    train: Labels
    validation: Labels

    @property
    def unlabelled(self) -> Indices:
        return np.delete(np.arange(self.hg.n_nodes), (self.train + self.validation).rows)


class Fit(NamedTuple):
    """A pipeline, the features that it chose, and how it predicted the held-out labels.

    `thinned` has the `likeness.traits` of the held-out nodes, if they were given fewer hyperedges.
    """

    pipeline: Pipeline
    features: NodeFeatures
    folds: Folds
    predictions: Dense
    features_only: Dense | None
    skipped: dict[str, str]
    base: dict[str, Dense]
    thinned: Dense | None

    @property
    def held_out(self) -> Labels:
        return self.folds.held_out

    def loss(self) -> float:
        held = self.held_out
        return float(held.target.family.loss(held.encoded, self.predictions).mean())


def fit_pipeline(
    recipe: Recipe, problem: Problem, likeness: Likeness, rng: Generator, files: ExitStack
) -> tuple[Fit, dict[str, float]]:
    """Also the share of the loss that each kind saves. `files` keeps the features open."""
    hg, X, folds = problem.hg, problem.X, Folds.split(problem.train, recipe.splitter, rng)
    features = Featuriser.fit(hg, X, problem.encoder, rng)(hg, X, files)
    first = Selection(folds, rng).fit(recipe.own_learners, features)
    own, alone = None, None
    if first.models:
        meta, alone = MetaLearner.fit(first.scores, _prior_weights(first.models, 2), folds)
        own = Stack(first.models, meta)
        # The folds share most of the work, so they predict in one pass if there is room.
        if hg.n_nodes * len(folds.visible) * folds.labels.target.width <= thresholds.FOLD_CELLS:
            features.computed.update(own.base(features, slice(None)))
        if len(first.folds.labels) < len(folds.labels):
            first.skipped["labels"] = f"learners read {thresholds.LEARNER_ROWS:,} of them"
    features = _with_decay(recipe, features, folds, own, alone)
    features, by_kind, gains = _screen_kinds(recipe, features, folds, own, alone, first.skipped)
    scarce = X is None or len(folds.labels) < thresholds.SPECTRAL_SHARE * hg.n_nodes
    if scarce and hg.n_nodes > thresholds.SPECTRAL_NODES:
        scarce, why = False, f"more than {thresholds.SPECTRAL_NODES:,} nodes"
        first.skipped["singular vectors"] = why

    def complete(features: NodeFeatures) -> Fit:
        second = Selection(folds, rng).fit(recipe.graph_learners, features)
        if likeness.popular:
            thinned = partial(likeness.thinned, rng=rng)
            found, degrees, looks = _thinly(recipe, features, folds, own, second, scarce, thinned)
        else:
            passed = cross_fit(partial(recipe.passed, scarce=scarce), features, folds, own)
            found, looks = second.scores | passed | by_kind, None
            degrees = features.hg.degrees[folds.held_out.rows]
        base = first.scores | found
        priors = PRIOR_WEIGHTS | _prior_weights(first.models + second.models, 1)
        gate = DegreeGate.fit(degrees)
        meta, predictions = MetaLearner.fit(base, priors, folds, gate(degrees))
        graph, skipped = Stack(second.models, meta).final(), first.skipped | second.skipped
        pipeline = Pipeline(features.settings, own.final() if own else None, gate, graph, scarce)
        return Fit(pipeline, features, folds, predictions, alone, skipped, base, looks)

    candidates = promising_propagations(features, folds.labels, problem.validation, first.skipped)
    return _with_context(recipe, min(map(complete, candidates), key=Fit.loss), folds, rng), gains


def _thinly(
    recipe: Recipe,
    features: NodeFeatures,
    folds: Folds,
    own: Stack | None,
    second: Selection,
    scarce: bool,
    thinned: Callable[[Indices], Hypergraph],
) -> tuple[dict[str, Dense], Doubles, Dense]:
    """The base predictions that read the hypergraph, where each fold has a `thinned` one.

    Also the held-out nodes' degrees and traits there.
    """
    pieces, degrees, looks = [], [], []
    for k, part in enumerate(folds.held_parts):
        rows = folds.labels.rows[part]
        with ExitStack() as files:
            thin = features.on(thinned(rows), files)
            passed = partial(recipe.passed, scarce=scarce, by_kind=thin.by_kind)
            pieces.append(cross_fit(passed, thin, folds, own, only=k))
            for model in second.models:
                pieces[-1][model.name] = model.learners[k].predict(thin.sample(model.feature, rows))
        degrees.append(thin.hg.degrees[rows])
        looks.append(traits(thin.hg, folds.visible_nodes(thin.hg.n_nodes)[:, [k]])[rows, 0])
    return _joined(pieces), np.concatenate(degrees), np.vstack(looks)


def _with_decay(
    recipe: Recipe, features: NodeFeatures, folds: Folds, own: Stack | None, alone: Dense | None
) -> NodeFeatures:
    """Old hyperedges count for less, if the held-out labels speak for that."""
    if not (lives := half_lives(features.hg)):
        return features
    tried = (
        _evidence(recipe, features, folds, own, alone, decayed(features.hg, life))
        for life in (None, *lives)
    )
    plain, *others = (evidence for _, evidence in tried)
    best = int(np.argmax([evidence.saving for evidence in others]))
    helps = others[best].saving > plain.saving + plain.error / 2
    return features.decaying(lives[best]) if helps else features


def _evidence(
    recipe: Recipe,
    features: NodeFeatures,
    folds: Folds,
    own: Stack | None,
    alone: Dense | None,
    hg: Hypergraph,
) -> tuple[dict[str, Dense], screening.Evidence]:
    """The target features of these hyperedges, and what they add to the predictions `alone`."""
    if alone is None:
        alone = np.tile(folds.labels.target.prior, (len(folds.held_out), 1))
    base = cross_fit(partial(recipe.passed_in, kind=hg), features, folds, own)
    return base, screening.weigh(base, alone, folds)


def _screen_kinds(
    recipe: Recipe,
    features: NodeFeatures,
    folds: Folds,
    own: Stack | None,
    alone: Dense | None,
    skipped: dict[str, str],
) -> tuple[NodeFeatures, dict[str, Dense], dict[str, float]]:
    """The features with the kinds weighed, the separate kinds' base predictions, and all gains."""
    if len(pools := pools_of(features.hg, thresholds.MAX_KINDS)) < 2:
        return features, {}, {}
    parts, target = separated(features.hg, pools), folds.labels.target
    tried = partial(_evidence, recipe, features, folds, own, alone)
    bases, evidence = zip(*map(tried, parts), strict=True)
    soft = own.soft_labels(features, FINAL, target)[:, 0] if own else None
    kinds = screening.choose_kinds(
        pools, parts, evidence, lambda: tried(features.hg)[1], folds.labels, soft
    )
    unused = (pool for pool, weight in zip(pools, kinds.weights, strict=True) if not weight)
    skipped |= {f"the kind {title(pool)}": "it is no better than random groups" for pool in unused}
    by_kind = dict(chain(*(of_kind(title(pools[i]), bases[i].items()) for i in kinds.separate)))
    gains = {title(pool): found.saving for pool, found in zip(pools, evidence, strict=True)}
    return features.weighing(kinds), by_kind, dict(sorted(gains.items(), key=lambda pair: -pair[1]))


def _with_context(recipe: Recipe, fit: Fit, folds: Folds, rng: Generator) -> Fit:
    if not recipe.context_learners:
        return fit
    thinned = (
        fit.thinned is not None and "it would learn from nodes in far more groups than the rest"
    )
    if why := thinned or context.obstacle(folds.held_out):
        return fit._replace(skipped=fit.skipped | {"the second stage": why})
    features = fit.features.choosing(followed=context.columns_to_follow(fit.features, fit.held_out))
    meta, target = fit.pipeline.graph.meta_learner, folds.labels.target
    weight = dict(zip(meta.names, np.abs(meta.weights[:, 0]), strict=True))
    base = dict(sorted(fit.base.items(), key=lambda pair: -weight[pair[0]] * pair[1].std()))
    gates = fit.pipeline.gate(features.hg.degrees[fit.held_out.rows])
    # The summary's predictions undo each label's influence twice. Any learner would beat those.
    both = meta.predict(fit.base.items(), gates) + target.family.link(fit.predictions)
    blend = both / 2 - target.offset
    found = Context.fit(recipe.context_learners, features, base, blend, folds, rng, fit.skipped)
    if found is None:
        return fit
    pipeline = replace(fit.pipeline, featuriser=features.settings, context=found[0])
    return fit._replace(pipeline=pipeline, features=features, predictions=found[1])


def cross_fit(
    compute: TargetFeature,
    features: NodeFeatures,
    folds: Folds,
    own: Stack | None,
    only: int | None = None,
) -> dict[str, Dense]:
    """Target features of each held-out label, from the labels that its fold may see."""
    hg, target, pieces = features.hg, folds.labels.target, []
    batches = row_blocks(len(folds.visible) - 1, hg.n_nodes * target.width, thresholds.FOLD_CELLS)
    for batch in track(
        list(batches) if only is None else [slice(only, only + 1)], "Propagating labels"
    ):
        held = (batch.start <= folds.fold) & (folds.fold < batch.stop)
        rows, fold = folds.labels.rows[held], folds.fold[held] - batch.start
        soft = own.soft_labels(features, batch, target) if own else None
        messages = Messages.of(hg, folds.labels, folds.seen[batch], soft)
        asked = replace(messages, labelled=np.sort(folds.labels.rows), rows=rows, folds=fold)
        pieces.append(dict(compute(asked)))
        del messages, asked, soft  # before the next batch is made
    return _joined(pieces)


def _joined(pieces: Sequence[dict[str, Dense]]) -> dict[str, Dense]:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _prior_weights(models: Sequence[BaseModel], total: float) -> dict[str, float]:
    """The flexible models share `total`. The others are overconfident, and only stand in."""
    flexible = [model for model in models if model.learners[0].flexible]
    chosen, total = (flexible, total) if flexible else (models, total / 4)
    return {model.name: total / len(chosen) for model in chosen}
