"""The paper's multilayer perceptron."""

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout whose CPU masks come from raw random bits, several times faster than PyTorch's."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.device.type != "cpu":
            return nn.functional.dropout(x, self.rate)
        seed = int(torch.randint(2**62, ()))  # so that PyTorch's seed decides the masks
        bits = np.random.SFC64(seed).random_raw(-(-x.numel() // 4)).view(np.uint16)
        dropped = min(round(self.rate * 2**16), 2**16 - 1)
        keep = torch.from_numpy((bits[: x.numel()] >= dropped).view(np.uint8)).view(x.shape)
        return x * keep.to(x.dtype).mul_(2**16 / (2**16 - dropped))


def mlp(n_inputs: int, hidden: int, n_outputs: int, n_layers: int, dropout: float) -> nn.Sequential:
    """``n_layers - 1`` blocks of Linear, ReLU, LayerNorm and Dropout, then a Linear."""
    layers: list[nn.Module] = []
    for _ in range(n_layers - 1):
        layers += [nn.Linear(n_inputs, hidden), nn.ReLU(True), nn.LayerNorm(hidden)]
        layers.append(Dropout(dropout))
        n_inputs = hidden
    return nn.Sequential(*layers, nn.Linear(n_inputs, n_outputs))
