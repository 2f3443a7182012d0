"""A reduction's `Operands` in hardware: how codes drive the array, and what is added digitally."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value

from ....silicon.fixed.reductions import (
    AbsoluteDistance,
    DotProduct,
    Intersection,
    PairTable,
    Reduction,
    SquaredDistance,
)
from ....silicon.spec.schedule import Schedule
from ...blocks.pipeline import less, pick


class Coding(NamedTuple):
    """Functions of one feature's code x, and of its entry k in `constants`.

    `total` is the sum of the array inputs that the feature gives, and `term` its share of `input_terms`.
    `bits` gives those inputs where they are single bits. Otherwise the code itself is the one input.
    """

    constants: np.ndarray
    total: Callable[[Value, Value], Value]
    term: Callable[[Value, Value], Value]
    bits: Callable[[Value, int], Value] | None = None


def coding_of(reduction: Reduction) -> Coding:
    none = np.zeros(len(reduction.columns), np.int64)
    match reduction:
        case DotProduct():
            return Coding(-(none + reduction.zeros), lambda x, _: x, lambda x, k: x * k)
        case SquaredDistance():
            return Coding(none, lambda x, _: x, lambda x, _: (x * x).shift_left(2 * reduction.input_shift))
        case AbsoluteDistance() | Intersection():
            shift, norm = reduction.input_shift, isinstance(reduction, AbsoluteDistance)
            return Coding(
                reduction.heights,
                lambda x, height: Mux(less(x.shift_left(shift), height), x.shift_left(shift), height),
                lambda x, _: x.shift_left(shift) if norm else Const(0),
                lambda x, height: ~(Const(-1 % (1 << height), height) << x.shift_left(shift))[:height],
            )
        case PairTable():
            levels = none + 2**reduction.input_bits
            return Coding(levels, lambda *_: Const(1), lambda *_: Const(0), lambda x, _: Const(1) << x)
    raise ValueError(f"the array's digital side has no coding for a {type(reduction).__name__}")


def plane(
    m: Module,
    coding: Coding,
    codes: Sequence[Value],
    modulation: np.ndarray,
    schedule: Schedule,
    number: Value,
) -> Value:
    """Plane `number` of the array's inputs, to each of which its constant in `modulation` is added first."""
    if coding.bits is None:
        applied = [x + offset if offset else x for x, offset in zip(codes, modulation.tolist(), strict=True)]
        return Cat(x > number if schedule.unary else x.bit_select(number, 1) for x in applied)
    bits = Signal(len(modulation), name="coded")
    widths = coding.constants.tolist()
    m.d.comb += bits.eq(Cat(coding.bits(x, width) for x, width in zip(codes, widths, strict=True) if width))
    if_zero, if_one = (
        pick([_constant(row) for row in schedule.slice(modulation[None] + bit)[0]], number) for bit in (0, 1)
    )
    return bits & if_one | ~bits & if_zero


def _constant(bits: np.ndarray) -> Const:
    return Const(int.from_bytes(np.packbits(bits, bitorder="little"), "little"), len(bits))
