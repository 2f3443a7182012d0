"""Gram matrices that were computed elsewhere."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..inputs import feature_matrix
from .algebra import Composable

_ASYMMETRY = 1e-5  # of the largest entry: enough for a matrix made in single precision


@dataclass
class Precomputed(Composable):
    """Fit on the training samples' Gram matrix, and predict from rows of k(x, each training sample).

    A sample is a record of its `row` of kernel values and its own `column`. So any subset of the training
    samples, such as the support vectors, knows which columns to pick. A new sample's column is −1.
    """

    def samples(self, X: Any) -> np.ndarray:
        if isinstance(X, np.ndarray) and X.dtype.names == ("column", "row"):
            return X
        K = feature_matrix(X)
        n, width = K.shape
        symmetric = n == width and np.abs(K - K.T).max() <= _ASYMMETRY * np.abs(K).max()
        samples = np.empty(n, [("column", np.int64), ("row", float, (width,))])
        samples["column"] = np.arange(n) if symmetric else -1
        samples["row"] = K
        return samples

    def fitted(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        X = self.samples(X)
        if (X["column"] < 0).any():
            raise ValueError(
                "a precomputed kernel trains on a square, symmetric Gram matrix, "
                f"and this one of shape {X['row'].shape} is not"
            )
        return self

    def gram(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        given, trained = X["row"].shape[1], Y["row"].shape[1]
        if given != trained:
            raise ValueError(f"X has {given} columns, but needs one for each of {trained} training samples")
        if (Y["column"] < 0).any() and (X["column"] >= 0).all():
            return Y["row"][:, X["column"]].T.copy()
        return np.ascontiguousarray(X["row"][:, _columns(Y)])

    def diag(self, X: np.ndarray) -> np.ndarray:
        return X["row"][np.arange(len(X)), _columns(X)]


def _columns(samples: np.ndarray) -> np.ndarray:
    if (samples["column"] < 0).any():
        raise ValueError(
            "a precomputed kernel holds no k(x, x′) between new samples, and that is needed here"
        )
    return samples["column"]
