"""Products of any width, pipelined so that no cycle holds more than one multiplier or adder."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.utils import ceil_log2

from . import cells
from .pipeline import adder_tree, register, tree_latency

LIMB_BITS = 17
"""An 18 x 18 multiplier takes this many bits and a sign."""


@dataclass(frozen=True)
class Multiplier:
    """a · b as a sum of products of limbs. The operands should come straight from registers."""

    a: Shape
    b: Shape

    @property
    def multipliers(self) -> list[tuple[int, int, int]]:
        """The operands' widths and a count, for each product of limbs. If one has a sign, both do."""
        pairs = product(_limbs(Signal(self.a)), _limbs(Signal(self.b)))
        return [(_width(x, beside=y), _width(y, beside=x), 1) for x, y in pairs]

    @property
    def latency(self) -> int:
        return 1 + ceil_log2(len(self.multipliers))

    def build(self, m: Module, a: Value, b: Value) -> Value:
        pairs = product(enumerate(_limbs(a)), enumerate(_limbs(b)))
        terms = [cells.product(m, x, y).shift_left(LIMB_BITS * (i + j)) for (i, x), (j, y) in pairs]
        return adder_tree(m, terms, (a * b).shape())


@dataclass(frozen=True)
class LogicOrDspMultiplier:
    """a · b. It is shifts and adds if either operand has at most `logic_bits` bits."""

    a: Shape
    b: Shape
    logic_bits: int

    @property
    def narrow_bits(self) -> int:
        return min(self.a.width, self.b.width)

    @property
    def in_logic(self) -> bool:
        return self.narrow_bits <= self.logic_bits

    @property
    def multipliers(self) -> list[tuple[int, int, int]]:
        return [] if self.in_logic else Multiplier(self.a, self.b).multipliers

    @property
    def latency(self) -> int:
        return 1 + (tree_latency(self.narrow_bits) if self.in_logic else Multiplier(self.a, self.b).latency)

    def build(self, m: Module, a: Value, b: Value) -> Value:
        a, b = register(m, a, "left"), register(m, b, "right")
        if not self.in_logic:
            return Multiplier(self.a, self.b).build(m, a, b)
        narrow, wide = sorted((a, b), key=len)
        rows = [Mux(narrow[place], wide, 0).shift_left(place) for place in range(len(narrow))]
        if narrow.shape().signed:
            rows[-1] = -rows[-1]
        return adder_tree(m, rows, (a * b).shape())


def tallied(*parts: Any) -> list[tuple[int, int, int]]:
    """The `multipliers` of those of the parts that are not None, with equal ones counted together."""
    counts: Counter[tuple[int, int]] = Counter()
    for part in parts:
        for a, b, count in part.multipliers if part else ():
            counts[a, b] += count
    return [(a, b, count) for (a, b), count in counts.items()]


def _width(operand: Value, beside: Value) -> int:
    return len(operand) + (beside.shape().signed and not operand.shape().signed)


def _limbs(value: Value) -> list[Value]:
    """The digits of a value in base 2^LIMB_BITS. The last keeps the sign."""
    if len(value) - value.shape().signed <= LIMB_BITS:
        return [value]
    return [value[:LIMB_BITS], *_limbs(value.shift_right(LIMB_BITS))]
