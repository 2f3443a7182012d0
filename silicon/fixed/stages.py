"""The integer stages between the reductions and the kernel value.

A machine's signals are numbered: first its reductions, then its stages. A stage reads earlier signals by
number, and the last signal is the kernel value. `__call__` is each stage's definition.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...algorithms.files import Saved
from .integers import Span, round_shift


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Saved):
    """A scalar map, linear within segments that widen with their distance from `origin`.

    The segments are laid out like floating-point numbers. The first 2^(mantissa_bits + 1) are 2^min_shift
    wide, and from there every octave has 2^mantissa_bits. So a map can be steep at the origin and still
    span a wide range. Segments below the origin mirror those above it, and start at address `mirror`.

    The input saturates to [low, high]. Segment a starts at `bases[a]` and rises by `slopes[a]`.
    """

    low: int
    high: int
    origin: int
    mantissa_bits: int
    min_shift: int
    fraction_bits: int
    mirror: int
    bases: np.ndarray
    slopes: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        address, fraction = self.locate(values)
        return self.bases[address] + round_shift(self.slopes[address] * fraction, self.fraction_bits)

    def locate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's segment, and how far along that it lies, rounded down to `fraction_bits`."""
        offset = np.clip(values, self.low, self.high) - self.origin
        distance = np.abs(offset)
        shift = np.maximum(bit_length(distance) - 1 - self.mantissa_bits, self.min_shift)
        segment = ((shift - self.min_shift) << self.mantissa_bits) + (distance >> shift)
        rest, excess = distance & ((1 << shift) - 1), shift - self.fraction_bits
        fraction = (rest >> np.maximum(excess, 0)) << np.maximum(-excess, 0)
        return segment + self.mirror * (offset < 0), fraction

    @property
    def span(self) -> Span:
        """The range of the output. The outermost segments end at `low` and `high`, short of their width."""
        limits = np.array([self.low, self.high])
        outermost = self.locate(limits)[0][[self.low < self.origin, self.high >= self.origin]]
        ends = np.concatenate([self.bases, np.delete(self.bases + self.slopes, outermost), self(limits)])
        return Span(int(ends.min()), int(ends.max()))


@dataclass(frozen=True, eq=False)
class LookUp(Saved):
    """table(signal `source`).

    The table follows its map for inputs within `faithful`, which reaches past the table's own ends where the
    map is flat. None stands for every input.
    """

    source: int
    table: Table
    faithful: tuple[int, int] | None = None

    def __call__(self, signals: Sequence[np.ndarray]) -> np.ndarray:
        return self.table(signals[self.source])

    def span(self, spans: Sequence[Span]) -> Span:
        return self.table.span


@dataclass(frozen=True)
class WeightedSum(Saved):
    """(constant + Σ weight · signal) / 2^shift, rounded half up."""

    sources: tuple[int, ...]
    weights: tuple[int, ...]
    constant: int
    shift: int

    def __call__(self, signals: Sequence[np.ndarray]) -> np.ndarray:
        terms = [weight * signals[source] for source, weight in zip(self.sources, self.weights, strict=True)]
        return round_shift(np.sum(terms, axis=0) + self.constant, self.shift)

    def span(self, spans: Sequence[Span]) -> Span:
        ends = [
            [w * end for end in spans[source]] for source, w in zip(self.sources, self.weights, strict=True)
        ]
        total = Span(self.constant + sum(map(min, ends)), self.constant + sum(map(max, ends)))
        return Span(*(round_shift(end, self.shift) for end in total.checked("a sum of kernels")))


@dataclass(frozen=True)
class Multiplication(Saved):
    """signal `left` · signal `right` / 2^shift, rounded half up."""

    left: int
    right: int
    shift: int

    def __call__(self, signals: Sequence[np.ndarray]) -> np.ndarray:
        return round_shift(signals[self.left] * signals[self.right], self.shift)

    def span(self, spans: Sequence[Span]) -> Span:
        corners = [a * b for a in spans[self.left] for b in spans[self.right]]
        total = Span(min(corners), max(corners))
        return Span(*(round_shift(end, self.shift) for end in total.checked("a product of kernels")))


Stage = LookUp | WeightedSum | Multiplication


def bit_length(values: np.ndarray) -> np.ndarray:
    """int.bit_length for non-negative int64 values."""
    return np.searchsorted(1 << np.arange(63), values, side="right")
