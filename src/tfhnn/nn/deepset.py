"""The deep-set head that scores groups of nodes, with its training."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import softplus

from tfhnn.hypergraph import Hypergraph
from tfhnn.nn.estimator import NetworkSettings
from tfhnn.nn.layers import mlp
from tfhnn.nn.training import Trained, Weights, autocast, fit_network, restored, training_dtype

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
        phi = mlp(n_inputs, hidden, hidden, min(2, n_layers), dropout)
        self.phi = nn.Sequential(phi, nn.ReLU())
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


def link_loss(positive: Tensor, negative: Tensor) -> Tensor:
    """The logistic loss, with positives and negatives counting equally."""
    return softplus(-positive).mean() + softplus(negative).mean()


def auc(positive: Tensor, negative: Tensor) -> float:
    scores = torch.cat([positive, negative]).cpu().numpy()
    return float(roc_auc_score(np.arange(len(scores)) < len(positive), scores))


def fit(
    training: list[tuple[np.ndarray, Hypergraph]],
    validation: list[tuple[np.ndarray, Hypergraph, Hypergraph]],
    negatives: Callable[[Hypergraph], Hypergraph],
    views: Sequence[int],
    settings: NetworkSettings,
    rng: Generator,
) -> Trained:
    """The weights of the best epoch. Each set of groups comes with the node rows to use for it."""
    device = settings.device
    dtype = training_dtype(settings.precision, device)
    tensors = {id(rows): torch.as_tensor(rows, device=device) for rows, *_ in validation}

    def logits(model: nn.Module, rows: np.ndarray, groups: Hypergraph) -> Tensor:
        with autocast(dtype, device):
            return model(tensors[id(rows)], groups)

    def losses(model: nn.Module) -> Iterator[Tensor]:
        for rows, positive in training:
            negative = negatives(positive)  # new ones each epoch, so that none is memorised
            n_batches = -(-positive.n_hyperedges // (settings.batch_size or BATCH))
            n_batches = min(n_batches, negative.n_hyperedges)
            orders = (rng.permutation(hg.n_hyperedges) for hg in (positive, negative))
            parts = (np.array_split(order, n_batches) for order in orders)
            for some, others in zip(*parts, strict=True):
                batch = positive.select(some), negative.select(others)
                yield link_loss(*(logits(model, rows, hg) for hg in batch))

    def score(model: nn.Module) -> float:
        scored = [[logits(model, rows, hg) for hg in both] for rows, *both in validation]
        return auc(*(torch.cat(side) for side in zip(*scored, strict=True)))

    build = partial(_network, training[0][0].shape[1], views, settings)
    return fit_network(build, losses, score, settings, rng)


def predict(
    weights: Weights,
    rows: np.ndarray,
    groups: Hypergraph,
    views: Sequence[int],
    settings: NetworkSettings,
) -> np.ndarray:
    model = restored(partial(_network, rows.shape[1], views, settings), weights, settings.device)
    on_device = torch.as_tensor(rows, device=settings.device)
    n_blocks = min(groups.n_memberships // BLOCK_MEMBERS + 1, groups.n_hyperedges)
    blocks = np.array_split(np.arange(groups.n_hyperedges), n_blocks)
    with torch.no_grad():
        return torch.cat([model(on_device, groups.select(b)) for b in blocks]).cpu().numpy()


def _network(width: int, views: Sequence[int], settings: NetworkSettings) -> DeepSet:
    return DeepSet(width, settings.hidden, settings.n_layers, settings.dropout, views)
