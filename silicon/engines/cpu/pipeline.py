"""The compiled engine's inner loop: `reference`, for one block of 64 row lines and one tile after another.

A batch's cycles pass through one stage at a time: row sums, the line's errors, the ADC, recombination.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....algorithms.jit import njit
from ...adcs.converters import Law
from ...circuit import Drive
from ...numerics.draws import normal
from ...numerics.lanes import LANES, full, load, store
from . import conversion
from .blocks import Blocks, Constants
from .counting import SECTION, add_section, count_refreshed, stage, tabulate

# Numba's cache watches this file alone. As a default argument, the checksum of the other files that are
# compiled into `run` becomes part of its signature, so that a change in them cannot leave it stale.
_COMPILED = ["engines/cpu/*.py", "numerics/*.py", "adcs/converters.py"]
_FILES = sorted(path for pattern in _COMPILED for path in Path(__file__).parents[2].glob(pattern))
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in _FILES))


class Work(NamedTuple):
    """One thread's scratch space: two tables, then arrays of shape (cycles, lanes)."""

    count_table: np.ndarray
    deviation_table: np.ndarray
    counts: np.ndarray
    early: np.ndarray
    """The part of `counts` that refresh has reached."""
    deviations: np.ndarray
    charges: np.ndarray
    sums: np.ndarray
    """Codes added up over tiles: (vectors, conversions, lanes), zero at the start."""
    lanes: np.ndarray


class Outputs(NamedTuple):
    """Either `products` or `codes` is wanted, and the other is empty."""

    products: np.ndarray
    codes: np.ndarray
    """(blocks, tiles, vectors, conversions, lanes)"""
    clipped: np.ndarray
    """(blocks, tiles, lanes)"""


class Digital(NamedTuple):
    """A `Recombination`, by lanes."""

    steps: np.ndarray
    """(blocks, 1 or tiles, 1 or conversions, lanes): codes that share a step are added up before it."""
    shifts: np.ndarray
    row: np.ndarray
    plane: np.ndarray


@njit(cache=True, nogil=True, _nrt=False)  # pyright: ignore[reportCallIssue]
def run(
    m: Blocks,
    k: Constants,
    drive: Drive,
    patterns: np.ndarray,
    digital: Digital,
    work: Work,
    out: Outputs,
    count: bool,
    sources: int = _SOURCES,
) -> None:
    """Convert `patterns` (tiles, cycles, strides). `drive` has one axis for all cycles too."""
    for block in range(len(m.line)):
        lo, scale = m.lo[block], m.scale[block]
        for tile in range(len(patterns)):
            for start in range(0, m.widths[tile], SECTION):
                stop = min(start + SECTION, m.widths[tile])
                stored, inputs = m.stored[block, tile, start:stop], patterns[tile]
                tabulate(work.count_table, stored, None, k.xor)
                if k.decay:
                    refreshed = drive.refreshed[tile]
                    count_refreshed(
                        work.early, work.counts, work.count_table, stored, inputs, refreshed, start, k.xor
                    )
                add_section(work.counts, work.count_table, inputs, start, stop - start)
                if m.deviation_steps[tile]:
                    tabulate(work.deviation_table, stored, m.deviation[block, tile, start:stop], k.xor)
                    add_section(work.deviations, work.deviation_table, inputs, start, stop - start)

            q, adc, clipped = work.charges, m.adc[block, tile], out.clipped[block, tile]
            if k.error_free and not count:
                conversion.round_off(work.sums, work.counts, lo, scale, k.top)
            else:
                _charge(work, k, m, drive, block, tile)
                if k.noise:
                    _add_noise(q, drive.key_low[tile], drive.key_high[tile], m.line_keys[block], k.noise)
                if drive.reference.size:
                    _subtract(q, drive.reference[tile], m.array[block])
                if k.law == Law.ROUND.value:
                    conversion.round_off(work.sums, q, lo, scale, k.top)
                elif k.law == Law.THRESHOLDS.value:
                    conversion.compare(work.sums, q, lo, scale, adc, k)
                elif k.law == Law.APPROXIMATE.value:
                    conversion.approximate(work.sums, q, lo, scale, adc, k.top)
                else:
                    conversion.modulate(work.sums, q, lo, scale, adc, k, clipped)
                if count and k.law != Law.MODULATE.value:
                    conversion.count_clipped(clipped, q, lo, scale, k.top)

            if out.codes.size:
                _move_codes(out.codes[block, tile], work.sums)
            elif tile == len(patterns) - 1 or digital.steps.shape[1] > 1:
                steps = digital.steps[block, min(tile, digital.steps.shape[1] - 1)]
                _recombine(
                    out.products, work, steps, digital.shifts, digital.row[block], digital.plane[block]
                )


@stage
def _charge(work: Work, k: Constants, m: Blocks, drive: Drive, block: int, tile: int) -> None:
    step, gain, offset = m.deviation_steps[tile], m.gain[block, tile], m.offset[block, tile]
    phase, cycle_charge, cycle_gain = drive.phase[tile], drive.charge[tile], drive.gain[tile]
    for cycle in range(len(work.charges)):
        counts = load(work.counts, cycle * LANES)
        q = counts.astype(np.float32)
        if step:
            q += load(work.deviations, cycle * LANES).astype(np.float32) * step
        if k.decay:
            waiting = (counts - load(work.early, cycle * LANES)).astype(np.float32)
            q -= (counts.astype(np.float32) * phase[cycle] + waiting) * k.decay
        if k.analog:
            q = (q + cycle_charge[cycle]) * cycle_gain[cycle] * load(gain, 0) + load(offset, 0)
        store(work.charges, cycle * LANES, q)


@stage
def _add_noise(q: np.ndarray, low: np.ndarray, high: np.ndarray, lines: np.ndarray, sigma: float) -> None:
    for cycle in range(len(q)):
        noise = normal(low[cycle], high[cycle], load(lines, 0)) * sigma
        store(q, cycle * LANES, load(q, cycle * LANES) + noise)


@stage
def _subtract(q: np.ndarray, reference: np.ndarray, array: int) -> None:
    for cycle in range(len(q)):
        store(q, cycle * LANES, load(q, cycle * LANES) - reference[cycle, array])


@stage
def _move_codes(codes: np.ndarray, sums: np.ndarray) -> None:
    for at in range(0, sums.size, LANES):
        store(codes, at, load(sums, at).astype(np.uint16))
        store(sums, at, full(0, np.int32))


@stage
def _recombine(
    products: np.ndarray,
    work: Work,
    steps: np.ndarray,
    shifts: np.ndarray,
    row: np.ndarray,
    plane: np.ndarray,
) -> None:
    conversions = len(shifts)
    shared = conversions // len(steps)
    for vector in range(len(products)):
        total = full(0, np.int64)
        for step in range(len(steps)):
            codes = full(0, np.int32)
            for j in range(step * shared, (step + 1) * shared):
                at = (vector * conversions + j) * LANES
                codes += load(work.sums, at) << shifts[j] - shifts[step * shared]
                store(work.sums, at, full(0, np.int32))
            wide = codes.view(np.uint32).astype(np.int64) * load(steps, step * LANES).astype(np.int64)
            total += wide << shifts[step * shared]
        store(work.lanes, 0, total << load(plane, 0))
        running = 0
        for lane in range(LANES):
            running += work.lanes[lane]
            if lane == LANES - 1 or row[lane + 1] != row[lane]:
                products[vector, row[lane]] += running
                running = 0
