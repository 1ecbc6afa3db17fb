"""One run of node classification: a 50/25/25 split, one model, and its test accuracy."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

import tfhnn
from tfhnn._typing import Indices
from tfhnn.datasets import split
from tfhnn.nn.training import seeded
from tfhnn.reproduce.ablations import ablated
from tfhnn.reproduce.fitting import Figures, Stopwatch, Trial
from tfhnn.reproduce.rivals import RIVALS
from tfhnn.reproduce.settings import Settings


def measure(trial: Trial) -> Figures:
    """Accuracy in percent, and times. A node whose label is negative has none."""
    labelled = np.flatnonzero(trial.data.labels >= 0)
    train, validation, test = (labelled[part] for part in split(len(labelled), trial.seed))
    predicted, times = (_rival if trial.model in RIVALS else _estimator)(trial, train, validation)
    right = 100.0 * (predicted == trial.data.labels)
    return {"test": right[test].mean(), "validation": right[validation].mean(), **times}


def _rival(trial: Trial, train: Indices, validation: Indices) -> tuple[np.ndarray, Figures]:
    data, device = trial.data, trial.hardware.device
    y, rows, held = (torch.tensor(a, device=device) for a in (data.labels, train, validation))
    watch = Stopwatch()
    with seeded(trial.seed, device):
        network = trial.build(data.hypergraph, int(y.max()) + 1)
        watch.start_training()
        outcome = trial.train(
            network,
            lambda: cross_entropy(network()[rows], y[rows]),
            lambda: (network()[held].argmax(1) == y[held]).float().mean().item(),
        )
    times = watch.stop(outcome.best_epoch, outcome.n_epochs)
    with torch.no_grad(), trial.autocast():
        return network().argmax(1).cpu().numpy(), times


def _estimator(trial: Trial, train: Indices, validation: Indices) -> tuple[np.ndarray, Figures]:
    hg, X, settings = trial.data.hypergraph, trial.data.features, trial.settings
    labels, held = map(trial.data.labels_of, (train, validation))
    watch = Stopwatch()
    if trial.model == "auto":
        default = tfhnn.NodeClassifier(random_state=trial.seed).fit(hg, X, labels, held)
        return default.predict(), watch.stop()
    Z = ablated(trial.model, hg, X, n_hops=settings["n_hops"], alpha=settings["alpha"])
    watch.start_training()
    options: Settings = settings | trial.hardware.options() | {"n_hops": 0, "patience": None}
    mlp = tfhnn.TFHNNClassifier(**options, random_state=trial.seed).fit(hg, Z, labels, held)
    return mlp.predict(), watch.stop(mlp.best_epoch_, settings["max_epochs"])
