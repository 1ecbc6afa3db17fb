"""What surrounds a node, as columns for trees and linear learners. No label is passed."""

import numpy as np

from tfhnn._typing import Dense, Indices
from tfhnn.hypergraph import Hypergraph
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import comember_operator, inverse

STATISTICS = 5  # for each column that is described


def structure(hg: Hypergraph) -> Dense:
    """Each node's log degree, and the mean log size of its hyperedges."""
    log_size = hg.incidence() @ (hg.weights * np.log1p(hg.sizes)) * inverse(degrees := hg.degrees)
    return np.c_[np.log1p(degrees), log_size].astype(np.float32)


def describe(hg: Hypergraph, X: Dense) -> list[Dense]:
    """`structure`, and for that and `X`: means over 1 to 3 hops, spreads, and the node's excess."""
    own, W = np.hstack([structure(hg), X], dtype=np.float32), comember_operator(hg)
    mean, squares = np.hsplit(hop(W, np.hstack([own, own * own])), 2)
    spread = np.sqrt(np.maximum(squares - mean * mean - 1e-5 * squares, 0))  # less its rounding
    second = hop(W, mean)
    return [own[:, :2], mean, second, hop(W, second), spread, own - mean]


def telling_columns(X: Dense, Y: Dense, most: int) -> Indices:
    """All columns of `X`, or if they are too many, those that clearly go with the labels."""
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    X, Y = ((part - part.mean(0)) / (part.std(0) + 1e-9) for part in (X, Y))
    errors = np.abs(X.T @ Y).max(1) / np.sqrt(len(X))
    best = np.argsort(-errors, kind="stable")[:most]
    return np.sort(best[errors[best] > 4])
