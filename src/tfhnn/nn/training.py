"""The one training loop, and the choice of device, precision and seed around it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import inf

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Adam

from tfhnn._runtime.progress import track
from tfhnn._typing import Dense
from tfhnn.exceptions import InputError, check_choice
from tfhnn.nn.estimator import NetworkSettings

_generator_lock = threading.RLock()


@dataclass(frozen=True)
class Outcome:
    """How training went. Epochs count from 1."""

    best_epoch: int
    n_epochs: int
    seconds_to_best: float
    seconds: float


Weights = dict[str, Dense]
Trained = tuple[Weights, Outcome]


def train(
    model: nn.Module,
    losses: Callable[[], Iterable[Tensor]],
    score: Callable[[], float],
    optimiser: torch.optim.Optimizer,
    max_epochs: int,
    patience: int | None = None,
) -> Outcome:
    """Train `model`, and leave it in evaluation mode with the weights of its best epoch.

    `losses` yields one epoch's losses, a batch at a time, and each is followed by a step. `score`
    rates the model on validation data, higher being better. Training stops after `patience`
    epochs with no better score.
    """
    start = time.perf_counter()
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
            best_epoch, best_score, seconds_to_best = epoch, current, time.perf_counter() - start
            for name, value in model.state_dict().items():
                best[name].copy_(value)
        elif patience is not None and epoch - best_epoch >= patience:
            break
    model.load_state_dict(best)
    return Outcome(best_epoch, epoch, seconds_to_best, time.perf_counter() - start)


def fit_network(
    build: Callable[[], nn.Module],
    losses: Callable[[nn.Module], Iterable[Tensor]],
    score: Callable[[nn.Module], float],
    settings: NetworkSettings,
    rng: Generator,
) -> Trained:
    """`train` for a new network. Gives the weights of its best epoch."""
    with seeded(int(rng.integers(2**31)), settings.device):
        model = build().to(settings.device)
        optimiser = adam(model, settings.learning_rate, settings.weight_decay)
        steps = partial(losses, model), partial(score, model)
        outcome = train(model, *steps, optimiser, settings.max_epochs, settings.patience)
    return {name: value.cpu().numpy() for name, value in model.state_dict().items()}, outcome


def adam(model: nn.Module, learning_rate: float, weight_decay: float = 0.0) -> Adam:
    return Adam(model.parameters(), learning_rate, weight_decay=weight_decay, fused=True)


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
        has: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
        native = device.type == "cpu" and any(map(has.get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if native else torch.float32


def autocast(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def restored(build: Callable[[], nn.Module], weights: Weights, device: torch.device) -> nn.Module:
    """A network with the given weights, built without drawing random ones first."""
    with torch.device("meta"):
        model = build()
    state = {name: torch.tensor(value, device=device) for name, value in weights.items()}
    model.load_state_dict(state, assign=True)
    return model.eval()
