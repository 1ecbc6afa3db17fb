"""What every run shares: its clocks, its result, and the training of a rival network."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from tfhnn._typing import Block, Doubles
from tfhnn.datasets import Dataset
from tfhnn.hypergraph import Hypergraph
from tfhnn.nn.training import Outcome, autocast, train
from tfhnn.reproduce.rivals import RIVALS, Rival
from tfhnn.reproduce.rivals.base import Spec
from tfhnn.reproduce.settings import Settings

Figures = dict[str, float]
_TRAINING = ("learning_rate", "weight_decay", "max_epochs", "patience")
_HEAD = ("head_hidden", "head_layers")


@dataclass(frozen=True)
class Hardware:
    """Where all models train, and in which precision."""

    device: torch.device
    dtype: torch.dtype

    def options(self) -> Settings:
        """The same, as the estimators take it."""
        return {"device": str(self.device), "precision": str(self.dtype).removeprefix("torch.")}


class Stopwatch:
    """Wall and processor seconds of a run's preparation, and then of its training."""

    def __init__(self) -> None:
        self.started = self.prepared = self._now()

    @staticmethod
    def _now() -> Doubles:
        return np.array([time.perf_counter(), time.process_time()])

    def start_training(self) -> None:
        self.prepared = self._now()

    def stop(self, best_epoch: int = 1, n_epochs: int = 1) -> Figures:
        """The times so far. Epochs cost the same, so the best one's share gives the time to it."""
        preparing, training = self.prepared - self.started, self._now() - self.prepared
        times = {"best_epoch": float(best_epoch), "n_epochs": float(n_epochs)}
        for i, clock in enumerate(("wall", "processor")):
            times[f"{clock}_to_best"] = preparing[i] + training[i] * best_epoch / n_epochs
            times[f"{clock}_whole"] = preparing[i] + training[i]
        return times


@dataclass(frozen=True)
class Trial:
    """One model on one split of a data set."""

    model: str
    data: Dataset
    seed: int
    settings: Settings
    hardware: Hardware

    def build(self, hg: Hypergraph, n_outputs: int) -> Rival:
        """The rivals were published with no weights, so they are given none."""
        H = hg.incidence(bool)[:, hg.sizes > 0].astype(np.float64)
        return build_network(self.model, H, self.data.features, n_outputs, self.settings)

    def train(self, net: Rival, loss: Callable[[], Tensor], score: Callable[[], float]) -> Outcome:
        """Train on the whole hypergraph at once, and keep the epoch with the best `score`."""
        rate, decay, max_epochs, patience = (self.settings[name] for name in _TRAINING)
        net.to(self.hardware.device)

        def losses() -> Iterator[Tensor]:
            with self.autocast():
                total = net.penalty() + loss()
            yield total

        optimiser = net.optimiser(rate, decay)
        return train(net, losses, self.autocast()(score), optimiser, max_epochs, patience)

    def autocast(self) -> torch.autocast:
        return autocast(self.hardware.dtype, self.hardware.device)


def build_network(name: str, H: sp.sparray, X: Block, n_outputs: int, settings: Settings) -> Rival:
    own = {key: value for key, value in settings.items() if key not in (*_TRAINING, *_HEAD)}
    shared = {key: own.pop(key) for key in Spec._fields if key in own}
    return RIVALS[name](Spec(H, X, n_outputs, **shared), **own)
