"""Sums and products of kernels in hardware."""

from collections.abc import Sequence

from amaranth import Const, Module, Shape, Value, signed, unsigned
from amaranth.utils import ceil_log2

from ...silicon.fixed.stages import Multiplication, WeightedSum
from .multiplier import LIMB_BITS, Multiplier
from .pipeline import adder_tree, delay, narrowed, register, shape_for
from .settings import Bank, Setting

_SHIFT = unsigned(6)


class _Rounding:
    """(total + constant) / 2^shift, rounded half up, in two cycles."""

    def __init__(self, name: str, total_bits: int, output: Shape) -> None:
        self._name, self.total, self._output = name, signed(total_bits), output

    def settings(self, constant: int, shift: int) -> list[Setting]:
        return [
            Setting(f"{self._name}_constant", self.total, [int(constant) + ((1 << shift) >> 1)]),
            Setting(f"{self._name}_shift", _SHIFT, [int(shift)]),
        ]

    def build(self, m: Module, bank: Bank, total: Value) -> Value:
        total = register(m, total + bank.value(f"{self._name}_constant"), name="total")
        return narrowed(m, total >> bank.value(f"{self._name}_shift"), self._output, f"{self._name}_value")


class SumPlan:
    """The sizes of a `WeightedSum`. A constant weight that is a power of two takes no multiplier."""

    def __init__(
        self, name: str, stage: WeightedSum, sources: Sequence[Shape], output: Shape, *, reloadable: bool
    ) -> None:
        self.name, self.output = name, output
        shapes = [shape_for([int(weight)]) for weight in stage.weights]
        if reloadable:
            shapes = [signed(max(LIMB_BITS + 1, *(shape.width + 2 for shape in shapes)))] * len(shapes)
        self._terms = [Multiplier(source, shape) for source, shape in zip(sources, shapes, strict=True)]
        self._term_latency = max(term.latency for term in self._terms)
        self.latency = self._term_latency + ceil_log2(len(sources)) + 2
        self.multipliers = [
            multiplier
            for term, weight in zip(self._terms, stage.weights, strict=True)
            if reloadable or int(weight).bit_count() > 1
            for multiplier in term.multipliers
        ]
        widest = max(term.a.width + term.b.width for term in self._terms) + ceil_log2(len(sources))
        total_bits = max(widest, int(stage.constant).bit_length(), stage.shift) + 2
        self._rounding = _Rounding(name, total_bits, output)

    def settings(self, stage: WeightedSum) -> list[Setting]:
        weights = [
            Setting(f"{self.name}_weight{i}", term.b, [int(weight)])
            for i, (term, weight) in enumerate(zip(self._terms, stage.weights, strict=True))
        ]
        return weights + self._rounding.settings(stage.constant, stage.shift)

    def build(self, m: Module, bank: Bank, *sources: Value) -> Value:
        products = []
        for i, (term, source) in enumerate(zip(self._terms, sources, strict=True)):
            weight = bank.value(f"{self.name}_weight{i}")
            product = term.build(
                m, source, Const(weight.value, term.b) if isinstance(weight, Const) else weight
            )
            products.append(delay(m, product, self._term_latency - term.latency))
        return self._rounding.build(m, bank, adder_tree(m, products, self._rounding.total))


class ProductPlan:
    """The sizes of a `Multiplication`."""

    def __init__(self, name: str, stage: Multiplication, sources: Sequence[Shape], output: Shape) -> None:
        self.name, self.output = name, output
        self._multiplier = Multiplier(*sources)
        self.latency = self._multiplier.latency + 2
        self.multipliers = self._multiplier.multipliers
        self._rounding = _Rounding(name, max(sum(shape.width for shape in sources), stage.shift) + 2, output)

    def settings(self, stage: Multiplication) -> list[Setting]:
        return self._rounding.settings(0, stage.shift)

    def build(self, m: Module, bank: Bank, left: Value, right: Value) -> Value:
        return self._rounding.build(m, bank, self._multiplier.build(m, left, right))
