"""Training-free message passing: ``Z = S X``."""

from tfhnn.propagation.api import propagate
from tfhnn.propagation.operators import OPERATORS

__all__ = ["OPERATORS", "propagate"]
