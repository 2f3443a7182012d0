"""The separable term of the dual, which is all that tells one machine from another.

The variables are the signed coefficients β = y α of f(x) = Σ β_i k(x, x_i) + b. `C` holds one value for
each sample: the penalty times the sample's weight.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy


class Potential(NamedTuple):
    """φ_i(β) = linear_i β + ½ quadratic_i β² + kink |β|, for lower_i ≤ β ≤ upper_i.

    With `entropic`, add C (p ln p + (1 − p) ln(1 − p)), where C = upper − lower and p = (upper − β) / C.
    """

    lower: np.ndarray
    upper: np.ndarray
    linear: np.ndarray
    quadratic: np.ndarray
    kink: float = 0.0
    entropic: bool = False

    def at(self, rows: np.ndarray) -> "Potential":
        """The potential of some of the samples."""
        lower, upper, linear, quadratic, kink, entropic = self
        return Potential(lower[rows], upper[rows], linear[rows], quadratic[rows], kink, entropic)

    def total(self, beta: np.ndarray) -> float:
        """Σ φ_i(β_i)."""
        total = beta @ (self.linear + self.quadratic * beta / 2) + self.kink * np.abs(beta).sum()
        if self.entropic:
            below, above, C = beta - self.lower, self.upper - beta, self.upper - self.lower
            total += (xlogy(below, below) + xlogy(above, above) - xlogy(C, C)).sum()
        return float(total)


def hinge(positive: np.ndarray, C: np.ndarray) -> Potential:
    """The support vector classifier: −α for 0 ≤ α ≤ C. C may be infinite."""
    lower, upper = np.where(positive, 0.0, -C), np.where(positive, C, 0.0)
    return Potential(lower, upper, np.where(positive, -1.0, 1.0), np.zeros(len(C)))


def tube(y: np.ndarray, C: np.ndarray, epsilon: float) -> Potential:
    """Support vector regression: −y β + ε |β| for |β| ≤ C."""
    return Potential(-C, +C, -y.astype(float), np.zeros(len(C)), kink=float(epsilon))


def entropy(target: np.ndarray, C: np.ndarray) -> Potential:
    """Logistic regression: C (p ln p + (1 − p) ln(1 − p)), with the probability p = target − β / C."""
    return Potential(C * (target - 1), C * target, np.zeros(len(C)), np.zeros(len(C)), entropic=True)


def gini(target: np.ndarray, C: np.ndarray, depth: float) -> Potential:
    """The two-class GiniSVM: −½ depth C p (1 − p), less its value at β = 0, with p = target − β / C."""
    quadratic = np.divide(depth, C, out=np.zeros(len(C)), where=C > 0)
    return Potential(C * (target - 1), C * target, depth * (0.5 - target), quadratic)
