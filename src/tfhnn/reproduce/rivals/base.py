"""What the training code asks of a rival network."""

from typing import Any, NamedTuple

import scipy.sparse as sp
import torch
from torch import Tensor, nn

from tfhnn._typing import Block
from tfhnn.nn.training import adam


class Spec(NamedTuple):
    """What every network is built from. `H` is a 0/1 incidence matrix with no empty column."""

    H: sp.sparray
    X: Block
    n_outputs: int
    hidden: int = 0
    n_layers: int = 0
    dropout: float = 0.0


class Rival(nn.Module):
    """A network for one hypergraph, built as ``Network(spec, **its_own_settings)``.

    The data is kept inside, so a call takes no argument. It returns `n_outputs` numbers a node.
    """

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        return adam(self, learning_rate, weight_decay)

    def penalty(self) -> Tensor | float:
        """A term to add to this epoch's loss."""
        return 0.0


def glorot(layer: Any) -> Any:
    nn.init.xavier_uniform_(layer.weight)
    return layer
