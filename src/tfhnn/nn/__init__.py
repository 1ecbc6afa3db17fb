"""The PyTorch heads and their training. Only `estimator` imports without the `torch` extra."""
