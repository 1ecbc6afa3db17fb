"""The deep-set head that scores groups of nodes, with its training."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from tfhnn import metrics
from tfhnn.hypergraph import Hypergraph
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

BATCH = 256  # positives
BLOCK_MEMBERS = 2**15


class DeepSet(nn.Module):
    """``score = rho(mean over members of phi(member))``, for rows of `width` numbers.

    By default `phi` reads a member's row. With `views`, a row is unit vectors of those widths and
    then plain numbers, and `phi` reads those numbers, the group's size, and the member's mean
    cosine with the rest in each view. A head cannot learn a cosine in hundreds of dimensions from a
    few thousand groups, and memorises their members instead.
    """

    def __init__(
        self, width: int, hidden: int, n_layers: int, dropout: float, views: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.widths = [*views, width - sum(views)]
        n_inputs = self.widths[-1] + (2 * len(views) + 1 if views else 0)
        self.phi = nn.Sequential(
            mlp(n_inputs, hidden, hidden, min(2, n_layers), dropout), nn.ReLU()
        )
        self.rho = mlp(hidden, hidden, 1, max(1, n_layers - 1), dropout)

    def forward(self, rows: Tensor, groups: Hypergraph) -> Tensor:
        """A logit for each hyperedge of `groups`, whose nodes have the given `rows`."""
        sizes = torch.tensor(groups.sizes, dtype=torch.long, device=rows.device)
        owner = torch.repeat_interleave(sizes)

        def totals(values: Tensor) -> Tensor:
            blank = torch.zeros(len(sizes), values.shape[1], device=rows.device)
            return blank.index_add_(0, owner, values.float())

        if len(self.widths) == 1:  # phi need see each node only once
            used, slots = np.unique(groups.members, return_inverse=True)
            states = self.phi(rows[used]).index_select(0, torch.tensor(slots, device=rows.device))
        else:
            *views, plain = rows[groups.members.astype(np.intp)].split(self.widths, 1)
            others = (sizes[owner] - 1).clamp(min=1)[:, None]
            fits = torch.stack([(x * (totals(x)[owner] - x)).sum(1) for x in views], 1) / others
            typical = (totals(fits) / sizes[:, None])[owner]
            states = self.phi(torch.cat([3 * fits, 3 * typical, 1 / others, plain], 1))
        return self.rho(totals(states) / sizes[:, None])[:, 0].float()


def link_loss(real: Tensor, fake: Tensor) -> Tensor:
    """The logistic loss, with real and fake groups counting equally."""
    return softplus(-real).mean() + softplus(fake).mean()


def auc(real: Tensor, fake: Tensor) -> float:
    return metrics.auc(real.cpu().numpy(), fake.cpu().numpy())


def fit(
    training: list[tuple[np.ndarray, Hypergraph]],
    validation: list[tuple[np.ndarray, Hypergraph, Hypergraph]],
    negatives: Callable[[Hypergraph], Hypergraph],
    views: Sequence[int],
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[dict[str, np.ndarray], Outcome]:
    """The weights of the best epoch. Each set of groups comes with the node rows to use for it."""
    device = recipe.device
    dtype = training_dtype(recipe.precision, device)
    tensors = {id(rows): torch.as_tensor(rows, device=device) for rows, *_ in validation}

    def logits(rows: np.ndarray, groups: Hypergraph) -> Tensor:
        with autocast(dtype, device):
            return model(tensors[id(rows)], groups)

    def losses() -> Iterator[Tensor]:
        for rows, real in training:
            fake = negatives(real)  # new ones each epoch, so that none is memorised
            n_batches = min(
                -(-real.n_hyperedges // (recipe.batch_size or BATCH)), fake.n_hyperedges
            )
            parts = (
                np.array_split(rng.permutation(g.n_hyperedges), n_batches) for g in (real, fake)
            )
            for some, others in zip(*parts, strict=True):
                yield link_loss(logits(rows, real.select(some)), logits(rows, fake.select(others)))

    def score() -> float:
        scored = [(logits(rows, real), logits(rows, fake)) for rows, real, fake in validation]
        return auc(*(torch.cat(side) for side in zip(*scored, strict=True)))

    with seeded(int(rng.integers(2**31)), device):
        model = _network(training[0][0].shape[1], views, recipe).to(device)
        optimiser = adam(model, recipe.learning_rate, recipe.weight_decay)
        limits: Any = {"max_epochs": recipe.max_epochs, "patience": recipe.patience}
        outcome = train(model, losses, score, optimiser, **limits)
    return weights_of(model), outcome


def predict(
    weights: dict[str, np.ndarray],
    rows: np.ndarray,
    groups: Hypergraph,
    views: Sequence[int],
    recipe: Recipe,
) -> np.ndarray:
    model = restored(partial(_network, rows.shape[1], views, recipe), weights, recipe.device)
    on_device = torch.as_tensor(rows, device=recipe.device)
    n_blocks = min(groups.n_memberships // BLOCK_MEMBERS + 1, groups.n_hyperedges)
    blocks = np.array_split(np.arange(groups.n_hyperedges), n_blocks)
    with torch.no_grad():
        return torch.cat([model(on_device, groups.select(b)) for b in blocks]).cpu().numpy()


def _network(width: int, views: Sequence[int], recipe: Recipe) -> DeepSet:
    return DeepSet(width, recipe.hidden, recipe.n_layers, recipe.dropout, views)
