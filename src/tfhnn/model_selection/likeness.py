"""Holding out labels so that their nodes sit in the hypergraph as the unlabelled ones do.

Users label best sellers, or whole groups. Such a node has more hyperedges than the others, or more
labelled co-members, so it is far easier to predict.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from tfhnn import thresholds
from tfhnn._typing import Dense, Indices, Mask
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.comparison import differences
from tfhnn.model_selection.folds import Splitter
from tfhnn.model_selection.splitters import StratifiedSplitter
from tfhnn.propagation.local import hop
from tfhnn.propagation.operators import comember_operator

TRAITS = "number of groups", "share of labelled co-members", "share of labels two steps away"


def traits(hg: Hypergraph, labelled: Mask) -> Dense:
    """`TRAITS` of shape (n_nodes, n_views, 3), for each column of `labelled`."""
    W = comember_operator(hg)
    near = hop(W, labelled.astype(np.float32))
    shares = np.sqrt(np.maximum(np.stack([near, hop(W, near)], -1), 0).round(5))
    degrees = np.log1p(np.bincount(hg.members, minlength=hg.n_nodes), dtype=np.float32)
    return np.dstack([np.broadcast_to(degrees[:, None], labelled.shape), shares])


@dataclass(frozen=True)
class Likeness:
    """How the labelled nodes sit in the hypergraph, against the `others`.

    They are `popular` if many others have fewer hyperedges than nearly all of them. Where they
    come as whole groups, each has a number in `clusters`.
    """

    hg: Hypergraph
    others: Indices
    popular: bool = False
    clusters: Indices | None = None

    @classmethod
    def of(cls, hg: Hypergraph, labelled: Indices, others: Indices) -> Self:
        if min(len(labelled), len(others)) < thresholds.BIAS_NODES:
            return cls(hg, others)
        known = np.zeros(hg.n_nodes, bool)
        known[labelled] = True
        found = traits(hg, known[:, None])[:, 0, :2]
        ours, theirs = found[labelled], found[others]
        popular, crowded = differences(ours, theirs) > 0
        popular &= np.mean(theirs[:, 0] < np.quantile(ours[:, 0], 0.03)) > thresholds.LIKENESS_SHARE
        return cls(hg, others, bool(popular), _clusters(hg, known) if crowded else None)

    @property
    def is_unusual(self) -> bool:
        return self.popular or self.clusters is not None

    def splitter(self, usual: Splitter) -> Splitter:
        ways = ["by whole groups"] * (self.clusters is not None)
        ways += ["with as few groups as the others have"] * self.popular
        method = f"cross-validated {', '.join(ways)}"
        return (
            StratifiedSplitter(self.clusters, 5 if self.popular else None, method)
            if ways
            else usual
        )

    def thinned(self, rows: Indices, rng: Generator) -> Hypergraph:
        """The nodes at `rows` keep as many hyperedges of each kind as unlabelled nodes have."""
        hg, H = self.hg, self.hg.incidence()
        codes = np.zeros(hg.n_hyperedges, int) if hg.kind_codes is None else hg.kind_codes
        n_kinds, kinds = codes.max(initial=0) + 1, np.repeat(codes, hg.sizes)
        # Each is paired with an unlabelled node of the same rank, and takes on its counts.
        degrees = np.bincount(hg.members, minlength=hg.n_nodes) + rng.random(hg.n_nodes)
        models, partner = rng.choice(self.others, len(rows)), np.full(hg.n_nodes, -1)
        partner[rows[degrees[rows].argsort()]] = models[degrees[models].argsort()]
        keys = np.sort(hg.members.astype(np.int64) * n_kinds + kinds)
        theirs = rng.permutation(np.flatnonzero(partner[hg.members] >= 0))
        ours = hg.members[theirs].astype(np.int64) * n_kinds + kinds[theirs]
        theirs, ours = theirs[order := ours.argsort(kind="stable")], ours[order]
        wanted = partner[ours // n_kinds] * n_kinds + ours % n_kinds
        allowed = np.searchsorted(keys, wanted, "right") - np.searchsorted(keys, wanted)
        H.data[theirs[np.arange(len(ours)) - np.searchsorted(ours, ours) >= allowed]] = 0
        return hg.reweighted(member_weights=H.data)


def _clusters(hg: Hypergraph, known: Mask) -> Indices | None:
    """Each node goes with the hyperedge of it that was most plainly labelled as a whole."""
    H = hg.incidence(bool)
    counts = H.T @ known.astype(float)
    shares = (counts - 1) / np.maximum(hg.sizes - 1, 1)
    whole = (shares > (4 + known.mean()) / 5) & (counts < known.sum() / 3)
    if np.mean((H @ whole)[known]) < 2 * thresholds.LIKENESS_SHARE:
        return None
    rank = np.where(whole, (counts * shares**4).argsort(kind="stable").argsort(), -1)
    best = np.full(hg.n_nodes, -1)
    np.maximum.at(best, hg.members, np.repeat(rank, hg.sizes))
    return np.where(best < 0, np.arange(hg.n_nodes), hg.n_nodes + best)
