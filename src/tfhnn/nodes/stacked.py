"""The estimator around the pipeline."""

from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import replace
from typing import ClassVar

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn import thresholds
from tfhnn._typing import Block, Dense, Indices, Mask, Matrix, PerNode
from tfhnn.exceptions import check_integer
from tfhnn.features.matrices import take
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.model_selection.folds import Labels
from tfhnn.model_selection.likeness import Likeness
from tfhnn.model_selection.splitters import cross_predicted
from tfhnn.nodes.base import NodeEstimator, mark_uninformed
from tfhnn.nodes.estimate import estimate
from tfhnn.nodes.explanation import Explanation, View, explained
from tfhnn.nodes.occlusion import OwnModel
from tfhnn.nodes.problem import in_order
from tfhnn.nodes.recipe import RECIPE
from tfhnn.nodes.row_numbers import check_same_rows
from tfhnn.nodes.transfer import growth, recalibrated
from tfhnn.persistence.state import State
from tfhnn.preprocessing.order import Order
from tfhnn.preprocessing.selection import fits_a_copy, select
from tfhnn.preprocessing.tables import as_nodes
from tfhnn.stacking.calibration import Calibration
from tfhnn.stacking.fitting import Problem, fit_pipeline
from tfhnn.stacking.pipeline import Pipeline, Recipe
from tfhnn.targets.answers import Answers
from tfhnn.targets.attribution import Output
from tfhnn.targets.base import Target
from tfhnn.targets.held_out import HeldOut


class StackedEstimator(NodeEstimator):
    """Subclasses name their `_target`, and may have a `_recipe` of their own."""

    _recipe: ClassVar[Recipe] = RECIPE
    _state = (*NodeEstimator._state, "pipeline", "known", "hypergraph", "soft_labels")
    _state += "calibration", "held_out"

    pipeline_: Pipeline
    known_: np.ndarray  # the label of each of `labelled_`
    hypergraph_: Hypergraph  # with the weights that were used
    soft_labels_: Dense | None  # predictions from each node's own features
    calibration_: Calibration | None
    held_out_: HeldOut

    def _bytes_needed(self, hg: Hypergraph, has_features: bool, n_labels: int, width: int) -> int:
        # Measured peaks: the messages, the meta-learner's rows, and its Hessian.
        messages = ((24 + 10 * has_features) * hg.n_nodes + 8 * hg.n_hyperedges) * width
        held = (100 + 250 * has_features) * min(n_labels * width, thresholds.HELD_OUT_CELLS)
        return messages + held + 60 * width**2

    def _fit(self, problem: Problem) -> State:
        hg, X, train = problem.hg, problem.X, problem.train
        if not fits_a_copy(X):
            return self._fit_in_order(problem)
        order = Order.of(hg, X := _loaded(X), train.rows, train.ranks)
        ordered = in_order(replace(problem, X=X), order)
        state, back = self._fit_in_order(ordered), order.undone
        for key in ("predictions", "uninformed", "unrepresented", "soft_labels"):
            state[key] = None if state[key] is None else state[key][back.nodes]
        for key in ("summary", "held_out"):
            state[key] = replace(state[key], rows=order.nodes[state[key].rows])
        used = state["hypergraph"]
        return state | {
            "encoder": ordered.encoder,
            "labelled": order.nodes[ordered.train.rows],
            "hypergraph": hg if used is ordered.hg else back.hypergraph(used, named_like=hg),
        }

    def _fit_in_order(self, problem: Problem) -> State:
        rng, train = self._rng(), problem.train
        hg, splitter = problem.hg, self._recipe.splitter_for(problem.hg, train)
        # Labels that are held out by time already stand in for the nodes to come.
        others = problem.unlabelled[: None if splitter is self._recipe.splitter else 0]
        likeness = Likeness.of(hg, train.rows, others)
        recipe = replace(self._recipe, splitter=likeness.splitter(splitter))
        with ExitStack() as files:
            fit, gains = fit_pipeline(recipe, problem, likeness, rng, files)
            predictions, soft = predicted = fit.pipeline.predict(recipe, fit.features, train)
            mark_uninformed(predictions, hg, problem.described, train.rows, train.target.prior)
            found = estimate(fit, problem, likeness, recipe.splitter.method, predicted, rng)
        summary, calibration, unrepresented = found
        if calibration and soft is not None:
            soft = calibration(soft, train.target)
        predictions, uninformed = _settled(predictions, hg, problem.described, train, calibration)
        return {
            "predictions": predictions,
            "uninformed": uninformed,
            "summary": replace(summary, skipped=fit.skipped, kinds=gains),
            "unrepresented": unrepresented,
            "calibration": calibration,
            "held_out": HeldOut(fit.held_out.rows, fit.held_out.y, fit.predictions),
            "pipeline": fit.pipeline,
            "known": train.y,
            "hypergraph": fit.features.hg,
            "soft_labels": soft,
        }

    def _fitted_answers(self) -> Answers:
        return replace(super()._fitted_answers(), known=self.labelled_, y=self.known_)

    def _fitted_view(self) -> View:
        prior = _prior(self.target_, self.calibration_)
        return View(self.hypergraph_, self._fitted_answers(), self.soft_labels_, prior)

    def _predict(self, hg: Hypergraph, X: Matrix, described: Mask) -> Answers:
        return self._view(hg, X, described).answers

    def _view(self, hg: Hypergraph, X: Matrix, described: Mask) -> View:
        check_same_rows(self.hypergraph_, hg)
        found, before = self._labelled_in(hg), self._positions_at_fit(hg)
        known = Labels(self.target_, found, self.known_)[found >= 0]
        if not fits_a_copy(X):
            return self._view_in_order(hg, X, described, known, before)
        order = Order.of(hg, X := _loaded(X), known.rows, known.ranks)
        X = None if X is None else select(X, np.arange(X.shape[1]), order.nodes)
        ordered, back = order.hypergraph(hg), order.undone
        known = replace(known, rows=back.nodes[known.rows])
        view = self._view_in_order(ordered, X, described[order.nodes], known, before[order.nodes])
        used = hg if view.hg is ordered else back.hypergraph(view.hg, named_like=hg)
        soft = None if view.soft_labels is None else view.soft_labels[back.nodes]
        return View(used, view.answers.reordered(back.nodes), soft, view.prior)

    def _view_in_order(
        self, hg: Hypergraph, X: Matrix, described: Mask, known: Labels, before: Indices
    ) -> View:
        """`before` has each node's position at the fit, or -1."""
        target, pipeline, calibration = self.target_, self.pipeline_, self.calibration_
        fitted = self._fitted_view()
        with ExitStack() as files:
            features = pipeline.featuriser(hg, X, files)
            factor = growth(fitted.hg, before[known.rows], features.hg, known.rows)
            if factor > 1:  # the meta-learner knows only the old scale of the sums
                features = features.on(hg.reweighted(weights=hg.weights / factor), files)

            def run(known: Labels) -> tuple[Dense, Mask, Dense | None]:
                predictions, soft = pipeline.predict(self._recipe, features, known)
                soft = calibration(soft, target) if calibration and soft is not None else soft
                return *_settled(predictions, hg, described, known, calibration), soft

            def hiding(some: Indices) -> Dense:
                return run(known[np.delete(np.arange(len(known)), some)])[0]

            predictions, uninformed, soft = run(known)
            marks = known.rows, known.y, uninformed, self._unrepresented_at(before)
            view = View(
                features.hg, Answers(target, self.summary_, predictions, *marks), soft, fitted.prior
            )
            if factor != 1:
                view = view._replace(answers=recalibrated(fitted, view, before, factor, hiding))
        return view

    def explain(
        self,
        node: Hashable,
        k: int | None = 10,
        *,
        label: Hashable | None = None,
        hg: Hypergraph | None = None,
        X: PerNode | None = None,
    ) -> Explanation:
        """The features, kinds, hyperedges and neighbours that moved a node's prediction most.

        Parameters
        ----------
        node : id
        k : int or None, default 10
            How many of each to list. None lists all.
        label : class, optional
            The one whose probability is explained. By default, the likeliest.
        hg : Hypergraph, optional
            Another one, as for `predict`, which may have new nodes.
        X : features, optional
            A model does not keep them. Without them, their effect is not split by feature.
        """
        self._check_fitted()
        if k is not None:
            check_integer("k", k, 1)
        view, occlusion = self._fitted_view(), None
        if hg is not None:
            check_hypergraph(hg)
        if hg is not None or X is not None:
            X, described = self._encoded(hg or view.hg, X)
            view = view if hg is None else self._view(hg, X, described)
        cure = "For a node that is new, give the hypergraph too"
        row = int(view.hg.positions(as_nodes(view.hg, [node]), cure)[0])
        output = Output.of(self.target_, view.answers.predictions[row], label)
        if X is not None:
            occlusion = self._own_model().occlusion(X, row, output)
        return explained(view, row, output, occlusion, k)

    def _own_model(self) -> OwnModel:
        return OwnModel(self.pipeline_, self.encoder_, self.target_)

    def label_issues(self, hg: Hypergraph | None = None, X: PerNode | None = None) -> pl.DataFrame:
        """The given labels, the most doubtful first, beside what is predicted without them.

        It has the columns `node`, `given` and `predicted`, and the probabilities or the difference.
        A fit holds out up to about 10,000 labels. Given the fit's `hg` and `X` again, this checks
        all, at the cost of three more fits if any were left.
        """
        self._check_fitted()
        held, count = self.held_out_, len(self.labelled_)
        if hg is None or len(held.rows) == count:
            held.warn_if_partial(count, "label_issues(hg, X)")
            return held.issues(self.target_, self.nodes_.__getitem__)
        check_hypergraph(hg)
        found, (X, described) = self._locate(hg), self._encoded(hg, X)
        known = Labels(self.target_, found, self.known_)[found >= 0]

        def predicted(train: Labels, rows: Indices) -> Dense:
            problem = Problem(hg, X, self.encoder_, described, train, train[:0])
            return self._fit(problem)["predictions"][rows]

        return cross_predicted(known, predicted, self._rng()).issues(
            self.target_, hg.nodes.__getitem__
        )


def _loaded(X: Matrix) -> Block | None:
    return X if X is None or sp.issparse(X) else take(X, slice(None), X.dtype)  # type: ignore[return-value]


def _prior(target: Target, calibration: Calibration | None) -> Dense:
    return calibration(target.prior[None], target)[0] if calibration else target.prior


def _settled(
    predictions: Dense,
    hg: Hypergraph,
    described: Mask,
    known: Labels,
    calibration: Calibration | None,
) -> tuple[Dense, Mask]:
    """Corrected, and with the known labels. Also the nodes that nothing is known about."""
    if calibration:
        predictions = calibration(predictions, known.target)
    predictions[known.rows] = known.encoded
    return predictions, mark_uninformed(
        predictions, hg, described, known.rows, _prior(known.target, calibration)
    )
