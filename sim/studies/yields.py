"""Yield: the share of dies that reach a score."""

from dataclasses import dataclass
from math import ceil
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import betaincinv

DEFAULT_LOSS = 0.01
"""Unless a threshold is given, a die passes if it is within this of the float model's score."""

_ROUNDING = 1e-12  # 0.96 − 0.01 is above 0.95 in floating point


@dataclass(frozen=True)
class Yield:
    """`passed` of `dies` reach `threshold`. The true yield is within [low, high] (Clopper and Pearson)."""

    threshold: float
    passed: int
    dies: int
    confidence: float
    low: float
    high: float

    @classmethod
    def of(cls, scores: np.ndarray, threshold: float, confidence: float = 0.95) -> Self:
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, not {confidence}")
        passed = int(np.sum(reaches(scores, checked_threshold(threshold))))
        failed, tail = len(scores) - passed, (1 - confidence) / 2
        low = float(betaincinv(passed, failed + 1, tail)) if passed else 0.0
        high = float(betaincinv(passed + 1, failed, 1 - tail)) if failed else 1.0
        return cls(threshold, passed, len(scores), confidence, low, high)

    @property
    def share(self) -> float:
        return self.passed / self.dies

    def __str__(self) -> str:
        return (
            f"{self.share:.0%} ({self.passed} of {self.dies} dies; "
            f"{self.low:.0%} to {self.high:.0%} at {self.confidence:.0%} confidence)"
        )


def reaches(scores: np.ndarray | float, threshold: float) -> np.ndarray:
    return np.asarray(scores) >= threshold - _ROUNDING


def score_at_yield(scores: np.ndarray, share: float) -> float:
    """The highest score that at least `share` of the dies reach."""
    return float(np.sort(scores)[-ceil(share * len(scores) - _ROUNDING)])


def checked_threshold(threshold: float) -> float:
    if not (isinstance(threshold, Real) and float(threshold) <= 1):
        raise ValueError(f"a threshold is a score of at most 1, such as 0.95 for 95 %, not {threshold!r}")
    return threshold
