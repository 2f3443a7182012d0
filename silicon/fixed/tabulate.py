"""Fitting a Table to a scalar map: the fewest segments that follow it to half a unit."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from .integers import Span, round_half_up
from .stages import Table

IntegerMap = Callable[[np.ndarray], np.ndarray]
"""From int64 inputs to floats, in units of the table's output."""

MAX_SEGMENTS = 8192
_TOLERANCE = 0.5
_FLAT = 0.25
_MAX_FRACTION_BITS = 28


class _Segments(NamedTuple):
    """Segments in address order: where each starts, where it or the domain ends, and its full width."""

    starts: np.ndarray
    stops: np.ndarray
    widths: np.ndarray
    mirror: int


def tabulate(f: IntegerMap, domain: Span) -> Table:
    """A table of f over `domain`. Where MAX_SEGMENTS cannot follow f closely, it is the closest that fits."""
    points, values = _explore(f, domain)
    domain = _without_flat_ends(points, values)
    origins = dict.fromkeys([*domain, int(np.clip(_sharpest_bend(points, values), *domain))])
    fits = [_fit(f, domain, origin) for origin in origins]
    return min(fits, key=lambda fit: (fit[0], len(fit[1].bases)))[1]


def probes(domain: Span) -> np.ndarray:
    """Rising integers that cover `domain` evenly, and ever more densely towards its ends."""
    width = domain.high - domain.low
    near = np.geomspace(1, width + 1, 512).astype(np.int64) - 1
    even = np.linspace(0, width, 4097).astype(np.int64)
    points = [domain.low + even, domain.low + near, domain.high - near, domain]
    return np.unique(np.clip(np.concatenate(points), *domain))


def _explore(f: IntegerMap, domain: Span) -> tuple[np.ndarray, np.ndarray]:
    """Points and values of f. Large jumps are bisected, so that a narrow step in a wide domain shows."""
    points = probes(domain)
    while True:
        values = f(points)
        jumps = (np.abs(np.diff(values)) > np.ptp(values) / 1024) & (np.diff(points) > 1)
        if not jumps.any():
            return points, values
        points = np.union1d(points, (points[:-1][jumps] + points[1:][jumps]) // 2)


def _without_flat_ends(points: np.ndarray, values: np.ndarray) -> Span:
    left = np.flatnonzero(np.abs(values - values[0]) > _FLAT)
    right = np.flatnonzero(np.abs(values - values[-1]) > _FLAT)
    if not (len(left) and len(right)):
        return Span(int(points[0]), int(points[-1]))
    low, high = sorted([int(points[left[0] - 1]), int(points[right[-1] + 1])])
    return Span(low, high)


def _sharpest_bend(points: np.ndarray, values: np.ndarray) -> int:
    if len(points) < 3:
        return int(points[0])
    bends = np.diff(np.diff(values) / np.diff(points)) / (points[2:] - points[:-2])
    return int(points[1 + np.abs(bends).argmax()])


def _fit(f: IntegerMap, domain: Span, origin: int) -> tuple[float, Table]:
    """Refine the octaves until f is followed, then merge the innermost ones for as long as it still is."""
    reach = max(domain.high - origin, origin - domain.low).bit_length()

    @cache
    def error(mantissa_bits: int, min_shift: int) -> float:
        segments = _segments(domain, origin, mantissa_bits, min_shift)
        return max(_error(f, segments), _TOLERANCE) if len(segments.starts) <= MAX_SEGMENTS else np.inf

    def shifts(mantissa_bits: int) -> range:
        return range(max(reach - mantissa_bits, 1))

    def finest(mantissa_bits: int) -> float:
        errors = (error(mantissa_bits, shift) for shift in shifts(mantissa_bits))
        return next((e for e in errors if e < np.inf), np.inf)

    resolutions = range(MAX_SEGMENTS.bit_length() - 1)
    mantissa_bits = next((m for m in resolutions if finest(m) == _TOLERANCE), None)
    if mantissa_bits is None:
        mantissa_bits = min(resolutions, key=finest)
    least = finest(mantissa_bits)
    min_shift = next(s for s in reversed(shifts(mantissa_bits)) if error(mantissa_bits, s) <= least)

    starts, stops, widths, mirror = _segments(domain, origin, mantissa_bits, min_shift)
    bases = round_half_up(f(starts))
    rises = round_half_up(f(stops)) - bases
    slopes = round_half_up(rises * (widths / np.maximum(np.abs(stops - starts), 1)))
    useful = min(int(widths.max()).bit_length() - 1, int(np.abs(slopes).max()).bit_length() + 1)
    return least, Table(
        low=domain.low,
        high=domain.high,
        origin=origin,
        mantissa_bits=mantissa_bits,
        min_shift=min_shift,
        fraction_bits=min(max(useful, 1), _MAX_FRACTION_BITS),
        mirror=mirror,
        bases=bases,
        slopes=slopes,
    )


def _segments(domain: Span, origin: int, mantissa_bits: int, min_shift: int) -> _Segments:
    def side(reach: int, sign: int) -> np.ndarray:
        top_shift = max(reach.bit_length() - 1 - mantissa_bits, min_shift)
        segment = np.arange(((top_shift - min_shift) << mantissa_bits) + (reach >> top_shift) + 1)
        octave = np.maximum((segment >> mantissa_bits) - 1, 0)
        widths = 1 << (min_shift + octave)
        starts = (segment - (octave << mantissa_bits)) * widths
        return np.array([origin + sign * starts, origin + sign * np.minimum(starts + widths, reach), widths])

    above = side(domain.high - origin, 1)
    below = side(origin - domain.low, -1) if origin > domain.low else above[:, :0]
    starts, stops, widths = np.hstack([above, below])
    return _Segments(starts, stops, widths, mirror=above.shape[1])


def _error(f: IntegerMap, segments: _Segments) -> float:
    """The largest distance of f from its chords, at several points in each."""
    lengths = segments.stops - segments.starts
    offsets = (np.array([0, 1 / 16, 1 / 4, 1 / 2, 3 / 4, 15 / 16, 0])[:, None] * lengths).astype(np.int64)
    offsets[-1] = lengths
    values = f(segments.starts + offsets)
    chords = values[0] + (values[-1] - values[0]) * offsets / np.where(lengths, lengths, 1)
    return float(np.abs(values - chords).max())
