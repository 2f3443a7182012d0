"""Rows of a training set's Gram matrix, computed when first needed and kept within a memory limit."""

import numpy as np

from ..batching import blocks
from ..jit import njit
from ..kernels.base import Kernel

_FEWEST_ROWS = 16


class GramRows:
    """A symmetric Gram matrix that is held whole. Solvers read row i as `store[slots([i])[0]]`."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.store = np.ascontiguousarray(matrix, float)

    def __len__(self) -> int:
        return self.store.shape[1]

    @property
    def capacity(self) -> int:
        """How many rows can be asked for at once."""
        return len(self.store)

    def slots(self, rows: np.ndarray) -> np.ndarray:
        """Where the distinct `rows` stand in `store`, until the next call."""
        return rows

    def block(self, rows: np.ndarray) -> np.ndarray:
        """K[rows, rows]."""
        return self.store[np.ix_(self.slots(rows), rows)]

    def add_product(self, total: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
        """total += weights @ K[rows], for shapes (m, n) and (m, rows). Rows of no weight are not read."""
        used = np.flatnonzero(weights.any(axis=0))
        for start in range(0, len(used), self.capacity):
            part = used[start : start + self.capacity]
            _add_rows(total, self.store, self.slots(rows[part]), np.ascontiguousarray(weights[:, part]))


class KernelCache(GramRows):
    """The rows of k(X, X) that were used last. Missing rows are computed together, as one matrix product."""

    def __init__(self, kernel: Kernel, X: np.ndarray, megabytes: float = 200) -> None:
        n = len(X)
        capacity = int(min(n, max(_FEWEST_ROWS, megabytes * 2**20 / (8 * n))))
        super().__init__(np.empty((capacity, n)))
        self._kernel, self._X = kernel, X
        self._slot_of = np.full(n + 1, -1)
        self._row_in = np.full(capacity, n)
        self._last_used = np.zeros(capacity, np.int64)
        self._clock = 0

    def slots(self, rows: np.ndarray) -> np.ndarray:
        self._clock += 1
        slots = self._slot_of[rows]
        self._last_used[slots[slots >= 0]] = self._clock
        missing = rows[slots < 0]
        if not len(missing):
            return slots
        stalest = np.argsort(self._last_used, kind="stable")[: len(missing)]
        self._slot_of[self._row_in[stalest]] = -1
        for part in blocks(len(missing), len(self) // 4):
            self.store[stalest[part]] = self._kernel.gram(self._X[missing[part]], self._X)
        self._slot_of[missing], self._row_in[stalest] = stalest, missing
        self._last_used[stalest] = self._clock
        return self._slot_of[rows]


@njit(cache=True, nogil=True, fastmath={"contract"})
def _add_rows(total: np.ndarray, store: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> None:
    for r in range(len(slots)):
        row = store[slots[r]]
        for m in range(len(total)):
            weight, sums = weights[m, r], total[m]
            if weight != 0:
                for k in range(len(row)):
                    sums[k] += weight * row[k]
