"""Public data sets with checksums, and generated ones."""

from tfhnn.datasets.public import (
    COLLECTIONS,
    NAMES,
    PAPER_SETTINGS,
    Dataset,
    load,
    load_collection,
    split,
)
from tfhnn.datasets.synthetic import make_communities

__all__ = [
    "COLLECTIONS",
    "NAMES",
    "PAPER_SETTINGS",
    "Dataset",
    "load",
    "load_collection",
    "make_communities",
    "split",
]
