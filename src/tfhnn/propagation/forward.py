"""Propagation over a hypergraph's times."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from tfhnn._arguments import as_times
from tfhnn._typing import Dense, PerNode
from tfhnn.exceptions import InputError, check_number
from tfhnn.hypergraph import Hypergraph
from tfhnn.preprocessing.encoder import feature_matrix
from tfhnn.propagation.operators import inverse
from tfhnn.propagation.timeline import Groups, Timeline


def propagate_forward(
    hg: Hypergraph, X: PerNode, half_life: float = np.inf, *, at: ArrayLike | None = None
) -> Dense:
    """For each node, the mean of its earlier hyperedges' mean features, the recent counting most.

    A hyperedge's weight halves with every `half_life` of its age. A node with none gets zeros.

    Parameters
    ----------
    hg : Hypergraph, with `times`
    X : features, as for `propagate`
    half_life : float, optional
        In the unit of `hg.times`, which for dates is seconds. By default there is no decay.
    at : a time, or one for each node, optional
        Only hyperedges from strictly before it are heard. By default, all.

    Examples
    --------
    >>> hg = Hypergraph([["a", "b"], ["a", "c"]], times=[1, 2])
    >>> propagate_forward(hg, [[0], [6], [12]], half_life=1).tolist()
    [[5.0], [3.0], [6.0]]
    >>> propagate_forward(hg, [[0], [6], [12]], at=2).tolist()
    [[3.0], [3.0], [0.0]]
    """
    X = feature_matrix(hg, X)
    check_number("half_life", half_life, 0, np.inf, "(]")
    if hg.times is None or X is None:
        raise InputError(
            "this needs features, and times for the groups: Hypergraph(..., times=...)"
        )
    at = np.inf if at is None else as_times(at if np.ndim(at) else [at], hg.nodes)
    if np.size(at) not in (1, hg.n_nodes):
        raise InputError(f"`at` has {np.size(at):,} times. Give one, or one for each node")
    order = np.argsort(hg.times, kind="stable")
    H, times, weights = hg.incidence()[:, order], hg.times[order], hg.weights[order]
    sums = sp.hstack([sp.csr_array(H.T @ X), sp.csr_array(H.sum(0)[:, None])])
    values = sp.csr_array(sp.diags_array(weights * inverse(H.sum(0))) @ sums, dtype=np.float32)
    by_node, nodes = H.tocsr(), np.arange(hg.n_nodes)
    groups = Groups(
        nodes.astype(np.uint64), by_node.indptr.astype(np.int64), by_node.indices.astype(np.uint32)
    )
    spans = groups.spans(nodes, np.searchsorted(times, np.broadcast_to(at, hg.n_nodes)))
    timeline = Timeline.of(groups, np.array([float(half_life)]), times, values)
    heard = timeline.sums(*spans, times, values)[:, 0]
    return np.divide(heard[:, :-2], heard[:, -2:-1].clip(1e-37), dtype=np.float32)
