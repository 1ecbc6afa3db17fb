"""Any feature matrix as a few hundred well-scaled dense columns, found without labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from tfhnn.inputs import FeatureEncoder
from tfhnn.matrices import take

Array = NDArray[np.float32]

RANK = 256
MOST_NUMBERS = 1024  # beyond this, dense columns are reduced too
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2**24
RARE = 0.3  # a column filled less often than this may be a word
TAIL = 3.0  # past this many typical deviations, a number grows only like its logarithm


@dataclass(frozen=True)
class Numbers:
    """Columns centred and scaled one by one, with long tails pulled in. The order is kept."""

    columns: NDArray[np.intp]
    centre: NDArray[np.float64]
    scale: NDArray[np.float64]
    mean: Array
    factor: Array
    basis: Array | None

    @classmethod
    def fit(cls, sample: Any, columns: Any, variance: float, rng: np.random.Generator) -> Self:
        values = _dense(sample, columns)
        some = np.sort(values[:: max(1, len(values) // 1000)], 0)
        low, centre, high = some[(np.array([0.1, 0.5, 0.9]) * len(some)).astype(int)]
        scale = np.where(high > low, (high - low) / 2.56, np.abs(values - centre).max(0))
        scale[scale == 0] = 1
        tamed = _tame(values, centre, scale)
        mean, spread = tamed.mean(0), tamed.std(0)
        # A rarely filled column keeps a small variance, or its few values would be outliers.
        factor = 1 / np.maximum(spread, 0.5)
        factor *= np.sqrt(variance / max(np.square(spread * factor).sum(), 1e-12))
        basis = None
        if len(columns) > MOST_NUMBERS:
            basis = principal_axes((tamed - mean) * factor, RANK, rng)[0]
        return cls(columns, centre, scale, mean, factor, basis)

    @property
    def width(self) -> int:
        return len(self.columns) if self.basis is None else self.basis.shape[1]

    def __call__(self, block: Any) -> Array:
        values = _tame(_dense(block, self.columns), self.centre, self.scale)
        values -= self.mean
        values *= self.factor
        return values if self.basis is None else values @ self.basis


@dataclass(frozen=True)
class Topics:
    """Word counts as TF-IDF, on their leading principal axes.

    Each axis is weighted by its singular value again, to the power `emphasis`. That is like
    message passing between texts that share words, and it quietens the noisy small axes.
    """

    idf: Array
    basis: Array
    mean: Array

    @classmethod
    def fit(
        cls,
        sample: Any,
        is_word: NDArray[np.bool_],
        rank: int,
        emphasis: float,
        rng: np.random.Generator,
    ) -> Self:
        sample = sp.csr_array(sample)
        frequency = np.bincount(sample.indices, minlength=sample.shape[1])
        idf = np.log((1 + sample.shape[0]) / (1 + frequency)) + 1
        idf = (idf * (is_word & (frequency > 0))).astype(np.float32)
        words = _tf_idf(sample, idf)
        axes, variances = principal_axes(words, rank, rng)
        weights = (variances / max(float(variances[0]), 1e-30)) ** emphasis
        basis = axes * np.sqrt(weights / max(float(weights @ variances), 1e-30))
        return cls(idf, basis, words.mean(axis=0) @ basis)

    @property
    def width(self) -> int:
        return self.basis.shape[1]

    def words(self, block: Any) -> sp.csr_array:
        return _tf_idf(sp.csr_array(block.astype(_float(block), copy=False)), self.idf)

    def __call__(self, block: Any) -> Array:
        return self.words(block) @ self.basis - self.mean


@dataclass(frozen=True)
class Embedding:
    """The numbers, then the topics. Either may be absent."""

    numbers: Numbers | None
    topics: Topics | None

    @classmethod
    def fit(
        cls,
        X: Any,
        encoder: FeatureEncoder,
        rng: np.random.Generator,
        rank: int = RANK,
        emphasis: float = 1.0,
    ) -> Self:
        width = X.shape[1]
        sample = _sample(X, rng.permutation(X.shape[0])[:SAMPLE_ROWS])
        filled = np.asarray((sample != 0).sum(axis=0)) / sample.shape[0]
        is_word = filled < RARE
        is_word[list({*encoder.standardise} - {*encoder.counts})] = False
        if is_word.sum() <= RANK:
            return cls(Numbers.fit(sample, np.arange(width), 1.0, rng), None)
        # A table's common categories also stay whole, where trees can split on them.
        columns = np.flatnonzero(~is_word | ((filled > 0.02) & (not encoder.is_matrix)))
        variance = len(columns) / (len(columns) + 32)
        numbers = Numbers.fit(sample, columns, variance, rng) if len(columns) else None
        return cls(numbers, Topics.fit(sample, is_word, rank, emphasis, rng))

    @property
    def width(self) -> int:
        return sum(part.width for part in (self.numbers, self.topics) if part)

    def __call__(self, block: Any) -> Array:
        parts = [part(block) for part in (self.numbers, self.topics) if part]
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def _sample(X: Any, rows: NDArray[np.intp]) -> Any:
    """The `rows`, or the first of them if they are dense and too many. Zeros take no room."""
    if sp.issparse(X):
        sample = X[np.sort(rows)]
        sample.eliminate_zeros()
        return sample
    most = SAMPLE_CELLS // X.shape[1] + 100
    first = take(X, np.sort(rows[:most]), _float(X))
    if len(rows) <= most or np.count_nonzero(first) * len(rows) > SAMPLE_CELLS * most:
        return first
    blocks = np.array_split(np.sort(rows), -(-len(rows) // most))
    return sp.vstack([sp.csr_array(take(X, block, _float(X))) for block in blocks], format="csr")


def random_signs(seed: int, n_rows: int, width: int) -> Array:
    """A signature of 1 and -1 for each row. NumPy keeps raw bits the same in every release."""
    words = np.random.PCG64(seed).random_raw(n_rows * width // 64 + 1).astype("<u8")
    bits = np.unpackbits(words.view(np.uint8), count=n_rows * width).view(np.int8)
    return (2 * bits - 1).astype(np.float32).reshape(n_rows, width)


def unit_rows(X: Array) -> Array:
    return X / np.maximum(np.sqrt(np.einsum("ij,ij->i", X, X)), 1e-12)[:, None]


def _dense(block: Any, columns: NDArray[np.intp]) -> NDArray[Any]:
    block = block if len(columns) == block.shape[1] else block[:, columns]
    block = block.toarray() if sp.issparse(block) else block
    return block.astype(_float(block), copy=False)


def _float(X: Any) -> np.dtype:
    return np.result_type(X.dtype, np.float32)


def _tame(values: NDArray[Any], centre: NDArray[Any], scale: NDArray[Any]) -> Array:
    values = np.clip((values - centre) / (TAIL * scale), -1e30, 1e30).astype(np.float32, copy=False)
    return TAIL * np.arcsinh(values, out=values)


def _tf_idf(counts: sp.csr_array, idf: Array) -> sp.csr_array:
    data = counts.data.astype(_float(counts))
    data = np.copysign(np.log1p(np.abs(data)), data).astype(np.float32) * idf[counts.indices]
    words = sp.csr_array((data**2, counts.indices, counts.indptr), counts.shape)
    words.data = data / np.repeat(np.sqrt(words.sum(axis=1)) + 1e-12, np.diff(counts.indptr))
    return words


def principal_axes(X: Any, rank: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Up to `rank` leading axes of the centred rows, and their variances, by subspace iteration."""
    mean = X.mean(axis=0)

    def covariance_times(axes: Array) -> Array:
        return X.T @ (X @ axes - mean @ axes) / np.float32(X.shape[0])

    axes = rng.standard_normal((X.shape[1], min(rank, X.shape[1])), np.float32)
    for _ in range(2):
        image = covariance_times(axes).astype(np.float64)
        lengths, turn = np.linalg.eigh(image.T @ image)  # far quicker than a QR of a tall matrix
        kept = lengths >= 1e-10 * lengths[-1]
        axes = (image @ (turn[:, kept] / np.sqrt(lengths[kept] + 1e-300))).astype(np.float32)
    variances, turn = np.linalg.eigh(axes.T @ covariance_times(axes))
    return axes @ turn[:, ::-1], np.maximum(variances[::-1], 0)
