"""Platt's sigmoids with pairwise coupling: the probabilities of a LIBSVM model, in float."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .files import Saved
from .readouts import pairs

_FLOOR = 1e-7


@dataclass(frozen=True, eq=False)
class Platt(Saved):
    """For each pair i < j of classes, P(i | i or j) = 1 / (1 + exp(slope · score + intercept))."""

    slope: np.ndarray
    intercept: np.ndarray

    def probabilities(self, scores: np.ndarray, n_classes: int) -> np.ndarray:
        """The probability of each class: shape (n, classes)."""
        wins = np.clip(expit(-(scores * self.slope + self.intercept)), _FLOOR, 1 - _FLOOR)
        if n_classes == 2:
            return np.hstack([wins, 1 - wins])
        first, second = pairs(n_classes).T
        r = np.zeros((len(scores), n_classes, n_classes))
        r[:, first, second], r[:, second, first] = wins, 1 - wins
        return _couple(r)


def _couple(r: np.ndarray) -> np.ndarray:
    """The p that minimises Σ (r_ji p_i − r_ij p_j)² with Σ p = 1, for each matrix r (Wu, Lin and Weng).

    This is coordinate descent with LIBSVM's loose stopping rule, so that the digits are LIBSVM's too.
    """
    n, k, _ = r.shape
    Q = np.eye(k) * (r**2).sum(axis=1)[:, None] - r * r.transpose(0, 2, 1)
    p = np.full((n, k), 1 / k)
    for _ in range(max(100, k)):
        Qp = np.einsum("nij,nj->ni", Q, p)
        moving = np.abs(Qp - (p * Qp).sum(axis=1, keepdims=True)).max(axis=1) >= 0.005 / k
        if not moving.any():
            break
        for t in range(k):
            step = moving * ((p * Qp).sum(axis=1) - Qp[:, t]) / Q[:, t, t]
            p[:, t] += step
            p, Qp = p / (1 + step[:, None]), (Qp + step[:, None] * Q[:, t]) / (1 + step[:, None])
    return p
