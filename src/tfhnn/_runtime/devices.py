"""Choosing a PyTorch device, and telling when one is full."""

from typing import TYPE_CHECKING, Any

from tfhnn.exceptions import InputError, require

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


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch's allocators raise a plain RuntimeError, on the CPU at least."""
    words = "DefaultCPUAllocator", "out of memory", "std::bad_alloc"
    from_torch = isinstance(error, RuntimeError) and any(word in str(error) for word in words)
    return from_torch or isinstance(error, MemoryError)
