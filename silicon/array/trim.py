"""Per-die calibration of row gain and offset. It sees only what a tester would: patterns in, codes out."""

import dataclasses
from collections.abc import Callable

import numpy as np

from .circuit import AdcRanges, Circuit
from .keys import InputKeys
from .schedule import Schedule
from .tuned import Tuned

TRIM_STREAM = 1


def measure_lines(circuit: Circuit) -> tuple[np.ndarray, np.ndarray]:
    """Each line's gain and offset, of shape (rows, tiles, weight_bits).

    Ones are written to all cells of the arrays that the matrix will take, so that a pattern with k active
    inputs should put a charge of k on every line. Each ADC keeps the range that it will work in.
    """
    chip, planes = circuit.chip, circuit.weight_bits
    ones = np.full((len(circuit.weights), circuit.tiles * chip.array.columns), 2**planes - 1, np.uint16)
    lo, hi = circuit.ranges.lo.min(axis=1, keepdims=True), circuit.ranges.hi.max(axis=1, keepdims=True)
    schedule = Schedule.of(InputKeys(), chip.adc, 1)
    tester = Tuned(dataclasses.replace(circuit, weights=ones, schedule=schedule, ranges=AdcRanges(lo, hi)))

    def read(patterns: np.ndarray, first: int) -> np.ndarray:
        return tester.codes(np.tile(patterns, circuit.tiles), first, TRIM_STREAM)[..., 0]

    patterns = _patterns(
        chip.trim.patterns, chip.array.columns, *np.clip([lo.min(), hi.max()], 0, chip.array.columns)
    )
    return fit_lines(read, patterns, lo[:, 0], hi[:, 0], 2**chip.adc.bits - 1, circuit.lines * circuit.tiles)


def _patterns(count: int, columns: int, lo: float, hi: float) -> np.ndarray:
    """Runs of active inputs, whose lengths sweep the range and whose places sweep the row."""
    lengths = np.rint(np.linspace(lo, hi, count))
    starts = (np.arange(count) * (np.sqrt(5) - 1) / 2 % 1 * columns).astype(int)
    return ((np.arange(columns) - starts[:, None]) % columns < lengths[:, None]).view(np.uint8)


def fit_lines(
    read: Callable[[np.ndarray, int], np.ndarray],
    patterns: np.ndarray,
    lo: np.ndarray,
    hi: np.ndarray,
    top: int,
    lines: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Least squares of each line's readings on the charges that it should hold, leaving out the end codes."""
    sums, size = np.zeros(1), max(2**21 // lines, 1)
    for first in range(0, len(patterns), size):
        codes = read(patterns[first : first + size], first)
        k = patterns[first : first + size].sum(axis=1, dtype=float)
        usable = (codes > 0) & (codes < top)
        reading = (lo + codes * (hi - lo) / top) * usable
        powers = k ** np.arange(3)[:, None]
        sums = sums + np.concatenate([np.tensordot(powers, usable, 1), np.tensordot(powers[:2], reading, 1)])
    n, k, kk, y, ky = sums
    spread = n * kk - k * k
    # A line that shows too little of its range, or no sensible gain, cannot be trimmed and is left alone.
    gain = (n * ky - k * y) / np.maximum(spread, 1)
    sound = (spread > (n * (hi - lo) / top) ** 2) & (gain > 0.1)
    return np.where(sound, gain, 1.0), np.where(sound, (y - gain * k) / np.maximum(n, 1), 0.0)
