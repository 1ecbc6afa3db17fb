"""HyperGCL: AllDeepSets with a contrastive loss between a random and a generated view."""

import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tfhnn.nn.training import adam
from tfhnn.reproduce.rivals.aggregation import Constants
from tfhnn.reproduce.rivals.allset import AllDeepSets, DeepSetsEncoder
from tfhnn.reproduce.rivals.base import Spec

TEMPERATURE = 0.3
DELETED = 0.3  # the share of memberships that the random view lacks
MOST_CONTRASTED = 16_384  # nodes, since the loss takes n x n memory


def contrast(u: Tensor, v: Tensor) -> Tensor:
    """InfoNCE in both directions. Every other row of either view is a negative."""
    sample = torch.randperm(len(u))[:MOST_CONTRASTED]
    u, v = (F.normalize(x[sample]) / TEMPERATURE**0.5 for x in (u, v))
    between = (u @ v.T).exp()
    loss = -(u * v).sum(1)
    for x, axis in ((u, 1), (v, 0)):
        within = (x @ x.T).fill_diagonal_(-torch.inf).exp()
        loss = loss + (between.sum(axis).float() + within.sum(1).float()).log() / 2
    return loss.mean()


def _head(hidden: int, n_outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, n_outputs))


class Generator(nn.Module):
    """A variational auto-encoder that decides which memberships to keep."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.encoder, hidden = DeepSetsEncoder(spec, 0.0), spec.hidden
        self.centres = nn.ModuleList([_head(hidden, hidden), _head(hidden, hidden)])
        self.spreads = nn.ModuleList([_head(hidden, hidden), _head(hidden, hidden)])
        self.decoder = _head(hidden, 2)

    def forward(self) -> tuple[Tensor, Tensor]:
        """A draw of 0 or 1 for each membership, and the auto-encoder's loss."""
        codes, divergence = [], 0.0
        for state, centre, spread in zip(self.encoder(), self.centres, self.spreads, strict=True):
            mu, sd = centre(state).float(), F.softplus(spread(state).float())
            codes.append(mu + sd * torch.randn_like(sd))
            divergence += (mu**2 + sd**2 - 1 - 2 * sd.log()).sum() / (2 * len(mu) ** 2)
        (nodes, edges), H = codes, self.encoder.outward
        real = self.decoder(nodes.index_select(0, H.rows) * edges.index_select(0, H.columns))
        rows, columns = (torch.randint_like(H.rows, len(code)) for code in codes)
        outside = ~torch.isin(rows * len(edges) + columns, H.rows * len(edges) + H.columns)
        fake = self.decoder(nodes.index_select(0, rows) * edges.index_select(0, columns))[outside]
        real, fake = real.float().log_softmax(1), fake.float().log_softmax(1)
        loss = divergence - real[:, 1].mean() - fake[:, 0].sum() / max(len(fake), 1)
        return F.gumbel_softmax(real, hard=True)[:, 1], loss


class HyperGCL(AllDeepSets):
    """The generative variant. It predicts as AllDeepSets does: only its training differs."""

    @staticmethod
    def loops(H: sp.sparray) -> sp.sparray:
        return sp.hstack([H, sp.eye_array(H.shape[0])], format="csr")

    def __init__(
        self, spec: Spec, *, projection: int, adversary: float, contrast_weight: float
    ) -> None:
        super().__init__(spec)
        self.adversary, self.contrast_weight = adversary, contrast_weight
        self.project = nn.Linear(spec.hidden, projection)
        self.generator = Generator(spec._replace(H=self.loops(spec.H)))
        is_loop = self.encoder.outward.columns >= spec.H.shape[1]
        self.memberships = Constants(is_loop=is_loop.float().numpy())

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        self.generator_optimiser = adam(self.generator, learning_rate, weight_decay)
        classifier = nn.ModuleList([self.encoder, self.project, self.last])
        return adam(classifier, learning_rate, weight_decay)

    def view(self, kept: Tensor | None = None) -> Tensor:
        if kept is not None:
            is_loop = self.memberships.is_loop
            kept = kept * (1 - is_loop) + is_loop
        return self.project(self.encoder(kept)[0])

    def penalty(self) -> Tensor:
        """Take one step of the generator, then contrast a random view with a new one of its own."""
        kept, loss = self.generator()
        with torch.no_grad():
            whole = self.view()
        self.generator_optimiser.zero_grad()
        loss = loss - self.adversary * contrast(whole, self.view(kept))
        loss.backward(inputs=list(self.generator.parameters()))
        self.generator_optimiser.step()
        torch.clear_autocast_cache()  # it holds the generator's weights from before the step
        with torch.no_grad():
            kept, _ = self.generator.eval()()
        random = (torch.rand_like(kept) >= DELETED).float()
        return self.contrast_weight * contrast(self.view(random), self.view(kept))
