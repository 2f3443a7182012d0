"""What an ADC makes of a charge with Gaussian errors, in closed form and as tables."""

import math

import numpy as np

from ...algorithms.jit import njit
from ...silicon.adcs.adc import adc_of
from ...silicon.effects.statistics import Moments
from ...silicon.mapping.placement import Placement

BIAS, STATIC, FRESH, SLOPE = range(4)
"""A table's columns, in cells: E(reading) − charge; the deviation that a line keeps from plane to plane; the
variance that it does not keep; and d E(reading) / d charge."""


def adc_table(
    placement: Placement,
    line: Moments,
    charges: np.ndarray,
    common: float,
    lo: float,
    hi: float,
    cells_static: np.ndarray,
    cells_fresh: np.ndarray,
) -> np.ndarray:
    """The reading of a line whose mean charge is each of `charges`: shape (charges, 4).

    A reading is split into the part that follows the analog error linearly and a rest that is uncorrelated
    with it. Cells add one variance that all input planes have in common, and one that is fresh in each.
    `common` is the typical charge that a reference row takes away.
    """
    schedule, top = placement.schedule, placement.top
    step = (hi - lo) / top
    x = (charges - lo) / step
    static = line.offset_variance + line.gain_variance * (charges + common) ** 2 + cells_static
    noise = line.noise_variance / schedule.integrate
    shared = (line.offset_variance + line.gain_variance * common**2 + noise) * placement.reference_row

    # An ADC's own errors displace its thresholds, much as an error of the charge would. From plane to plane,
    # a line's count scatters as if each of its ones were driven half the time.
    scatter = np.sqrt(np.abs(charges) / 2) / step
    raised, kept, varying = adc_of(placement.chip).moments(np.clip(x, 0, top), scatter, schedule)
    static += kept * step**2
    total = static + shared + noise + cells_fresh + varying * step**2
    mean, variance, slope = code_moments(x - raised, np.sqrt(total) / step, top).T
    rest = np.maximum(variance * step**2 - slope**2 * (static + shared), 0)
    return np.stack([lo + mean * step - charges, slope * np.sqrt(static), rest, slope], axis=1)


@njit(cache=True)
def code_moments(x: np.ndarray, sigma: np.ndarray, top: int) -> np.ndarray:
    """The mean, the variance and d mean / dx of clip(round(x + sigma · z), 0, top), for a normal z."""
    moments = np.zeros((len(x), 3))
    for n in range(len(x)):
        s = sigma[n]
        if s == 0:
            moments[n, 0] = min(max(math.floor(x[n] + 0.5), 0), top)
        elif s < 4:  # the code is the number of thresholds passed
            first = min(max(math.floor(x[n] - 6 * s), 0), top)
            mean = square = slope = 0.0
            for passed in range(min(math.ceil(x[n] + 6 * s), top) - first):
                z = (x[n] - first - passed - 0.5) / s
                mean += _below(z)
                square += (2 * passed + 1) * _below(z)
                slope += _density(z) / s
            moments[n] = first + mean, max(square - mean**2, 0.0), slope
        else:  # a clipped normal, with rounding as independent noise
            a, b = -x[n] / s, (top - x[n]) / s
            inside = _below(b) - _below(a)
            mean = a * _below(a) + b * _below(-b) + _density(a) - _density(b)
            square = a * a * _below(a) + b * b * _below(-b) + inside + a * _density(a) - b * _density(b)
            moments[n] = x[n] + s * mean, max(s * s * (square - mean**2), 0.0) + inside / 12, inside
    return moments


@njit(cache=True)
def _below(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@njit(cache=True)
def _density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
