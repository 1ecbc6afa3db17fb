"""Choosing a PyTorch device."""

from typing import TYPE_CHECKING, Any

from tfhnn.errors import InputError, require

if TYPE_CHECKING:
    import torch


def torch_device(name: Any) -> "torch.device":
    """The device called `name`, once it is known to work."""
    torch = require("torch", "torch")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"device {name!r} is not available ({reason}). Use 'cpu'") from error
