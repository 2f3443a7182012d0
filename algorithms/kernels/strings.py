"""The gapped-subsequence kernel on strings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..jit import njit
from .algebra import Composable
from .form import Form

_FEW_FEATURES = 2**11  # up to here, a product of explicit counts beats the dynamic programme
_LANES = 32  # strings that the dynamic programme compares at once, in vector registers


@dataclass
class Subsequence(Composable):
    """Σ_u φ_u(s) φ_u(t) over all strings u of `length` letters (Lodhi et al. 2002).

    φ_u(s) adds decay ** span for each way in which u occurs in s, with gaps allowed. Letters are code points.
    """

    length: int = 3
    decay: float = 0.5

    def samples(self, X: Any) -> np.ndarray:
        checks.whole_number("length", self.length, 1, owner=self)
        checks.number("decay", self.decay, above=0, most=1, owner=self)
        if isinstance(X, str) or getattr(X, "ndim", 1) != 1:
            raise ValueError("Subsequence takes a flat list of strings, one for each sample")
        for n, item in enumerate(X):
            if not isinstance(item, str):
                raise ValueError(
                    f"Subsequence takes strings, but sample {n} is of type {type(item).__name__}"
                )
        return np.fromiter(map(str, X), object)

    def gram(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        shared = np.intersect1d(letters(X), letters(Y))
        if len(shared) ** int(self.length) > _FEW_FEATURES:
            return self.matched(X, Y)
        counts = self.counts(X, shared)
        return counts @ (counts if Y is X else self.counts(Y, shared)).T

    def form(self, columns: tuple[int, ...]) -> Form:
        raise ValueError(
            "Subsequence reads strings: for hardware, make the model linear with maps.fold(model)"
        )

    def counts(self, X: np.ndarray, alphabet: np.ndarray) -> np.ndarray:
        """φ_u of each string, for every u over the sorted code points of `alphabet`, in dictionary order."""
        points, bounds = _joined(X)
        codes = np.where(np.isin(points, alphabet), np.searchsorted(alphabet, points), -1)
        return _counts(codes, bounds, len(alphabet), int(self.length), float(self.decay))

    def matched(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """The Gram matrix by dynamic programming, in time length · |s| · |t| a pair whatever the alphabet."""
        order = np.argsort([len(t) for t in Y])  # neighbours of like length waste few lanes
        K = np.empty((len(X), len(Y)))
        K[:, order] = _matched(*_joined(X), *_joined(Y[order]), int(self.length), float(self.decay))
        return K


def letters(X: np.ndarray) -> np.ndarray:
    """The code points that occur in the strings, sorted."""
    return np.flatnonzero(np.bincount(_joined(X)[0]))


def _joined(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All code points in a row, and the bounds between the strings."""
    points = np.frombuffer("".join(X).encode("utf-32-le"), "<i4")
    return points, np.cumsum([0, *map(len, X)])


@njit(cache=True, nogil=True)
def _counts(codes: np.ndarray, bounds: np.ndarray, n_letters: int, length: int, decay: float) -> np.ndarray:
    counts = np.zeros((len(bounds) - 1, n_letters**length))
    for n in range(len(counts)):
        # open_[m][u]: decay ** (letters read since it began), summed over the occurrences of the m-letter u
        open_ = [np.zeros(n_letters**m) for m in range(length)]
        open_[0][0] = 1
        open_.append(counts[n])
        for code in codes[bounds[n] : bounds[n + 1]]:
            for m in range(length, 0, -1):
                longer, shorter = open_[m], open_[m - 1]
                if m < length:
                    for u in range(len(longer)):
                        longer[u] *= decay
                if code >= 0:
                    for u in range(len(shorter)):
                        longer[u * n_letters + code] += decay * shorter[u]
    return counts


@njit(cache=True, nogil=True, fastmath={"contract"})
def _matched(
    x: np.ndarray, x_bounds: np.ndarray, y: np.ndarray, y_bounds: np.ndarray, length: int, decay: float
) -> np.ndarray:
    K = np.empty((len(x_bounds) - 1, len(y_bounds) - 1))
    for first in range(0, K.shape[1], _LANES):
        bounds = y_bounds[first : first + _LANES + 1]
        used, longest = len(bounds) - 1, np.diff(bounds).max()
        t = np.full((longest, used), -1, np.int64)
        for lane in range(used):
            t[: bounds[lane + 1] - bounds[lane], lane] = y[bounds[lane] : bounds[lane + 1]]
        # open_[m, j]: the m-letter matches of s so far with t[:j], each decayed up to both ends
        open_, run = np.ones((length + 1, longest + 1, used)), np.empty(used)
        for n in range(len(K)):
            open_[1:] = 0
            for letter in x[x_bounds[n] : x_bounds[n + 1]]:
                for m in range(length, 0, -1):
                    fade = decay if m < length else 1.0  # a finished match stops decaying
                    run[:] = 0
                    for j in range(longest):
                        for lane in range(used):
                            extended = decay * decay * open_[m - 1, j, lane] * (t[j, lane] == letter)
                            run[lane] = fade * run[lane] + extended
                            open_[m, j + 1, lane] = fade * open_[m, j + 1, lane] + run[lane]
            K[n, first : first + used] = open_[length, longest]
    return K
