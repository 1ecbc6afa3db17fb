"""Node features as the link models use them: as a measure of who resembles whom."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.embedding import Embedding, unit_rows
from tfhnn.inputs import FeatureEncoder
from tfhnn.links.kernels import largest
from tfhnn.matrices import map_rows

Array = NDArray[np.float32]

N_LOOKALIKES = 10
CELL = 4096  # lookalikes are sought within cells of at most this many similar nodes


@dataclass(frozen=True)
class Traits:
    """A unit vector for each node, its TF-IDF row if there are words, and its nearest nodes."""

    vectors: Array
    words: sp.csr_array | None
    lookalikes: NDArray[np.int32]

    def __post_init__(self) -> None:
        # Kernels index with these, and they may come from a file.
        count = len(self.vectors)
        if len(self.lookalikes) != count or (
            self.words is not None and self.words.shape[0] != count
        ):
            raise ValueError("inconsistent features")
        if self.lookalikes.min() < 0 or self.lookalikes.max() >= count:
            raise ValueError("inconsistent features")

    @classmethod
    def fit(cls, X: Any, encoder: FeatureEncoder, rng: np.random.Generator) -> Self:
        embedding = Embedding.fit(X, encoder, rng)
        vectors = map_rows(embedding, X, embedding.width)
        words = None
        if embedding.topics and not hasattr(X, "chunks"):
            words = embedding.topics.words(X).sorted_indices()
        # Neighbours are better judged with the leading axes less dominant.
        level = unit_rows(vectors / np.sqrt(vectors[:CELL].std(0) + 1e-6))
        lookalikes = np.empty((len(level), min(N_LOOKALIKES + 1, len(level))), np.int32)
        _find_lookalikes(level, np.arange(len(level)), lookalikes, rng)
        return cls(unit_rows(vectors), words, lookalikes)


def _find_lookalikes(vectors: Array, rows: Any, out: Any, rng: np.random.Generator) -> None:
    """Halve the nodes along their main direction until all pairs can be compared."""
    cell = vectors[rows]
    if len(rows) <= CELL:
        cosines, count = cell @ cell.T, out.shape[1]
        plain = jit.spared(20 * cosines.size)
        best = np.argsort(-cosines)[:, :count] if plain else largest(cosines, count)
        out[rows] = rows[best]
        return
    sample = cell[:: len(cell) // 1000]
    sample, direction = sample - sample.mean(0), rng.standard_normal(cell.shape[1], np.float32)
    for _ in range(4):
        direction = unit_rows(((sample @ direction) @ sample)[None])[0]
    halves = np.array_split(rows[np.argsort(cell @ direction)], 2)
    del cell
    for half in halves:
        _find_lookalikes(vectors, half, out, rng)
