"""Learning on hypergraphs with training-free message passing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfhnn.errors import DataWarning, InputError, MissingExtraError, TFHNNError

if TYPE_CHECKING:
    from tfhnn.agreement import estimate_member_weights
    from tfhnn.graphs.classifier import HypergraphClassifier
    from tfhnn.hypergraph import Hypergraph
    from tfhnn.io import read_features, read_hypergraph, read_labels, write_hypergraph
    from tfhnn.links import (
        LinkPredictor,
        TFHNNLinkPredictor,
        evaluate_links,
        sample_negatives,
        split_hyperedges,
    )
    from tfhnn.model import load
    from tfhnn.nodes.default import NodeClassifier
    from tfhnn.nodes.paper import TFHNNClassifier
    from tfhnn.propagation import propagate

__version__ = "0.1.0"

__all__ = [
    "DataWarning",
    "Hypergraph",
    "HypergraphClassifier",
    "InputError",
    "LinkPredictor",
    "MissingExtraError",
    "NodeClassifier",
    "TFHNNClassifier",
    "TFHNNError",
    "TFHNNLinkPredictor",
    "estimate_member_weights",
    "evaluate_links",
    "load",
    "propagate",
    "read_features",
    "read_hypergraph",
    "read_labels",
    "sample_negatives",
    "split_hyperedges",
    "write_hypergraph",
]

# Names load on first use, so that `import tfhnn` and `tfhnn --help` pay for no numerical library.
_HOMES = {
    "estimate_member_weights": "agreement",
    "HypergraphClassifier": "graphs.classifier",
    "Hypergraph": "hypergraph",
    "read_features": "io",
    "read_hypergraph": "io",
    "read_labels": "io",
    "write_hypergraph": "io",
    "LinkPredictor": "links",
    "TFHNNLinkPredictor": "links",
    "evaluate_links": "links",
    "sample_negatives": "links",
    "split_hyperedges": "links",
    "load": "model",
    "NodeClassifier": "nodes.default",
    "TFHNNClassifier": "nodes.paper",
    "propagate": "propagation",
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "io"):
        return import_module(f"tfhnn.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'tfhnn' has no attribute {name!r}")
    return getattr(import_module(f"tfhnn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
