"""A user's data, in the form of a public data set."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import PerNode
from tfhnn.datasets import Dataset
from tfhnn.exceptions import InputError
from tfhnn.hypergraph import Hypergraph
from tfhnn.nn.estimator import Standardiser
from tfhnn.preprocessing.encoder import encode_features
from tfhnn.preprocessing.labels import join_labels
from tfhnn.reproduce.catalogue import OWN

FEWEST_LABELS = 8  # two each for validation and test


def own_dataset(hg: Hypergraph, X: PerNode, labels: Mapping | None, *, labelled: bool) -> Dataset:
    """Number the nodes and classes, with -1 for no label. If `labelled`, labels are needed."""
    rows, values = join_labels(hg, labels or {})
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    if labelled and (len(rows) < FEWEST_LABELS or len(codes) < 2):
        raise InputError(
            f"a comparison of classifiers needs {FEWEST_LABELS} labels and 2 classes, not "
            f"{len(rows)} and {len(codes)}. Add --labels FILE, or run only the experiment 'links'"
        )
    y = np.full(hg.n_nodes, -1, np.int64)
    y[rows] = [codes[value] for value in values]
    numbered = Hypergraph.from_incidence(hg.incidence(), weights=hg.weights, weighted_members=True)
    # Every model gets the matrix that TFHNNClassifier would make of a table, or of no features.
    encoder, X = encode_features(hg, X)
    X = Standardiser.fit(X, encoder, np.random.default_rng(0))(hg, X, hg.nodes)
    X = sp.csr_array(X, dtype=np.float32) if sp.issparse(X) else np.asarray(X, np.float32)
    return Dataset(OWN, numbered, X, y)
