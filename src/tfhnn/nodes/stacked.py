"""The estimator around the pipeline."""

from contextlib import ExitStack
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tfhnn import thresholds
from tfhnn._typing import Dense, Mask, Matrix
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import Labels
from tfhnn.nodes.base import NodeEstimator, mark_uninformed
from tfhnn.nodes.recipe import RECIPE
from tfhnn.nodes.row_numbers import check_same_rows
from tfhnn.persistence.state import State
from tfhnn.stacking.fitting import Fit, Problem, fit_pipeline
from tfhnn.stacking.pipeline import Pipeline, Recipe
from tfhnn.targets.summary import Summary


class StackedEstimator(NodeEstimator):
    """Subclasses name their `_target`, and may have a `_recipe` of their own."""

    _recipe: ClassVar[Recipe] = RECIPE
    _state = (*NodeEstimator._state, "pipeline", "known", "hypergraph", "soft_labels")

    pipeline_: Pipeline
    known_: np.ndarray  # the label of each of `labelled_`
    hypergraph_: Hypergraph  # with the weights that were used
    soft_labels_: Dense | None  # predictions from each node's own features

    def _bytes_needed(self, hg: Hypergraph, has_features: bool, n_labels: int, width: int) -> int:
        # Measured peaks: the messages, the meta-learner's rows, and its Hessian.
        messages = ((24 + 10 * has_features) * hg.n_nodes + 8 * hg.n_hyperedges) * width
        held = (100 + 250 * has_features) * min(n_labels * width, thresholds.HELD_OUT_CELLS)
        return messages + held + 60 * width**2

    def _fit(self, problem: Problem) -> State:
        rng, train, target = self._rng(), problem.train, problem.train.target
        splitter = self._recipe.splitter_for(problem.hg, train)
        with ExitStack() as files:
            fit, gains = fit_pipeline(replace(self._recipe, splitter=splitter), problem, rng, files)
            predictions, soft = fit.pipeline.predict(self._recipe, fit.features, train)
        uninformed = _settle(predictions, problem.hg, problem.described, train, fit.pipeline)
        most = thresholds.HELD_OUT_CELLS // target.width
        extra = problem.validation[rng.permutation(len(problem.validation))[:most]]
        summary = self._summarise(fit, splitter.method, extra, predictions, soft)
        return {
            "predictions": predictions,
            "uninformed": uninformed,
            "summary": replace(summary, skipped=fit.skipped, kinds=gains),
            "pipeline": fit.pipeline,
            "known": train.y,
            "hypergraph": fit.features.hg,
            "soft_labels": soft,
        }

    def _summarise(
        self, fit: Fit, method: str, extra: Labels, predictions: Dense, soft: Dense | None
    ) -> Summary:
        """On the held-out labels and the `extra` ones, or only on those if the rest are skewed."""
        method += ", and validation labels" * bool(extra)
        held, first, family = fit.held_out + extra, 0, extra.target.family
        if (shift := fit.pipeline.shift) is not None:
            method, first = "the validation labels, which set the class shares", len(fit.held_out)
            soft = None if soft is None else family.mean(family.link(soft) + shift)
        guesses = np.vstack([fit.predictions, predictions[extra.rows]])
        summary = held[first:].summarise(guesses[first:], method, fit.pipeline.settings)
        if soft is None:
            return summary
        alone = np.r_[fit.features_only, soft[extra.rows]]
        return summary.beside(extra.target.score(held.y[first:], alone[first:]), alone[first:])

    def _predict(self, hg: Hypergraph, X: Matrix, described: Mask) -> tuple[Dense, Mask]:
        check_same_rows(self.hypergraph_, hg)
        found = self._labelled_in(hg)
        known = Labels(self.target_, found, self.known_)[found >= 0]
        with ExitStack() as files:
            features = self.pipeline_.featuriser(hg, X, files)
            predictions, _ = self.pipeline_.predict(self._recipe, features, known)
        return predictions, _settle(predictions, hg, described, known, self.pipeline_)


def _settle(
    predictions: Dense, hg: Hypergraph, described: Mask, known: Labels, pipeline: Pipeline
) -> Mask:
    """Write the known labels into `predictions`, and mark the nodes that nothing is known about."""
    predictions[known.rows] = known.encoded
    target, shift = known.target, pipeline.shift
    prior = target.prior if shift is None else target.family.mean(target.offset + shift)
    return mark_uninformed(predictions, hg, described, known.rows, prior)
