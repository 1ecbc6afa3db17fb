"""Networks that alternate a fixed aggregation with a learned matrix."""

from math import log

import scipy.sparse as sp
import torch
from scipy.sparse import diags_array as diagonal
from torch import Tensor, nn
from torch.nn import functional as F

from tfhnn.nn.layers import Dropout
from tfhnn.reproduce.rivals.aggregation import Input, Sparse, chain, means, with_loops
from tfhnn.reproduce.rivals.base import Rival, Spec, glorot


def symmetric(H: sp.sparray) -> nn.Module:
    """``Dv^(-1/2) H De^(-1) H^T Dv^(-1/2)``."""
    scale = diagonal(H.sum(1) ** -0.5)
    return chain(scale @ H, means(H.T) @ scale)


class HGNN(Rival):
    """Two symmetric convolutions (Feng et al., 2019)."""

    operator = staticmethod(symmetric)

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spread = self.operator(with_loops(spec.H))
        self.first = glorot(Input(spec.X, spec.hidden))
        self.first.bias = None  # both biases come after the aggregation
        self.second = glorot(nn.Linear(spec.hidden, spec.n_outputs, bias=False))
        self.biases = nn.ParameterList([torch.zeros(spec.hidden), torch.zeros(spec.n_outputs)])
        self.drop = Dropout(spec.dropout)

    def forward(self) -> Tensor:
        x = self.drop(F.elu(self.spread(self.first()) + self.biases[0]))
        return self.spread(self.second(x)) + self.biases[1]


class HCHA(HGNN):
    """HGNN with means in both directions (Bai et al., 2021), as benchmarked: with no attention."""

    @staticmethod
    def operator(H: sp.sparray) -> nn.Module:
        return chain(means(H), means(H.T))


class HNHN(Rival):
    """One layer with a non-linearity on the hyperedges (Dong et al., 2020)."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        H = with_loops(spec.H)
        self.first = Input(spec.X, spec.hidden)
        self.rest = nn.Sequential(
            Sparse(means(H.T @ diagonal(H.sum(1) ** -0.5))),
            nn.ReLU(),
            nn.Linear(spec.hidden, spec.n_outputs),
            Sparse(means(H @ diagonal(H.sum(0) ** -1.5))),
        )

    def forward(self) -> Tensor:
        return self.rest(self.first())


class DeepHGNN(Rival):
    """GCNII's initial residual and identity mapping on HGNN's operator (Chen et al., 2022)."""

    operator = staticmethod(symmetric)

    def __init__(self, spec: Spec, *, alpha: float, strength: float) -> None:
        super().__init__()
        H, X, n_outputs, hidden, n_layers, dropout = spec
        self.alpha, self.strength = alpha, strength
        self.spread = self.operator(with_loops(H))
        self.first = Input(X, hidden, dropout)
        self.layers = nn.ModuleList(nn.Linear(hidden, hidden, bias=False) for _ in range(n_layers))
        self.last = nn.Linear(hidden, n_outputs)
        self.drop = Dropout(dropout)

    def forward(self) -> Tensor:
        x = start = self.first().relu().float()
        for depth, layer in enumerate(self.layers, 1):
            mixed = self.spread(self.drop(x)).lerp(start, self.alpha)
            x = mixed.lerp(layer(mixed).float(), log(self.strength / depth + 1)).relu_()
        return self.last(self.drop(x))

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        groups: list[dict] = [
            {"params": self.layers.parameters(), "weight_decay": 0.01},
            {"params": [*self.first.parameters(), *self.last.parameters()]},
        ]
        return torch.optim.Adam(groups, learning_rate, weight_decay=weight_decay, fused=True)


class UniGCNII(DeepHGNN):
    """The same layers on an operator scaled by mean degrees (Huang and Yang, 2021)."""

    @staticmethod
    def operator(H: sp.sparray) -> nn.Module:
        degrees, inward = H.sum(1), means(H.T)
        return chain(diagonal(degrees**-0.5) @ H, diagonal((inward @ degrees) ** -0.5) @ inward)
