"""The eigenvectors of a Gram matrix that is centred in feature space."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh


@dataclass(frozen=True, eq=False)
class Spectrum:
    """H K H = vectors · diag(values) · vectorsᵀ, for its positive eigenvalues, largest first.

    `mean` is the mean row of K, and `total` the sum of all eigenvalues, computed or not.
    """

    values: np.ndarray
    vectors: np.ndarray
    mean: np.ndarray
    total: float

    @classmethod
    def of(cls, gram: np.ndarray, count: int | None = None) -> Self:
        """The first `count` eigenpairs, or as many as rise above rounding error. Overwrites `gram`."""
        n, mean = len(gram), gram.mean(axis=0)
        rounding = 8 * n * np.finfo(float).eps * max(gram.max(), -gram.min())
        gram -= mean
        gram -= (mean - mean.mean())[:, None]
        total = float(gram.trace())
        if count is None or count >= n:
            values, vectors = eigh(gram, driver="evd")
        elif n > 1000 and 20 * count < n and total > rounding:
            values, vectors = eigsh(gram, count, which="LA", v0=np.random.default_rng(0).normal(size=n))
        else:
            values, vectors = eigh(gram, subset_by_index=(n - count, n - 1))
        if min(values[0], total - values.sum()) < -max(1e-5 * values[-1], n * rounding):
            message = "the kernel is indefinite on these samples: only its positive eigenvalues are used"
            warnings.warn(message, stacklevel=3)
        kept = np.flatnonzero(values > rounding)[::-1]
        vectors = vectors[:, kept] - vectors[:, kept].mean(axis=0)
        return cls(values[kept], vectors * signs(vectors), mean, total)


def signs(vectors: np.ndarray) -> np.ndarray:
    """The ±1 that makes each column's largest entry positive. Symmetric data ties: then the first counts."""
    size = np.abs(vectors)
    largest = (size >= (1 - 1e-6) * size.max(axis=0)).argmax(axis=0)
    return np.where(vectors[largest, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)
