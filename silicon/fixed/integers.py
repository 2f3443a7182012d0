"""Rounding and value ranges, defined once for every back end."""

from typing import NamedTuple, TypeVar

import numpy as np

Integers = TypeVar("Integers", int, np.ndarray)

MAX_BITS = 62
"""No value in a FixedMachine is wider, so int64 arithmetic is exact, with room to round."""


class Span(NamedTuple):
    """The values that a signal can take, both ends included. Every width is derived from one."""

    low: int
    high: int

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def bits(self) -> int:
        """The width that holds the span, in two's complement if it is signed. At least 1."""
        if self.signed:
            return max((~self.low).bit_length(), max(self.high, 0).bit_length()) + 1
        return max(self.high.bit_length(), 1)

    def checked(self, what: str) -> "Span":
        if self.bits > MAX_BITS:
            raise ValueError(
                f"{what} would need {self.bits} bits, and the limit is {MAX_BITS}: use fewer bits"
            )
        return self


class Scale(NamedTuple):
    """What a signal's integers stand for: offset + step · code."""

    step: float
    offset: float = 0.0

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        return self.offset + self.step * codes


def round_half_up(values: np.ndarray) -> np.ndarray:
    """The nearest integers, with ties towards +∞."""
    return np.floor(np.asarray(values) + 0.5).astype(np.int64)


def round_shift(values: Integers, shift: int) -> Integers:
    """values / 2^shift, rounded half up."""
    return (values + ((1 << shift) >> 1)) >> shift


def exact_matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b in int64, through BLAS wherever every partial sum is an integer that a float holds."""
    largest = float(np.abs(a).max(initial=0)) * np.abs(b).sum(axis=0, dtype=float).max(initial=0)
    dtype = np.float32 if largest < 2**24 else np.float64 if largest < 2**53 else np.int64
    return (a.astype(dtype) @ b.astype(dtype)).astype(np.int64)
