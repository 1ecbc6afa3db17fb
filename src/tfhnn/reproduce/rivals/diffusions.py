"""Networks that repeat one diffusion step, with weights shared by all the steps."""

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse import diags_array as diagonal
from torch import Tensor, nn

from tfhnn.nn.layers import Dropout, mlp
from tfhnn.reproduce.rivals.aggregation import Constants, Input, Sparse, chain, means, with_loops
from tfhnn.reproduce.rivals.allset import normed_mlp
from tfhnn.reproduce.rivals.base import Rival, Spec


class PhenomNN(Rival):
    """Descent on a clique and a star energy, in the simple form (Wang et al., 2023b).

    A `step` of 0 means ``1 / (1 + clique + star)``.
    """

    def __init__(self, spec: Spec, *, clique: float, star: float, step: float) -> None:
        super().__init__()
        H, X, n_outputs, hidden, n_layers, dropout = spec
        # clique * A_C + star * A_S = B B^T + diag(own)
        factors, own = [], np.zeros(H.shape[0])
        for weight, A in ((clique, H), (star, H @ diagonal(H.sum(0) ** -0.5))):
            scale = weight / (A @ A.sum(0) + 1)
            factors.append(diagonal(np.sqrt(scale)) @ A)
            own += scale
        B = sp.hstack(factors)
        step = step or 1 / (1 + clique + star)
        gain = step / (B @ B.sum(0) + own + 1)
        self.n_layers = n_layers
        self.spread = chain(diagonal(gain) @ B, B.T)
        self.shares = Constants(own=(1 - step + gain * own)[:, None], start=gain[:, None])
        self.first = Input(X, hidden, dropout)
        self.last = nn.Linear(hidden, n_outputs)
        self.drop = Dropout(dropout)

    def forward(self) -> Tensor:
        y = self.drop(self.first().relu()).float()
        start = self.shares.start * y
        for _ in range(self.n_layers):
            y = start.addcmul(self.shares.own, y).add_(self.spread(y))
        return self.last(self.drop(y.relu()))

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        def clip(*_: object) -> None:
            nn.utils.clip_grad_norm_(self.parameters(), 40)

        optimiser = super().optimiser(learning_rate, weight_decay)
        optimiser.register_step_pre_hook(clip)
        return optimiser


class EDHNN(Rival):
    """Equivariant diffusion (Wang et al., 2023a).

    `depths` counts the layers of the MLPs on nodes, on memberships and on the update.
    """

    def __init__(
        self,
        spec: Spec,
        *,
        alpha: float,
        depths: list[int],
        classifier_layers: int,
        classifier_hidden: int,
    ) -> None:
        super().__init__()
        H, X, n_outputs, hidden, n_layers, dropout = spec
        H = with_loops(H)
        self.n_layers, self.alpha = n_layers, alpha
        self.first = Input(X, hidden, dropout)
        self.phi = normed_mlp(hidden, hidden, depths[0], dropout)
        self.rho = normed_mlp(2 * hidden, hidden, depths[1], dropout)
        self.psi = normed_mlp(hidden, hidden, depths[2], dropout)
        self.last = mlp(hidden, classifier_hidden, n_outputs, classifier_layers, dropout)
        self.drop = Dropout(dropout)
        self.inward = Sparse(means(H.T))
        if self.rho:
            # One row for each membership, which picks its node or its hyperedge.
            nodes, edges = (
                sp.eye_array(n, format="csr")[i] for n, i in zip(H.shape, H.nonzero(), strict=True)
            )
            self.of_node, self.of_edge, H = Sparse(nodes), Sparse(edges), nodes.T
        self.outward = Sparse(means(H))

    def forward(self) -> Tensor:
        x = start = self.first().relu().float()
        for _ in range(self.n_layers):
            x = self.drop(x)
            messages = self.inward(self.phi(x))
            if self.rho:
                messages = self.rho(torch.cat([self.of_node(x), self.of_edge(messages)], 1))
            x = self.psi(self.outward(messages).lerp(start, self.alpha)).relu()
        return self.last(self.drop(x))


class HDSode(Rival):
    """Node and hyperedge states that diffuse together, with a control step every `period`."""

    def __init__(self, spec: Spec, *, period: int, node_rate: float, edge_rate: float) -> None:
        super().__init__()
        H, X, n_outputs, hidden, n_layers, dropout = spec
        H = with_loops(H)
        self.n_layers, self.period, self.rates = n_layers, period, (node_rate, edge_rate)
        self.inward, self.outward = Sparse(means(H.T)), Sparse(means(H))
        self.first = Input(X, hidden)
        self.node_control, self.edge_control = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.last = nn.Linear(hidden, n_outputs)
        self.drop = Dropout(dropout)

    def forward(self) -> Tensor:
        x = self.first().float()
        e = self.inward(x)
        for step in range(self.n_layers):
            if step % self.period == 0:
                x, e = x + self.node_control(x).relu(), e + self.edge_control(e).relu()
            x = self.drop(x)
            x, e = x.lerp(self.outward(e), self.rates[0]), e.lerp(self.inward(x), self.rates[1])
        return self.last(x)
