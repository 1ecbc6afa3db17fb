"""What the training code asks of a rival network."""

from typing import Any

import torch
from torch import Tensor, nn

from tfhnn.nn.training import adam


class Rival(nn.Module):
    """A network for one hypergraph, built as ``Network(H, X, n_outputs, **settings)``.

    `H` is a 0/1 incidence matrix with no empty column, and `X` holds dense or sparse features.
    Both are kept inside, so a call takes no argument. It returns `n_outputs` numbers a node.
    """

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        return adam(self, learning_rate, weight_decay)

    def penalty(self) -> Tensor | float:
        """A term to add to this epoch's loss."""
        return 0.0


def glorot(layer: Any) -> Any:
    nn.init.xavier_uniform_(layer.weight)
    return layer
