"""PyTorch heads and the one training loop. Importing this needs the `torch` extra."""

from tfhnn.errors import require

require("torch", "torch")
