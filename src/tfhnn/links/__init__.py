"""Scoring, completing and proposing groups."""

from tfhnn.links.default import LinkPredictor
from tfhnn.links.evaluation import LinkScores, evaluate_links
from tfhnn.links.paper import TFHNNLinkPredictor
from tfhnn.links.sampling import sample_negatives, split_hyperedges

__all__ = [
    "LinkPredictor",
    "LinkScores",
    "TFHNNLinkPredictor",
    "evaluate_links",
    "sample_negatives",
    "split_hyperedges",
]
