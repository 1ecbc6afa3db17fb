"""Measuring a link model on hyperedges that it has not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score

from tfhnn._typing import Doubles, Indices, PerNode
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.base import LinkEstimator
from tfhnn.links.candidates import N_CANDIDATES, leave_one_out
from tfhnn.links.sampling import sample_negatives, split_hyperedges

MOST_SCORED = 50_000
MOST_COMPLETED = 5000


@dataclass(frozen=True)
class LinkScores:
    """Shares between 0 and 1. A completion ranked below 100th adds 0 to `mrr`.

    The baselines know only how many hyperedges each node was seen in.
    """

    auc: float
    average_precision: float
    hits_at_10: float
    mrr: float
    n_seen: int
    n_held_out: int
    baseline_auc: float
    baseline_hits_at_10: float


def evaluate_links(
    model: LinkEstimator,
    hg: Hypergraph,
    X: PerNode | None = None,
    *,
    share: float = 0.25,
    times: ArrayLike | None = None,
    random_state: int | None = 0,
) -> LinkScores:
    """Fit a copy of `model` without some distinct hyperedges, and test it on those.

    Each held-out hyperedge is scored against five negatives, and is completed after losing a
    random member. `share` and `times` are as for `split_hyperedges`.
    """
    rng = np.random.default_rng(random_state)
    seen, held_out = split_hyperedges(hg, share=share, times=times, random_state=rng)
    model = clone(model).fit(seen, X)
    positives = held_out.select(rng.permutation(held_out.n_hyperedges)[:MOST_SCORED])
    negatives = sample_negatives(positives, known=hg, skip_impossible=True, random_state=rng)
    scores = np.r_[model.score_hyperedges(positives), model.score_hyperedges(negatives)]
    truth = np.arange(len(scores)) < positives.n_hyperedges
    completed = positives.select(np.arange(positives.n_hyperedges)[:MOST_COMPLETED])
    partials, answers = leave_one_out(completed, rng)
    lists = np.vstack([nodes for nodes, _ in model._completions(partials, N_CANDIDATES)])
    ranks = 1 + np.nonzero(lists == answers[:, None])[1]
    auc, precision = roc_auc_score(truth, scores), average_precision_score(truth, scores)
    hits, mrr = np.sum(ranks <= 10) / len(answers), np.sum(1 / ranks) / len(answers)
    shares = float(auc), float(precision), float(hits), float(mrr)
    degrees = np.log1p(seen.degrees)
    means = [part.incidence(bool).T @ degrees / part.sizes for part in (positives, negatives)]
    by_degree = float(roc_auc_score(truth, np.concatenate(means)))
    baselines = max(by_degree, 1 - by_degree), _popular_hits(degrees, partials, answers)
    return LinkScores(*shares, seen.n_hyperedges, held_out.n_hyperedges, *baselines)


def _popular_hits(degrees: Doubles, partials: Hypergraph, answers: Indices) -> float:
    """The share of `answers` among the ten most popular nodes that are not in their partial."""
    ranks = np.argsort(-degrees, kind="stable").argsort()
    ahead = ranks[partials.members] < np.repeat(ranks[answers], partials.sizes)
    owners = np.repeat(np.arange(len(answers)), partials.sizes)
    return float(np.mean(ranks[answers] - np.bincount(owners, ahead, len(answers)) < 10))
