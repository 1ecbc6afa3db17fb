"""Node features as the link models use them: as a measure of who resembles whom."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from tfhnn import thresholds
from tfhnn._runtime.threads import with_openmp
from tfhnn._typing import Dense, Indices, Matrix
from tfhnn.features.embedding import Embedding, principal_axes, tf_idf, unit_rows
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.encoder import FeatureEncoder

N_NEIGHBOURS = 10


@stored("node_embeddings", "vectors", "words", "neighbours")
@dataclass(frozen=True)
class NodeEmbeddings:
    """Each node's unit vector, its TF-IDF row if there are words, and its nearest neighbours."""

    vectors: Dense
    words: sp.csr_array | None
    neighbours: NDArray[np.int32]

    def __post_init__(self) -> None:
        # Kernels index with these, and they may come from a file.
        count = len(self.vectors)
        heights = {part.shape[0] for part in (self.neighbours, self.words) if part is not None}
        if heights != {count} or self.neighbours.min() < 0 or self.neighbours.max() >= count:
            raise ValueError("inconsistent features")

    @classmethod
    def fit(cls, X: Matrix, encoder: FeatureEncoder, rng: Generator) -> Self:
        embedding = Embedding.fit(X, encoder, rng)
        vectors, words = embedding.transform(X), None
        if embedding.lsa and not hasattr(X, "chunks"):
            words = tf_idf(X, embedding.lsa.idf).sorted_indices()
        # Neighbours are better judged with the leading axes less dominant.
        level = unit_rows(vectors / np.sqrt(vectors[:4096].std(0) + 1e-6))
        neighbours = np.empty((len(level), min(N_NEIGHBOURS + 1, len(level))), np.int32)
        search = NearestNeighbors(n_neighbors=neighbours.shape[1], algorithm="brute")
        for rows in list(_cells(level, np.arange(len(level)), rng)):
            search.fit(cell := level[rows])
            nearest = partial(search.kneighbors, cell, return_distance=False)
            neighbours[rows] = rows[with_openmp(nearest)]
        return cls(unit_rows(vectors), words, neighbours)


def _cells(vectors: Dense, rows: Indices, rng: Generator) -> Iterator[Indices]:
    """Halve the nodes along their principal axis until an exact search is quick."""
    # On 41,000 nodes, this is 20 times faster than scikit-learn's exact search of all.
    if len(rows) <= thresholds.EXACT_NEIGHBOURS:
        yield rows
        return
    axis = principal_axes(vectors[rows[:: len(rows) // 1000]], 1, rng)[0][:, 0]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ axis)], 2):
        yield from _cells(vectors, half, rng)
