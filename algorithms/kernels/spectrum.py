"""The definiteness check."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Kernel


@dataclass(frozen=True)
class Definiteness:
    """A Gram matrix's `smallest` and `largest` eigenvalue. They can refute definiteness, but never prove it.

    `smallest_centred` is the least of cᵀKc over unit vectors c that sum to zero. `noise` is how far
    below zero rounding alone could put an eigenvalue.
    """

    smallest: float
    smallest_centred: float
    largest: float
    noise: float

    @property
    def positive(self) -> bool:
        """Positive semi-definite, so fit for every machine."""
        return self.smallest >= -self.noise

    @property
    def conditionally_positive(self) -> bool:
        """At least conditionally so, and fit for machines that have a bias or centre their data."""
        return self.positive or self.smallest_centred >= -self.noise

    def __str__(self) -> str:
        if self.positive:
            verdict = "positive semi-definite"
        else:
            verdict = "conditionally positive definite" if self.conditionally_positive else "indefinite"
        return f"{verdict}: eigenvalues from {self.smallest:.3g} to {self.largest:.3g}"


def definiteness(kernel: Kernel, X: Any, y: Any = None, *, tolerance: float = 1e-11) -> Definiteness:
    """How definite `kernel` is on the samples X, within `tolerance` of the largest eigenvalue.

    The labels y are for a kernel that is learnt from them. Time is cubic in the number of samples.
    """
    X = kernel.samples(X)
    if len(X) < 2:
        raise ValueError("a definiteness check needs at least 2 samples")
    K = kernel.fitted(X, y).gram(X, X)
    eigenvalues = np.linalg.eigvalsh(K)
    # This reflection takes the vector of ones to the first axis, so the other axes span its complement.
    v = np.ones(len(K))
    v[0] += np.sqrt(len(K))
    v *= np.sqrt(2 / (v @ v))
    K -= np.outer(v, v @ K)
    K -= np.outer(K @ v, v)
    centred = np.linalg.eigvalsh(K[1:, 1:])
    noise = tolerance * np.abs(eigenvalues).max()
    return Definiteness(float(eigenvalues[0]), float(centred[0]), float(eigenvalues[-1]), float(noise))
