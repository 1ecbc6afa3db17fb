"""Do estimated member weights find false memberships, and what do they do to accuracy?

python benchmarks/member_weights.py [--seeds 0 1 2]
"""

import argparse
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from classifier_rivals import accuracy
from common import header, load, row
from sklearn.metrics import roc_auc_score

from tfhnn import NodeClassifier, estimate_member_weights
from tfhnn.datasets import split


def corrupted(hg, share, rng):
    """The hypergraph with some members replaced at random, and which memberships are true."""
    members = hg.members.copy()
    chosen = rng.random(len(members)) < share
    members[chosen] = rng.integers(hg.n_nodes, size=chosen.sum())
    noisy = hg.with_positions(hg.offsets, members)
    owner = np.repeat(np.arange(noisy.n_hyperedges), noisy.sizes)
    return noisy, hg.incidence().tocsr()[noisy.members, owner] > 0


def run(data, share, seed):
    noisy, is_true = corrupted(data.hypergraph, share, np.random.default_rng(seed))
    weighted = estimate_member_weights(noisy, data.features)
    auc = roc_auc_score(is_true, weighted.member_weights) if share else np.nan
    parts, model = split(len(data.labels), seed), NodeClassifier(random_state=seed)
    with patch("tfhnn.features.search.WEIGHING_LABELS", np.inf):
        forced = [accuracy(model, replace(data, hypergraph=hg), parts) for hg in (noisy, weighted)]
    default = accuracy(model, replace(data, hypergraph=noisy), parts)
    return auc, *forced, default, model.summary_.settings["weigh_members"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    seeds = parser.parse_args().seeds
    header("Set", "Replaced", "AUC", "Never weighted", "Always", "Default", "Share weighted")
    for name in ("cora-ca", "dblp-ca"):
        for share in (0.0, 0.2):
            runs = [run(load(name), share, seed) for seed in seeds]
            row(name, f"{share:.0%}", *np.mean(runs, axis=0))
