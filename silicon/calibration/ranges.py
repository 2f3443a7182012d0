"""The ADC's range policies. A range belongs to a design and a matrix, never to one die."""

import dataclasses
from typing import Any

import numpy as np

from ..engines.circuit import AdcRanges, Circuit
from ..engines.cpu.engine import Tuned
from ..mapping.operands import MappedOperands
from ..numerics.draws import derive
from ..spec.chip import Chip


def ranges_for(chip: Chip, operands: MappedOperands, calibrate: Any) -> AdcRanges:
    """The ranges that every die of `chip` uses for a matrix. Only a calibrated range looks at `calibrate`."""
    schedule, top = operands.schedule, 2**chip.adc.bits - 1
    shape = (operands.weight_bits, schedule.conversions)
    if chip.adc.range == "full":
        # The step is whole in the sum over a conversion's planes, of which AND cells leave the padding empty.
        planes = schedule.planes_per_conversion
        most = chip.array.columns * (planes - (planes > 1 and chip.array.cell == "and"))
        return AdcRanges(np.zeros(shape), np.full(shape, -(-most // top) * top / planes))
    if chip.adc.range != "calibrated":
        return AdcRanges(np.full(shape, chip.adc.range[0]), np.full(shape, chip.adc.range[1]))
    if calibrate is None:
        raise ValueError(
            'adc.range = "calibrated" needs calibration data: give some, or set it to "full" or [lo, hi]'
        )
    if not isinstance(calibrate, AdcRanges):
        return _calibrated(chip, operands, operands.applied(calibrate))
    if calibrate.lo.shape != shape:
        raise ValueError(f"the ADC ranges given are for {calibrate.lo.shape} pairs of planes, not {shape}")
    return calibrate


def error_free(chip: Chip, operands: MappedOperands) -> Tuned:
    """An array of this geometry whose codes are the exact partial sums, one for each plane."""
    geometry = chip.array.model_copy(update={"reference_row": False})
    exact = Chip(array=geometry).replace({"adc.bits": 15})
    schedule = dataclasses.replace(operands.schedule, integrate=1, resample=0)
    shape = (operands.weight_bits, schedule.planes)
    ranges = AdcRanges(np.zeros(shape), np.full(shape, 2.0**15 - 1))
    return Tuned(Circuit(exact, derive(), operands.weights, operands.weight_bits, schedule, ranges))


def _calibrated(chip: Chip, operands: MappedOperands, applied: np.ndarray) -> AdcRanges:
    if not len(applied):
        raise ValueError("the calibration data holds no vectors")
    lo, hi = _with_margins(
        chip, *error_free(chip, operands).extremes(applied), *_activity(chip, operands, applied)
    )
    planes, top = operands.schedule.planes_per_conversion, 2**chip.adc.bits - 1
    if planes > 1:
        lo, hi = lo.min(axis=1, keepdims=True), hi.max(axis=1, keepdims=True)
    # Steps finer than one cell resolve nothing more, so spare codes become headroom, shared by both ends.
    floor, span = np.floor(lo), top / planes
    spare = span - (hi - floor)
    start = np.maximum(floor - spare // 2, np.minimum(floor, 0))
    return AdcRanges(
        np.where(spare >= 0, start, lo), np.where(spare >= 0, start + span, np.maximum(hi, lo + span))
    )


def _activity(chip: Chip, operands: MappedOperands, applied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fewest and the most active cells on a line, for each input plane."""
    starts, counts = np.arange(0, applied.shape[1], chip.array.columns), []
    size = max(2**22 // (operands.schedule.planes * applied.shape[1]), 1)
    for first in range(0, len(applied), size):
        driven = operands.schedule.slice(applied[first : first + size]) | (chip.array.cell == "xor")
        active = np.add.reduceat(driven, starts, axis=2, dtype=np.uint16)
        counts += [active.min(axis=(0, 2)), active.max(axis=(0, 2))]
    return np.min(counts, axis=0).astype(float), np.max(counts, axis=0).astype(float)


def _with_margins(
    chip: Chip, lo: np.ndarray, hi: np.ndarray, fewest: np.ndarray, most: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Widen error-free extremes by the design's systematic errors, and by some σ of its random ones."""
    mismatch, line, reference = chip.mismatch, chip.line, chip.array.reference_row
    lost, gained = mismatch.stuck_at_zero, mismatch.stuck_at_one
    if chip.array.cell == "xor":  # either fault can turn an agreement, or a disagreement
        lost = gained = max(lost, gained)
    common_lo, common_hi = _scaled(fewest, most, line.feedthrough, line.feedthrough + chip.leakage)
    common = np.maximum(abs(common_lo), abs(common_hi))

    def margin(q: np.ndarray) -> np.ndarray:
        each_row = chip.read_sigma**2 + mismatch.row_offset_sigma**2 + (mismatch.row_gain_sigma * common) ** 2
        gain = mismatch.row_gain_sigma**2 * q * (q + 2 * common)
        cells = (mismatch.cell_sigma**2 + lost) * q + gained * np.maximum(most - q, 0)
        return chip.adc.margin_sigmas * np.sqrt(each_row * (1 + reference) + gain + cells)

    low = lo * (1 - chip.decay) * (1 - lost) + common_lo * (not reference)
    high = hi + gained * np.maximum(most - hi, 0) + common_hi * (not reference)
    low, high = _scaled(low, high, 1 / (1 + line.compression * most), 1 / (1 + line.compression * fewest))
    gains, offsets = chip.measured.row_gains or (1,), chip.measured.row_offsets or (0,)
    low, high = _scaled(low, high, min(gains), max(gains))
    return low + min(offsets) - margin(lo), high + max(offsets) + margin(hi)


def _scaled(lo: np.ndarray, hi: np.ndarray, least: Any, most: Any) -> tuple[np.ndarray, np.ndarray]:
    """The interval [lo, hi] times the interval [least, most]."""
    corners = [lo * least, lo * most, hi * least, hi * most]
    return np.min(corners, axis=0), np.max(corners, axis=0)
