"""The one training loop, and the choice of device, precision and seed around it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tfhnn.errors import InputError, check_choice
from tfhnn.progress import track

_generator_lock = threading.RLock()


@dataclass(frozen=True)
class Outcome:
    """How training went. Epochs count from 1."""

    best_epoch: int
    best_score: float
    n_epochs: int
    seconds_to_best: float
    seconds: float


def train(
    model: nn.Module,
    losses: Callable[[], Iterable[Tensor]],
    score: Callable[[], float],
    optimiser: torch.optim.Optimizer,
    *,
    max_epochs: int,
    patience: int | None = None,
    clock: Callable[[], float] = time.perf_counter,
) -> Outcome:
    """Train `model`, and leave it in evaluation mode with the weights of its best epoch.

    `losses` yields one epoch's losses, a batch at a time, and each is followed by a step. `score`
    rates the model on validation data, higher being better. Training stops after `patience`
    epochs with no better score.
    """
    start = clock()
    best = {name: value.clone() for name, value in model.state_dict().items()}
    best_epoch, best_score, seconds_to_best = 0, -inf, 0.0
    for epoch in track(range(1, max_epochs + 1), "Training"):
        model.train()
        for loss in losses():
            if not loss.isfinite():
                raise InputError("training diverged. Scale the features or lower learning_rate")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            current = score()
        if current > best_score:
            best_epoch, best_score, seconds_to_best = epoch, current, clock() - start
            for name, value in model.state_dict().items():
                best[name].copy_(value)
        elif patience is not None and epoch - best_epoch >= patience:
            break
    model.load_state_dict(best)
    return Outcome(best_epoch, best_score, epoch, seconds_to_best, clock() - start)


def adam(model: nn.Module, learning_rate: float, weight_decay: float = 0.0) -> torch.optim.Adam:
    return torch.optim.Adam(
        model.parameters(), learning_rate, weight_decay=weight_decay, fused=True
    )


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch inside the block, and give the caller's random state back afterwards."""
    gpus = [device] if device.type == "cuda" else []
    # The generator is process-wide, so two fits in two threads would not be repeatable.
    with _generator_lock, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def training_dtype(precision: str, device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it. Elsewhere it is far slower."""
    check_choice("precision", precision, ("auto", "float32", "bfloat16"))
    if precision != "auto":
        return torch.bfloat16 if precision == "bfloat16" else torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has: dict[str, Any] = (
            getattr(torch.cpu, "get_capabilities", dict)() if device.type == "cpu" else {}
        )
        native = bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def autocast(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def weights_of(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in model.state_dict().items()}


def restored(
    build: Callable[[], nn.Module], weights: dict[str, np.ndarray], device: torch.device
) -> nn.Module:
    """A network with the given weights, built without drawing random ones first."""
    with torch.device("meta"):
        model = build()
    state = {name: torch.tensor(value, device=device) for name, value in weights.items()}
    model.load_state_dict(state, assign=True)
    return model.eval()
