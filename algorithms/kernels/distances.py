"""Squared distances at the speed of a matrix product, and with the accuracy of direct differences."""

import numpy as np

from ..jit import njit

# ‖x‖² + ‖y‖² − 2 x·y carries an error near 1e-16 of the norms. Below this share of them, it is recomputed.
_CANCELLED = 1e-4


def squared_distances(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """‖x − y‖² for all pairs, to about 1e-11 of its own size, and exactly 0 for equal rows."""
    X, Y = np.ascontiguousarray(X, float), np.ascontiguousarray(Y, float)
    A, B = X, Y
    if _far_from_origin(Y):  # most pairs would cancel
        centre = Y.mean(axis=0)
        A, B = X - centre, Y - centre
    result = A @ B.T
    _complete(result, _norms(A), _norms(B), X, Y)
    return result


@njit(cache=True, nogil=True)
def _far_from_origin(Y: np.ndarray) -> bool:
    """Whether a few rows lie ten times as far from the origin as from the first."""
    length = spread = 0.0
    for j in range(1, len(Y), 1 + len(Y) // 8):
        for d in range(Y.shape[1]):
            length += Y[j, d] ** 2
            spread += (Y[j, d] - Y[0, d]) ** 2
    return length > 100 * spread


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _norms(X: np.ndarray) -> np.ndarray:
    norms = np.empty(len(X))
    for i in range(len(X)):
        total = 0.0
        for d in range(X.shape[1]):
            total += X[i, d] * X[i, d]
        norms[i] = total
    return norms


@njit(cache=True, nogil=True)
def _complete(
    products: np.ndarray, x_norms: np.ndarray, y_norms: np.ndarray, X: np.ndarray, Y: np.ndarray
) -> None:
    for i in range(len(X)):
        row, cancelled = products[i], 0
        for j in range(len(Y)):
            norms = x_norms[i] + y_norms[j]
            row[j] = norms - 2 * row[j]
            cancelled += not row[j] > _CANCELLED * norms
        for j in range(len(Y) if cancelled else 0):
            if not row[j] > _CANCELLED * (x_norms[i] + y_norms[j]):
                total = 0.0
                for d in range(X.shape[1]):
                    total += (X[i, d] - Y[j, d]) ** 2
                row[j] = total
