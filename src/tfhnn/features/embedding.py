"""Any feature matrix as a few hundred well-scaled dense columns, found without labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_range_finder

from tfhnn import thresholds
from tfhnn._runtime.threads import quiet_scipy
from tfhnn._typing import Block, Dense, Doubles, Indices, Mask, Matrix
from tfhnn.features.matrices import map_rows, take, take_sparse
from tfhnn.persistence.state import stored
from tfhnn.preprocessing.encoder import FeatureEncoder

RANK = 256
SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2**24
TAIL = 3.0  # past this many typical deviations, a number grows only like its logarithm


@stored("scaler", "columns", "centre", "scale", "mean", "factor", "basis")
@dataclass(frozen=True)
class Scaler:
    """Columns centred and scaled one by one, with long tails pulled in. The order is kept."""

    columns: Indices
    centre: Doubles
    scale: Doubles
    mean: Dense
    factor: Dense
    basis: Dense | None

    @classmethod
    def fit(
        cls, sample: Block, columns: Indices, variance: float, rng: Generator, reduce: bool = True
    ) -> Self:
        values = _dense(sample, columns)
        some = np.sort(values[:: max(1, len(values) // 1000)], 0)
        low, centre, high = some[(np.array([0.1, 0.5, 0.9]) * len(some)).astype(int)]
        scale = np.where(high > low, (high - low) / 2.56, np.abs(values - centre).max(0))
        scale[scale == 0] = 1
        squashed = _squash(values, centre, scale)
        mean, spread = squashed.mean(0), squashed.std(0)
        # A rarely filled column keeps a small variance, or its few values would be outliers.
        factor = 1 / np.maximum(spread, 0.5)
        factor *= np.sqrt(variance / max(np.square(spread * factor).sum(), 1e-12))
        basis = None
        if reduce and len(columns) > thresholds.MAX_NUMERIC_COLUMNS:
            basis = principal_axes((squashed - mean) * factor, RANK, rng)[0]
        return cls(columns, centre, scale, mean, factor, basis)

    @property
    def width(self) -> int:
        return len(self.columns) if self.basis is None else self.basis.shape[1]

    def __call__(self, block: Block) -> Dense:
        values = _squash(_dense(block, self.columns), self.centre, self.scale)
        values -= self.mean
        values *= self.factor
        return values if self.basis is None else values @ self.basis


@stored("lsa", "idf", "basis", "mean")
@dataclass(frozen=True)
class LSA:
    """Latent semantic analysis: word counts as TF-IDF, on their principal axes.

    Each axis is weighted by its deviation again, to the power `emphasis`. That is like message
    passing between texts that share words, and it quietens the noisy small axes.
    """

    idf: Dense
    basis: Dense
    mean: Dense

    @classmethod
    def fit(cls, sample: Block, is_word: Mask, rank: int, emphasis: float, rng: Generator) -> Self:
        sample = sp.csr_array(sample)
        idf = (TfidfTransformer().fit(sample).idf_ * is_word).astype(np.float32)
        words = tf_idf(sample, idf)
        axes, variances = principal_axes(words, rank, rng)
        weights = (variances / max(float(variances.max()), 1e-30)) ** emphasis
        basis = axes * np.sqrt(weights / max(float(weights @ variances), 1e-30))
        return cls(idf, basis, words.mean(axis=0) @ basis)

    @property
    def width(self) -> int:
        return self.basis.shape[1]

    def __call__(self, block: Block) -> Dense:
        return tf_idf(block, self.idf) @ self.basis - self.mean


@stored("embedding", "scaler", "lsa")
@dataclass(frozen=True)
class Embedding:
    """The scaled numbers, then the words' LSA. Either may be absent."""

    scaler: Scaler | None
    lsa: LSA | None

    @classmethod
    def fit(
        cls,
        X: Matrix,
        encoder: FeatureEncoder,
        rng: Generator,
        rank: int = RANK,
        emphasis: float = 1.0,
        only_mixed: Sequence[int] = (),
    ) -> Self:
        """The columns `only_mixed` are words, however common."""
        sample = _sample(X, rng.permutation(X.shape[0])[:SAMPLE_ROWS])
        filled = np.asarray((sample != 0).sum(axis=0)) / sample.shape[0]
        is_word = filled < thresholds.WORD_DENSITY
        is_word[list({*encoder.standardise} - {*encoder.counts})] = False
        is_word[list(only_mixed)] = True
        if is_word.sum() < thresholds.MIN_WORDS:
            return cls(Scaler.fit(sample, np.arange(X.shape[1]), 1.0, rng), None)
        common = (filled > thresholds.COMMON_CATEGORY) & (not encoder.is_matrix)
        common[list(only_mixed)] = False
        columns = np.flatnonzero(~is_word | common)
        variance = len(columns) / (len(columns) + 32)
        scaler = Scaler.fit(sample, columns, variance, rng) if len(columns) else None
        return cls(scaler, LSA.fit(sample, is_word & (filled > 0), rank, emphasis, rng))

    @property
    def width(self) -> int:
        return sum(part.width for part in (self.scaler, self.lsa) if part)

    def __call__(self, block: Block) -> Dense:
        parts = [part(block) for part in (self.scaler, self.lsa) if part]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def names(self, inputs: Sequence[str]) -> list[str]:
        """Of the leading outputs, which are `inputs` that were only scaled."""
        whole = inputs and self.scaler and self.scaler.basis is None
        return [inputs[i] for i in self.scaler.columns] if whole and self.scaler else []

    def transform(self, X: Matrix) -> Dense:
        return map_rows(self, X, self.width)


def random_signs(seed: int, n_rows: int, width: int) -> Dense:
    """A random projection, of 1 and -1. NumPy keeps raw bits the same in every release."""
    words = np.random.PCG64(seed).random_raw(n_rows * width // 64 + 1).astype("<u8")
    bits = np.unpackbits(words.view(np.uint8), count=n_rows * width).view(np.int8)
    return (2 * bits - 1).astype(np.float32).reshape(n_rows, width)


def unit_rows(X: Dense) -> Dense:
    return X / np.maximum(np.sqrt(np.einsum("ij,ij->i", X, X)), 1e-12)[:, None]


def tf_idf(counts: Block, idf: Dense) -> sp.csr_array:
    """Rows of unit length. Counts may be fractions or negative, which scikit-learn's may not."""
    words = sp.csr_array(counts.astype(_float(counts), copy=False), copy=True)
    words.data = np.copysign(np.log1p(np.abs(words.data)), words.data) * idf[words.indices]
    return normalize(words.astype(np.float32, copy=False), copy=False)


def principal_axes(X: Block, rank: int, rng: Generator) -> tuple[Dense, Dense]:
    """Up to `rank` leading axes and their variances. `randomized_svd` would take twice as long."""
    size, seed = min(rank, *X.shape), int(rng.integers(2**31))
    with quiet_scipy():
        span = randomized_range_finder(X.T, size=size, n_iter=2, random_state=seed)
    with np.errstate(invalid="ignore"):  # constant rows explain a share of 0 / 0
        pca = PCA(svd_solver="covariance_eigh").fit(X @ span)
    return span @ pca.components_.T, pca.explained_variance_


def _sample(X: Matrix, rows: Indices) -> Block:
    """The `rows`, or the first of them if they are dense and too many. Zeros take no room."""
    most = SAMPLE_CELLS // X.shape[1] + 100
    if not sp.issparse(X):
        first = take(X, np.sort(rows[:most]), _float(X))
        if len(rows) <= most or np.count_nonzero(first) * len(rows) > SAMPLE_CELLS * most:
            return first
    return take_sparse(X, np.sort(rows), _float(X))


def _dense(block: Block, columns: Indices) -> np.ndarray:
    block = block if len(columns) == block.shape[1] else block[:, columns]
    return take(block, slice(None), _float(block))


def _float(X: Matrix) -> np.dtype:
    return np.result_type(X.dtype, np.float32)


def _squash(values: np.ndarray, centre: Doubles, scale: Doubles) -> Dense:
    values = np.clip((values - centre) / (TAIL * scale), -1e30, 1e30).astype(np.float32, copy=False)
    return TAIL * np.arcsinh(values, out=values)
