"""The compiled engine's row sums, for 64 row lines at once, by the method of the Four Russians.

It tabulates what each group of four columns gives under each of its 16 input patterns, so that a line's sum
takes one look-up and one addition for four cells. It does so a section of columns at a time, whose tables
stay in the first-level cache while all the cycles of a batch run through them.

Nothing here allocates, or checks an index: arrays are addressed by their flat offsets.
"""

import numpy as np
from numba.extending import register_jitable

from ...numerics.lanes import LANES, Vector, full, load, store

SECTION = 64
"""Columns tabulated at a time."""
STRIDE = 16
"""Columns whose inputs are packed in one uint16 of `patterns`. A tile is padded to a multiple."""

_TABLE = 16 * LANES

# Each stage is one tight loop, kept apart so that its lanes stay in registers.
stage = register_jitable(_nrt=False)
inlined = register_jitable(_nrt=False, forceinline=True)


@stage
def tabulate(table: np.ndarray, stored: np.ndarray, charges: np.ndarray | None, xor: bool) -> None:
    """Fill `table` for cells `stored` (columns, lanes). One that conducts gives its `charges`, or else 1."""
    dtype = table.dtype.type
    for group in range(len(stored) // 4):
        idle = full(0, dtype)
        for column in range(4 * group, 4 * group + 4 * xor):  # pairs that store 0 agree with no input
            idle += _charge(charges, column, 1 - load(stored, column * LANES).astype(dtype))
        store(table, group * _TABLE, idle)
        for bit in range(4):
            one = load(stored, (4 * group + bit) * LANES).astype(dtype)
            change = _charge(charges, 4 * group + bit, one + one - 1 if xor else one)
            for at in range(group * _TABLE, group * _TABLE + (LANES << bit), LANES):
                store(table, at + (LANES << bit), load(table, at) + change)


@inlined
def _charge(charges: np.ndarray | None, column: int, cells: Vector) -> Vector:
    return cells if charges is None else cells * load(charges, column * LANES)


@stage
def add_section(sums: np.ndarray, table: np.ndarray, patterns: np.ndarray, start: int, columns: int) -> None:
    """Add the tabulated columns, which begin at `start`, to the sums of every cycle. At 0, begin afresh."""
    for cycle in range(len(patterns)):
        part = _stride(table, patterns[cycle, np.uintp(start // STRIDE)], 0)
        for step in range(1, SECTION // STRIDE):
            if step * STRIDE < columns:
                part += _stride(table, patterns[cycle, np.uintp(start // STRIDE + step)], step)
        total = part.astype(sums.dtype.type)
        store(sums, cycle * LANES, total + load(sums, cycle * LANES) if start else total)


@stage
def count_refreshed(
    early: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    stored: np.ndarray,
    patterns: np.ndarray,
    refreshed: np.ndarray,
    start: int,
    xor: bool,
) -> None:
    """Count the conducting cells that refresh has reached, in the cycles in which it is in this section.

    `counts` must hold the sections before this one.
    """
    for cycle in range(len(patterns)):
        reached = refreshed[cycle] - start
        if 0 < reached <= len(stored):
            part = full(0, np.uint8)
            for step in range(reached // STRIDE):
                part += _stride(table, patterns[cycle, start // STRIDE + step], step)
            for column in range(reached - reached % STRIDE, reached):
                one = load(stored, column * LANES)
                active = patterns[cycle, (start + column) // STRIDE] >> column % STRIDE & 1
                part += one ^ (1 - active) if xor else one & active
            total = part.astype(np.uint16)
            store(early, cycle * LANES, total + load(counts, cycle * LANES) if start else total)


@inlined
def _stride(table: np.ndarray, inputs: int, step: int) -> Vector:
    """The sum of 16 columns, whose inputs are the bits of one integer."""
    at = 4 * step * _TABLE
    a = load(table, at + (inputs & 15) * LANES) + load(table, at + _TABLE + (inputs >> 4 & 15) * LANES)
    at += 2 * _TABLE
    return (
        a + load(table, at + (inputs >> 8 & 15) * LANES) + load(table, at + _TABLE + (inputs >> 12) * LANES)
    )
