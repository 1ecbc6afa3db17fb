"""Training the MLP on rows of propagated features, and predicting with it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from tfhnn.matrices import is_distributed, map_rows, take
from tfhnn.neural import Recipe
from tfhnn.nn.layers import mlp
from tfhnn.nn.training import (
    Outcome,
    adam,
    autocast,
    restored,
    seeded,
    train,
    training_dtype,
    weights_of,
)

FULL_BATCH = 32_768
BATCH = 8192
RESIDENT_CELLS = 2**27  # more than this is read again each epoch, a batch at a time


class Batches:
    """Labelled rows of Z, in batches on the device."""

    def __init__(self, Z: Any, labels: Any, size: int, dtype: torch.dtype, device: Any) -> None:
        self.Z, self.rows, self.size, self.to = Z, labels.rows, size, (device, dtype)
        self.y = torch.as_tensor(labels.y, device=device)
        resident = len(self.rows) * Z.shape[1] <= RESIDENT_CELLS and not is_distributed(Z)
        self.resident = self._read(slice(None)) if resident else None

    def _read(self, chosen: Any) -> Tensor:
        return torch.from_numpy(take(self.Z, self.rows[chosen])).to(*self.to)

    def __call__(self, rng: np.random.Generator | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """One pass, shuffled if `rng` is given."""
        count = len(self.rows)
        order = np.arange(count) if rng is None else rng.permutation(count)
        for part in np.array_split(order, -(-count // self.size)):
            chosen = slice(None) if len(part) == count else np.sort(part)
            x = self._read(chosen) if self.resident is None else self.resident[chosen]
            yield x, self.y[chosen]


def fit(
    Z: Any, training: Any, validation: Any, n_classes: int, recipe: Recipe, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], Outcome]:
    """The MLP's weights at its best epoch. Both sets of labels have `rows` and `y`."""
    device = recipe.device
    dtype = training_dtype(recipe.precision, device)
    size = recipe.batch_size or (FULL_BATCH if len(training) <= FULL_BATCH else BATCH)
    batches = Batches(Z, training, size, dtype, device)
    held_out = Batches(Z, validation, FULL_BATCH, dtype, device)

    def losses() -> Iterator[Tensor]:
        for x, y in batches(rng):
            with autocast(dtype, device):
                logits = model(x)
            yield cross_entropy(logits.float(), y)

    def score() -> float:
        right = loss = 0.0
        for x, y in held_out():
            with autocast(dtype, device):
                logits = model(x).float()
            right += float((logits.argmax(1) == y).sum())
            loss += float(cross_entropy(logits, y, reduction="sum"))
        return right + 1 / (2 + loss / len(validation))  # the loss only breaks ties

    with seeded(int(rng.integers(2**31)), device):
        model = _network(Z.shape[1], n_classes, recipe).to(device)
        optimiser = adam(model, recipe.learning_rate, recipe.weight_decay)
        limits: Any = {"max_epochs": recipe.max_epochs, "patience": recipe.patience}
        outcome = train(model, losses, score, optimiser, **limits)
    return weights_of(model), outcome


def predict(weights: dict[str, np.ndarray], Z: Any, n_classes: int, recipe: Recipe) -> np.ndarray:
    """Probabilities for every row, always in float32 so that they hold on any machine."""
    if is_distributed(Z):
        recipe = replace(recipe, device=torch.device("cpu"))  # workers need have no GPU
    model = restored(partial(_network, Z.shape[1], n_classes, recipe), weights, recipe.device)

    def block_proba(block: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            x = torch.tensor(block, dtype=torch.float32, device=recipe.device)
            return model(x).softmax(1).cpu().numpy()

    return map_rows(block_proba, Z, n_classes, max(recipe.hidden, n_classes))


def _network(width: int, n_classes: int, recipe: Recipe) -> torch.nn.Module:
    return mlp(width, recipe.hidden, n_classes, recipe.n_layers, recipe.dropout)
