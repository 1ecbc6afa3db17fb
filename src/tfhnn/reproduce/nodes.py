"""One run of node classification: a 50/25/25 split, one model, and its test accuracy."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

import tfhnn
from tfhnn.datasets import Dataset, split
from tfhnn.nn.training import autocast, seeded
from tfhnn.reproduce.ablations import propagated
from tfhnn.reproduce.fitting import Hardware, Settings, Stopwatch, build_rival, train_rival
from tfhnn.reproduce.rivals import RIVALS

Nodes = NDArray[np.intp]


def measure(
    model: str, data: Dataset, seed: int, settings: Settings, hardware: Hardware
) -> dict[str, float]:
    """Accuracy in percent, and times. A node whose label is negative has none."""
    labelled = np.flatnonzero(data.labels >= 0)
    train, validation, test = (labelled[part] for part in split(len(labelled), seed))
    fit = _rival if model in RIVALS else _estimator
    predicted, times = fit(model, data, train, validation, seed, settings, hardware)
    right = 100.0 * (predicted == data.labels)
    return {"test": right[test].mean(), "validation": right[validation].mean(), **times}


def _rival(
    model: str,
    data: Dataset,
    train: Nodes,
    validation: Nodes,
    seed: int,
    settings: Settings,
    hardware: Hardware,
) -> tuple[Any, dict[str, float]]:
    y, rows, held = (
        torch.tensor(a, device=hardware.device) for a in (data.labels, train, validation)
    )
    watch = Stopwatch()
    with seeded(seed, hardware.device):
        network = build_rival(model, data.hypergraph, data.features, int(y.max()) + 1, settings)
        watch.start_training()
        outcome = train_rival(
            network,
            lambda: cross_entropy(network()[rows], y[rows]),
            lambda: (network()[held].argmax(1) == y[held]).float().mean().item(),
            settings,
            hardware,
        )
    times = watch.stop(outcome.best_epoch, outcome.n_epochs)
    with torch.no_grad(), autocast(hardware.dtype, hardware.device):
        return network().argmax(1).cpu().numpy(), times


def _estimator(
    model: str,
    data: Dataset,
    train: Nodes,
    validation: Nodes,
    seed: int,
    settings: Settings,
    hardware: Hardware,
) -> tuple[Any, dict[str, float]]:
    hg, labels, held = data.hypergraph, data.labels_of(train), data.labels_of(validation)
    watch = Stopwatch()
    if model == "auto":
        default = tfhnn.NodeClassifier(random_state=seed)
        default.fit(hg, data.features, labels, validation=held)
        times = watch.stop()
        return default.predict(), times
    Z = propagated(model, hg, data.features, n_hops=settings["n_hops"], alpha=settings["alpha"])
    watch.start_training()
    options: Settings = settings | hardware.options() | {"n_hops": 0, "patience": None}
    mlp = tfhnn.TFHNNClassifier(**options, random_state=seed).fit(hg, Z, labels, validation=held)
    times = watch.stop(mlp.best_epoch_, settings["max_epochs"])
    return mlp.predict(), times
