"""One run of hyperlink prediction: a 50/25/25 split of the hyperedges, one model, and its AUC."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import tfhnn
from tfhnn.datasets import Dataset, split
from tfhnn.errors import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.links.sampling import distinct, sample_negatives
from tfhnn.nn.deepset import DeepSet, auc, link_loss
from tfhnn.nn.training import autocast, seeded
from tfhnn.reproduce.fitting import Hardware, Settings, Stopwatch, build_rival, train_rival
from tfhnn.reproduce.rivals import RIVALS, Rival
from tfhnn.reproduce.rivals.aggregation import Constants

EMBEDDING = 64  # numbers a node that a rival hands to the head
FEWEST_GROUPS = 12


class Part(NamedTuple):
    """Real hyperedges, and five negatives for each."""

    real: Hypergraph
    fake: Hypergraph


Scorer = Callable[[Part], tuple[Tensor, Tensor]]


class Task:
    """The distinct hyperedges in three parts. A model propagates over the first two, `seen`."""

    def __init__(self, hg: Hypergraph, seed: int) -> None:
        real = distinct(hg)
        if real.n_hyperedges < FEWEST_GROUPS:
            raise InputError(
                f"a comparison of link models needs {FEWEST_GROUPS} distinct groups of two or more "
                f"members, not {real.n_hyperedges}. Leave out the experiment 'links'"
            )
        real = real.with_positions(real.offsets, real.members)  # the rivals take no weights
        self._rng = np.random.default_rng(seed)
        parts = split(real.n_hyperedges, seed)
        self.seen = real.select(np.concatenate(parts[:2]))
        self._train, *held_out = map(real.select, parts)
        self.validation, self.test = (self._with_negatives(part, real) for part in held_out)

    def train(self) -> Part:
        """With new negatives each time, since a head memorises fixed ones."""
        return self._with_negatives(self._train, self.seen)

    def _with_negatives(self, real: Hypergraph, known: Hypergraph) -> Part:
        fake = sample_negatives(real, known=known, skip_impossible=True, random_state=self._rng)
        return Part(real, fake)


def measure(
    model: str, data: Dataset, seed: int, settings: Settings, hardware: Hardware
) -> dict[str, float]:
    """AUC in percent, and times."""
    task = Task(data.hypergraph, seed)
    if model in ("auto", "masked"):
        score, times = _estimator(model, task.seen, data.features, seed, settings, hardware)
    else:
        with seeded(seed, hardware.device):
            score, times = _published(model, task, data.features, settings, hardware)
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
        return self.head(rows, part.real), self.head(rows, part.fake)

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        if not isinstance(self.body, Rival):
            return super().optimiser(learning_rate, weight_decay)
        optimiser = self.body.optimiser(learning_rate, weight_decay)
        optimiser.add_param_group({"params": self.head.parameters(), "weight_decay": 0.0})
        return optimiser


def _published(
    model: str, task: Task, X: Any, settings: Settings, hardware: Hardware
) -> tuple[Scorer, dict[str, float]]:
    """The paper's set-up, in which the head trains on hyperedges that were propagated."""
    watch, hg, settings = Stopwatch(), task.seen, dict(settings)
    head = settings.pop("head_hidden"), settings.pop("head_layers")
    if model in RIVALS:
        network = _WithHead(build_rival(model, hg, X, EMBEDDING, settings), EMBEDDING, *head)
    else:
        Z = tfhnn.propagate(hg, X, n_hops=settings["n_hops"], alpha=settings["alpha"])
        network = _WithHead(Constants(rows=Z), Z.shape[1], *head)
    watch.start_training()
    outcome = train_rival(
        network,
        lambda: link_loss(*network(task.train())),
        lambda: auc(*network(task.validation)),
        settings,
        hardware,
    )
    times = watch.stop(outcome.best_epoch, outcome.n_epochs)
    return autocast(hardware.dtype, hardware.device)(network), times


def _estimator(
    model: str, hg: Hypergraph, X: Any, seed: int, settings: Settings, hardware: Hardware
) -> tuple[Scorer, dict[str, float]]:
    options = settings | hardware.options()
    predictor = (
        tfhnn.LinkPredictor(random_state=seed)
        if model == "auto"
        else tfhnn.TFHNNLinkPredictor(**options, random_state=seed)
    )
    watch = Stopwatch()
    predictor.fit(hg, X)

    def score(part: Part) -> tuple[Tensor, Tensor]:
        real, fake = (torch.from_numpy(predictor.score_hyperedges(groups)) for groups in part)
        return real, fake

    return score, watch.stop()
