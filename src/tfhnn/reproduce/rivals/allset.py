"""The AllSet networks (Chien et al., 2022): a set function into hyperedges, and one back."""

import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tfhnn.nn.layers import Dropout, mlp
from tfhnn.reproduce.rivals.aggregation import Input, Sparse, with_loops
from tfhnn.reproduce.rivals.base import Rival, Spec

INPUT_DROPOUT = 0.2


def normed_mlp(n_inputs: int, hidden: int, n_layers: int, dropout: float) -> nn.Sequential:
    """An MLP with a LayerNorm on its input. With no layers it is the identity."""
    if n_layers == 0:
        return nn.Sequential()
    return nn.Sequential(nn.LayerNorm(n_inputs), *mlp(n_inputs, hidden, hidden, n_layers, dropout))


class DeepSetsEncoder(nn.Module):
    """Node and hyperedge states. `kept` weighs each membership, in the order of `outward`."""

    def __init__(self, spec: Spec, input_dropout: float) -> None:
        super().__init__()
        H, X, _, hidden, _, dropout = spec
        self.inward, self.outward = Sparse(H.T), Sparse(H)
        self.first = Input(X, hidden, input_dropout, norm=True)
        self.mlps = nn.ModuleList(
            nn.Sequential(*normed_mlp(hidden, hidden, 2, dropout), nn.ReLU(), Dropout(dropout))
            for _ in range(4)
        )
        self.mlps[0] = self.mlps[0][2:]  # type: ignore[index]  # `first` is its norm and Linear

    def forward(self, kept: Tensor | None = None) -> tuple[Tensor, Tensor]:
        by_edge = None if kept is None else kept[self.outward.back_order]
        edges = self.mlps[1](self.inward(self.mlps[0](self.first()), by_edge))
        return self.mlps[3](self.outward(self.mlps[2](edges), kept)), edges


class AllDeepSets(Rival):
    """Sums between pairs of MLPs."""

    loops = staticmethod(with_loops)

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.encoder = DeepSetsEncoder(spec._replace(H=self.loops(spec.H)), INPUT_DROPOUT)
        self.last = nn.Linear(spec.hidden, spec.n_outputs)

    def forward(self) -> Tensor:
        return self.last(self.encoder()[0])


class _AttentionPool(nn.Module):
    """Multi-head attention of a learned seed over the sources of each row of `A`."""

    def __init__(self, A: sp.sparray, hidden: int, heads: int) -> None:
        super().__init__()
        self.sum = Sparse(A)
        self.seeds = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, heads, hidden // heads)))
        self.norms = nn.ModuleList([nn.LayerNorm(hidden), nn.LayerNorm(hidden)])
        self.feed = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
        )

    def forward(self, keys_and_values: Tensor) -> Tensor:
        shape = self.seeds.shape[1:]
        keys, values = keys_and_values.unflatten(1, (2, *shape)).unbind(1)
        scores = F.leaky_relu((keys * self.seeds).sum(2), 0.2)
        # A score depends on its source alone, so the softmax is a ratio of two sparse products.
        # One shift serves all targets. The floor keeps the ratio's gradient within float32.
        weights = ((scores - scores.detach().amax(0)).clamp(min=-60) + 30).exp()
        total = self.sum((values * weights[..., None]).flatten(1)).unflatten(1, shape)
        y = self.norms[0]((self.seeds + total / self.sum(weights)[..., None]).flatten(1))
        return self.norms[1](y + self.feed(y))


class AllSetTransformer(Rival):
    """Attention in place of the sums. Each of `heads` has the width `head_width`."""

    def __init__(self, spec: Spec, *, heads: int, head_width: int) -> None:
        super().__init__()
        H, X, n_outputs, _, _, dropout = spec
        H, hidden = with_loops(H), heads * head_width
        self.first = Input(X, 2 * hidden, INPUT_DROPOUT)
        second = nn.Linear(hidden, 2 * hidden)
        for keys_or_values in (*self.first.weight.data.chunk(2, 1), *second.weight.data.chunk(2)):
            nn.init.xavier_uniform_(keys_or_values)
        self.rest = nn.Sequential(
            *(_AttentionPool(H.T, hidden, heads), nn.ReLU(), Dropout(dropout), second),
            *(_AttentionPool(H, hidden, heads), nn.ReLU(), Dropout(dropout)),
            nn.Linear(hidden, n_outputs),
        )

    def forward(self) -> Tensor:
        return self.rest(self.first())
