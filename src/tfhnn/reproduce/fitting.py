"""What every run shares: its clocks, its result, and the training of a rival network."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tfhnn.hypergraph import Hypergraph
from tfhnn.nn.training import Outcome, autocast, train
from tfhnn.reproduce.rivals import RIVALS, Rival

Settings = dict[str, Any]
_TRAINING = ("learning_rate", "weight_decay", "max_epochs", "patience")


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
    def _now() -> NDArray[np.float64]:
        return np.array([time.perf_counter(), time.process_time()])

    def start_training(self) -> None:
        self.prepared = self._now()

    def stop(self, best_epoch: int = 1, n_epochs: int = 1) -> dict[str, float]:
        """The times so far. Epochs cost the same, so the best one's share gives the time to it."""
        preparing, training = self.prepared - self.started, self._now() - self.prepared
        times = {"best_epoch": float(best_epoch), "n_epochs": float(n_epochs)}
        for i, clock in enumerate(("wall", "processor")):
            times[f"{clock}_to_best"] = preparing[i] + training[i] * best_epoch / n_epochs
            times[f"{clock}_whole"] = preparing[i] + training[i]
        return times


def build_rival(name: str, hg: Hypergraph, X: Any, n_outputs: int, settings: Settings) -> Rival:
    """The network `name`. The rivals were published with no weights, so they are given none."""
    H = hg.incidence(bool)[:, hg.sizes > 0].astype(np.float64)
    shape = {key: value for key, value in settings.items() if key not in _TRAINING}
    network: Callable[..., Rival] = RIVALS[name]
    return network(H, X, n_outputs, **shape)


def train_rival(
    network: Rival,
    loss: Callable[[], Tensor],
    score: Callable[[], float],
    settings: Settings,
    hardware: Hardware,
) -> Outcome:
    """Train on the whole hypergraph at once, and keep the epoch with the best `score`."""
    network.to(hardware.device)

    def losses() -> Iterator[Tensor]:
        with autocast(hardware.dtype, hardware.device):
            total = network.penalty() + loss()
        yield total

    return train(
        network,
        losses,
        autocast(hardware.dtype, hardware.device)(score),
        network.optimiser(settings["learning_rate"], settings["weight_decay"]),
        max_epochs=settings["max_epochs"],
        patience=settings["patience"],
    )
