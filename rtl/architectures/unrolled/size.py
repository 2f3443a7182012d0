"""A rough size of an unrolled core, which is known before any of it is laid out."""

from typing import NamedTuple

import numpy as np

from ....algorithms.wording import keyword
from ....silicon.fixed.machine import FixedMachine
from ....silicon.fixed.reductions import DotProduct, PairTable, SquaredDistance
from ....silicon.fixed.stages import LookUp, Multiplication
from ...targets.devices import Target
from .graph import LOGIC_TABLE_BITS

WHOLE_TABLE_BITS = (12, 10)
"""The widest address of a table that holds every value: the first if the chip has the block RAMs for it."""
_SHARED, _INTERPOLATION_LUTS, _STAGE_LUTS = 0.6, 250, 150
_ADVISED = 0.7
"""The share of a chip that advice fills, since the sizes are rough."""


class RowSize(NamedTuple):
    """What one support vector takes."""

    luts: float
    dsps: float
    brams: float


def whole_table_bits(fixed: FixedMachine, chip: Target) -> int:
    roomy = row_size(fixed, chip, WHOLE_TABLE_BITS[0]).brams * fixed.n_support <= chip.brams
    return WHOLE_TABLE_BITS[0 if roomy else 1]


def check_room(fixed: FixedMachine, chip: Target) -> None:
    """Refuse a model that is clearly beyond `chip`, and say what would fit."""
    size = row_size(fixed, chip, whole_table_bits(fixed, chip))
    held = {"LUTs": chip.luts, "DSP blocks": chip.dsps, "block RAMs": chip.brams}
    rows, scarcest = min(
        (n / max(each, 1e-9), what) for each, (what, n) in zip(size, held.items(), strict=True)
    )
    if fixed.n_support > rows:
        needed, advised = held[scarcest] * fixed.n_support / rows, int(_ADVISED * rows)
        fewer = f"About {advised:,} support vectors of these widths would fit, and " * (advised > 0)
        raise ValueError(
            f"a model of {fixed.n_support:,} x {fixed.n_features:,} is too large to unroll: it needs about "
            f"{needed:,.0f} {scarcest}, and {chip.name} has {held[scarcest]:,}. "
            f"{fewer}{keyword('architecture', 'batched')} takes the model as it is"
        )


def row_size(fixed: FixedMachine, chip: Target, table_bits: int) -> RowSize:
    luts = np.count_nonzero(fixed.coef) / fixed.n_support * fixed.coef_bits / 3 * (fixed.kernel_bits + 6)
    dsps = brams = 0.0
    for reduction in fixed.reductions:
        terms, bits = len(reduction.columns), reduction.input_bits
        if isinstance(reduction, DotProduct | SquaredDistance):
            luts += _SHARED * terms * (reduction.support_bits + 1) / 3 * (bits + 8)
            continue
        luts += terms * (reduction.span.bits + 2)
        if bits <= LOGIC_TABLE_BITS:
            continue
        if not isinstance(reduction, PairTable):
            luts += terms * 3 * bits
        elif all(np.ptp(reduction.tables, axis=operand).any() for operand in (1, 2)):
            brams += terms * chip.family.brams(2**bits, reduction.entry_bits, False) * _SHARED
    for stage in fixed.stages:
        if not isinstance(stage, LookUp):
            luts, dsps = luts + _STAGE_LUTS, dsps + isinstance(stage, Multiplication)
        elif (bits := (np.diff(fixed.spans[stage.source]).item()).bit_length()) <= table_bits:
            brams += chip.family.brams(2**bits, stage.table.span.bits, False)
        else:
            blocks = 2 * chip.family.brams(len(stage.table.bases), stage.table.span.bits, False)
            luts, dsps, brams = luts + _INTERPOLATION_LUTS * (1 if blocks else 2), dsps + 1, brams + blocks
    return RowSize(luts, dsps, brams)
