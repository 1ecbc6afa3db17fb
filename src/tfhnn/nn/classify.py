"""Training the MLP on rows of propagated features, and predicting with it."""

from collections.abc import Iterator
from copy import copy
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tfhnn._typing import Block, Indices, Matrix
from tfhnn.features.matrices import is_distributed, map_rows, take
from tfhnn.model_selection.folds import Labels
from tfhnn.nn.estimator import NetworkSettings
from tfhnn.nn.layers import mlp
from tfhnn.nn.training import Trained, Weights, autocast, fit_network, restored, training_dtype

FULL_BATCH = 32_768
BATCH = 8192
RESIDENT_CELLS = 2**27  # more than this is read again each epoch, a batch at a time


class Batches:
    """Labelled rows of Z, in batches on the device."""

    def __init__(
        self, Z: Matrix, labels: Labels, size: int, dtype: torch.dtype, device: torch.device
    ) -> None:
        self.Z, self.rows, self.size, self.to = Z, labels.rows, size, (device, dtype)
        self.y = torch.as_tensor(labels.y, device=device)
        resident = len(self.rows) * Z.shape[1] <= RESIDENT_CELLS and not is_distributed(Z)
        self.resident = self._read(slice(None)) if resident else None

    def _read(self, chosen: Indices | slice) -> Tensor:
        return torch.from_numpy(take(self.Z, self.rows[chosen])).to(*self.to)

    def __call__(self, rng: Generator | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """One pass, shuffled if `rng` is given."""
        count = len(self.rows)
        order = np.arange(count) if rng is None else rng.permutation(count)
        for part in np.array_split(order, -(-count // self.size)):
            chosen = slice(None) if len(part) == count else np.sort(part)
            x = self._read(chosen) if self.resident is None else self.resident[chosen]
            yield x, self.y[chosen]


def fit(
    Z: Matrix,
    training: Labels,
    validation: Labels,
    settings: NetworkSettings,
    rng: Generator,
) -> Trained:
    """The MLP's weights at its best epoch."""
    device = settings.device
    dtype = training_dtype(settings.precision, device)
    size = settings.batch_size or (FULL_BATCH if len(training) <= FULL_BATCH else BATCH)
    batches = Batches(Z, training, size, dtype, device)
    held_out = Batches(Z, validation, FULL_BATCH, dtype, device)

    def losses(model: nn.Module) -> Iterator[Tensor]:
        for x, y in batches(rng):
            with autocast(dtype, device):
                logits = model(x)
            yield cross_entropy(logits.float(), y)

    def score(model: nn.Module) -> float:
        right = loss = 0.0
        for x, y in held_out():
            with autocast(dtype, device):
                logits = model(x).float()
            right += float((logits.argmax(1) == y).sum())
            loss += float(cross_entropy(logits, y, reduction="sum"))
        return right + 1 / (2 + loss / len(validation))  # the loss only breaks ties

    build = partial(_network, Z.shape[1], training.target.width, settings)
    return fit_network(build, losses, score, settings, rng)


def predict(weights: Weights, Z: Matrix, n_classes: int, settings: NetworkSettings) -> np.ndarray:
    """Probabilities for every row, always in float32 so that they hold on any machine."""
    if is_distributed(Z):
        settings = copy(settings)
        settings.device = torch.device("cpu")  # workers need have no GPU
    model = restored(partial(_network, Z.shape[1], n_classes, settings), weights, settings.device)

    def block_proba(block: Block) -> np.ndarray:
        with torch.no_grad():
            x = torch.tensor(block, dtype=torch.float32, device=settings.device)
            return model(x).softmax(1).cpu().numpy()

    return map_rows(block_proba, Z, n_classes, max(settings.hidden, n_classes))


def _network(width: int, n_classes: int, settings: NetworkSettings) -> nn.Module:
    return mlp(width, settings.hidden, n_classes, settings.n_layers, settings.dropout)
