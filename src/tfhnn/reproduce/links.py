"""One run of hyperlink prediction: a 50/25/25 split of the hyperedges, one model, and its AUC."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tfhnn import LinkPredictor, TFHNNLinkPredictor, propagate
from tfhnn.datasets import split
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.sampling import distinct, sample_negatives
from tfhnn.nn.deepset import DeepSet, auc, link_loss
from tfhnn.nn.training import seeded
from tfhnn.reproduce.fitting import Figures, Stopwatch, Trial
from tfhnn.reproduce.rivals import RIVALS, Rival
from tfhnn.reproduce.rivals.aggregation import Constants

EMBEDDING = 64  # numbers a node that a rival hands to the head
FEWEST_GROUPS = 12


class Part(NamedTuple):
    """Positives, and five negatives for each."""

    positives: Hypergraph
    negatives: Hypergraph


Scoring = Callable[[Part], Sequence[Tensor]]


class Task:
    """The distinct hyperedges in three parts. A model propagates over the first two, `seen`."""

    def __init__(self, hg: Hypergraph, seed: int) -> None:
        positives = distinct(hg)
        if positives.n_hyperedges < FEWEST_GROUPS:
            raise InputError(
                f"a comparison of link models needs {FEWEST_GROUPS} distinct groups of two or more "
                f"members, not {positives.n_hyperedges}. Leave out the experiment 'links'"
            )
        # The rivals take no weights.
        positives = positives.with_positions(positives.offsets, positives.members)
        self._rng = np.random.default_rng(seed)
        parts = split(positives.n_hyperedges, seed)
        self.seen = positives.select(np.concatenate(parts[:2]))
        self._train, *held_out = map(positives.select, parts)
        self.validation, self.test = (self._with_negatives(part, positives) for part in held_out)

    def train(self) -> Part:
        """With new negatives each time, since a head memorises fixed ones."""
        return self._with_negatives(self._train, self.seen)

    def _with_negatives(self, positives: Hypergraph, known: Hypergraph) -> Part:
        negatives = sample_negatives(
            positives, known=known, skip_impossible=True, random_state=self._rng
        )
        return Part(positives, negatives)


def measure(trial: Trial) -> Figures:
    """AUC in percent, and times."""
    task = Task(trial.data.hypergraph, trial.seed)
    fit = _estimator if trial.model in ("auto", "masked") else _published
    with seeded(trial.seed, trial.hardware.device):
        score, times = fit(trial, task)
    with torch.no_grad():
        test, validation = (100 * auc(*score(part)) for part in (task.test, task.validation))
    return {"test": test, "validation": validation, **times}


class _WithHead(Rival):
    """The deep-set head, on a rival's outputs or on constant `rows`."""

    def __init__(self, body: Rival | Constants, width: int, hidden: int, n_layers: int) -> None:
        super().__init__()
        self.body, self.head = body, DeepSet(width, hidden, n_layers, dropout=0.0)

    def forward(self, part: Part) -> tuple[Tensor, Tensor]:
        rows = self.body() if isinstance(self.body, Rival) else self.body.rows
        return self.head(rows, part.positives), self.head(rows, part.negatives)

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        if not isinstance(self.body, Rival):
            return super().optimiser(learning_rate, weight_decay)
        optimiser = self.body.optimiser(learning_rate, weight_decay)
        optimiser.add_param_group({"params": self.head.parameters(), "weight_decay": 0.0})
        return optimiser


def _published(trial: Trial, task: Task) -> tuple[Scoring, Figures]:
    """The paper's set-up, in which the head trains on hyperedges that were propagated."""
    watch, settings = Stopwatch(), trial.settings
    head = settings["head_hidden"], settings["head_layers"]
    if trial.model in RIVALS:
        network = _WithHead(trial.build(task.seen, EMBEDDING), EMBEDDING, *head)
    else:
        Z = propagate(task.seen, trial.data.features, settings["n_hops"], settings["alpha"])
        network = _WithHead(Constants(rows=Z), Z.shape[1], *head)
    watch.start_training()
    outcome = trial.train(
        network, lambda: link_loss(*network(task.train())), lambda: auc(*network(task.validation))
    )
    return trial.autocast()(network), watch.stop(outcome.best_epoch, outcome.n_epochs)


def _estimator(trial: Trial, task: Task) -> tuple[Scoring, Figures]:
    options = trial.settings | trial.hardware.options()
    predictor = LinkPredictor() if trial.model == "auto" else TFHNNLinkPredictor(**options)
    watch = Stopwatch()
    predictor.set_params(random_state=trial.seed).fit(task.seen, trial.data.features)
    return lambda part: [torch.tensor(predictor.score_hyperedges(hg)) for hg in part], watch.stop()
