"""The tuned kernel: `plain`, for 64 row lines at once.

For each block of lines and each tile, it first tabulates what every four columns give under each of their
16 input patterns. A line's charge is then one look-up and one addition for every four cells, and the tables
stay in cache while a batch of vectors runs through them. Nothing here allocates or checks an index.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from .circuit import Drive
from .converters import Law
from .draws import normal
from .lanes import LANES, Vector, full, gather, load, select, store
from .layout import STRIDE, Constants, Layout

PATTERN_SCALE = 8
"""Input patterns come multiplied by this, which leaves a factor that an address can scale by for free."""

_TABLE = 16 * LANES
_GROUPS = STRIDE // 4
_NARROW = 128 // STRIDE
"""So many strides add up within uint8 for counts, and within int16 for deviations."""

_inlined = register_jitable(forceinline=True, _nrt=False)


class Work(NamedTuple):
    """One thread's scratch space."""

    counts: np.ndarray
    deviations: np.ndarray
    sums: np.ndarray
    """Codes added up over tiles: (vectors, conversions, lanes)."""
    lanes: np.ndarray


class Outputs(NamedTuple):
    """What to produce. An empty array is not wanted."""

    products: np.ndarray
    codes: np.ndarray
    """(blocks, tiles, vectors, conversions, lanes)"""
    clipped: np.ndarray
    """(blocks, tiles, lanes)"""


class Digital(NamedTuple):
    """A `Recombination`, by lanes."""

    steps: np.ndarray
    """(blocks, 1 or tiles, conversions, lanes)"""
    shifts: np.ndarray
    row: np.ndarray
    plane: np.ndarray


@njit(cache=True, nogil=True, _nrt=False)
def run(
    m: Layout, k: Constants, drive: Drive, patterns: np.ndarray, digital: Digital, work: Work, out: Outputs
) -> None:
    """Convert `patterns` (tiles, vectors, planes, groups of four columns), adding the result to `out`."""
    tiles, vectors, planes, groups = patterns.shape
    conversions, cycles = m.lo.shape[1], len(m.plane_of_cycle)
    for block in range(len(m.line)):
        for tile in range(tiles):
            here = block * tiles + tile
            _tabulate(m, k, here, m.strides[tile], work)
            restart = tile == 0 or digital.steps.shape[1] > 1
            for vector in range(vectors):
                for j in range(conversions):
                    level, code = full(k.integrate / 2, np.float32), full(0, np.int32)
                    for cycle in range(j * k.integrate, (j + 1) * k.integrate):
                        start = ((tile * vectors + vector) * planes + m.plane_of_cycle[cycle]) * groups
                        now = (tile * vectors + vector) * cycles + cycle
                        q = _charge(m, k, drive, now, patterns, start, block, tile, work)
                        scale = (block * conversions + j) * LANES
                        x = (q - load(m.lo, scale)) * k.top / load(m.span, scale)
                        if k.law == Law.MODULATE.value:
                            level, code = _modulate(k, level, code, x)
                        else:
                            level = x
                    code, clipped = _convert(m, k, here, level, code, out.clipped.size > 0)
                    at = (vector * conversions + j) * LANES
                    store(work.sums, at, code if restart else code + load(work.sums, at))
                    if out.codes.size:
                        store(out.codes, here * vectors * conversions * LANES + at, code.astype(np.uint16))
                    if out.clipped.size:
                        store(out.clipped, here * LANES, load(out.clipped, here * LANES) + clipped)
            if out.products.size and (tile == tiles - 1 or digital.steps.shape[1] > 1):
                _recombine(digital, block, tile % digital.steps.shape[1], work, out.products)


@_inlined
def _tabulate(m: Layout, k: Constants, here: int, strides: int, work: Work) -> None:
    for group in range(strides * _GROUPS):
        cells = (here * m.stored.shape[2] + 4 * group) * LANES
        counts, deviations = full(0, np.uint8), full(0, np.int16)
        for column in range(4 if k.xor else 0):  # under idle inputs, the pairs that store a zero agree
            zero = 1 - load(m.stored, cells + column * LANES)
            counts += zero
            if k.unit:
                deviations += zero.astype(np.int16) * load(m.deviation, cells + column * LANES)
        store(work.counts, group * _TABLE, counts)
        store(work.deviations, group * _TABLE, deviations)
        for column in range(4):
            one = load(m.stored, cells + column * LANES)
            change = one + one - 1 if k.xor else one
            _double(work.counts, group * _TABLE, LANES << column, change)
            if k.unit:
                sign = change.view(np.int8).astype(np.int16)
                _double(
                    work.deviations,
                    group * _TABLE,
                    LANES << column,
                    sign * load(m.deviation, cells + column * LANES),
                )


@_inlined
def _double(table: np.ndarray, start: int, size: int, change: Vector) -> None:
    """Extend a table by one more input, which makes this `change` when it is active."""
    for at in range(start, start + size, LANES):
        store(table, at + size, load(table, at) + change)


@_inlined
def _look_up(table: np.ndarray, patterns: np.ndarray, start: int, group: int) -> Vector:
    return load(table, group * _TABLE + patterns.flat[np.uintp(start + group)] * (LANES // PATTERN_SCALE))


@_inlined
def _add_up(
    table: np.ndarray,
    patterns: np.ndarray,
    start: int,
    first: int,
    stop: int,
    total: Vector,
    narrow: Vector,
    wide: type,
) -> Vector:
    """`total`, plus the table entries of the strides from `first` to `stop`. `narrow` is the table's zero."""
    while first < stop:
        part, end = narrow, min(first + _NARROW, stop)
        while first < end:
            group = first * _GROUPS
            a = _look_up(table, patterns, start, group) + _look_up(table, patterns, start, group + 1)
            b = _look_up(table, patterns, start, group + 2) + _look_up(table, patterns, start, group + 3)
            part += a + b
            first += 1
        total += part.astype(wide)
    return total


@_inlined
def _charge(
    m: Layout,
    k: Constants,
    drive: Drive,
    now: int,
    patterns: np.ndarray,
    start: int,
    block: int,
    tile: int,
    work: Work,
) -> Vector:
    """What reaches the ADCs in one cycle: `plain.charges`."""
    here, strides = block * len(m.strides) + tile, m.strides[tile]
    none, zero = full(0, np.int32), full(0, np.uint8)
    # Refresh splits the columns in two. Up to the next whole stride, the waiting ones are counted one by one.
    reached = drive.refreshed.flat[np.uintp(now)] if k.decay else 0
    split = min((reached + STRIDE - 1) // STRIDE, strides)
    waiting = _add_up(work.counts, patterns, start, split, strides, none, zero, np.int32)
    count = _add_up(work.counts, patterns, start, 0, split, waiting, zero, np.int32).astype(np.float32)
    q = count
    if k.unit:
        deviation = _add_up(work.deviations, patterns, start, 0, strides, none, full(0, np.int16), np.int32)
        q += deviation.astype(np.float32) * k.unit
    if k.decay:
        part = zero
        for column in range(reached, split * STRIDE):
            one = load(m.stored, (here * m.stored.shape[2] + column) * LANES)
            active = (patterns.flat[np.uintp(start + (column >> 2))] // PATTERN_SCALE >> (column & 3)) & 1
            part += one ^ (1 - active) if k.xor else one & active
        waiting += part.astype(np.int32)
        q -= (count * drive.phase.flat[np.uintp(now)] + waiting.astype(np.float32)) * k.decay
    if k.analog:
        q = (q + drive.common.flat[np.uintp(now)]) * drive.squeeze.flat[np.uintp(now)]
        q = q * load(m.gain, here * LANES) + load(m.offset, here * LANES)
    if k.read_sigma:
        low, high = drive.key_low.flat[np.uintp(now)], drive.key_high.flat[np.uintp(now)]
        q += normal(low, high, load(m.line_keys, block * LANES)) * k.read_sigma
    if drive.reference.size:
        q -= drive.reference.flat[np.uintp(now * drive.reference.shape[3] + m.array[block])]
    return q


@_inlined
def _modulate(k: Constants, level: Vector, ones: Vector, x: Vector) -> tuple[Vector, Vector]:
    level = level * k.retained + x
    fired = level >= k.top + 1
    return select(fired, level - (k.top + 1), level), ones + fired.astype(np.int32)


@_inlined
def _floor_within(x: Vector, top: int) -> Vector:
    x = select(x > 0, x, 0)
    return select(x < top, x, top).astype(np.int32)


@_inlined
def _convert(
    m: Layout, k: Constants, here: int, x: Vector, code: Vector, check: bool
) -> tuple[Vector, Vector]:
    """`Converters.convert`. For the delta-sigma ADC, `x` and `code` are the first step's residue and count."""
    adc = here * m.adc.shape[2] * LANES
    rest, clipped = x + 0.5, full(0, np.int32)
    if check:
        tested = x if k.law == Law.MODULATE.value else rest
        clipped = ((tested < 0) | (tested >= k.top + 1)).astype(np.int32)
    if k.law == Law.ROUND.value:
        code = _floor_within(rest, k.top)
    elif k.law == Law.THRESHOLDS.value:
        # A binary search, but only among the thresholds that lie within reach.
        code, step = _floor_within(rest - k.reach, k.top + 1 - k.window), k.window >> 1
        while step:
            code = select(x >= gather(m.adc, adc + (step - 1) * LANES, code), code + step, code)
            step >>= 1
    elif k.law == Law.APPROXIMATE.value:
        for bit in range(m.adc.shape[2]):
            weight = load(m.adc, adc + bit * LANES)
            keep = rest >= weight
            code, rest = code + code + keep.astype(np.int32), select(keep, rest - weight, rest)
    else:
        residue, level, code = x * load(m.adc, adc), full(0, np.float32), code * k.resample
        for _ in range(k.resample):
            level, code = _modulate(k, level, code, residue)
        over = code.astype(np.float32) > k.top
        code, clipped = select(over, full(k.top, np.int32), code), clipped | over.astype(np.int32)
    return code, clipped


@_inlined
def _recombine(digital: Digital, block: int, tile: int, work: Work, products: np.ndarray) -> None:
    _, tiles, conversions, _ = digital.steps.shape
    for vector in range(len(products)):
        total = full(0, np.int64)
        for j in range(conversions):
            codes = load(work.sums, (vector * conversions + j) * LANES).view(np.uint32)
            steps = load(digital.steps, ((block * tiles + tile) * conversions + j) * LANES)
            total += codes.astype(np.int64) * steps.astype(np.int64) << digital.shifts[j]
        store(work.lanes, 0, total << load(digital.plane, block * LANES))
        for lane in range(LANES):
            products[vector, digital.row[block, lane]] += work.lanes[lane]
