"""A pipelined product, in DSP blocks or, where an operand is narrow, in logic."""

from dataclasses import dataclass

from amaranth.hdl import Module, Mux, Shape, Value

from ..pipeline import adder_tree, register, tree_latency
from ..stages.multiplier import Multiplier


@dataclass(frozen=True)
class Product:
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
