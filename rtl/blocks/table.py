"""A `Table` in hardware: saturate, find the segment, read it, interpolate."""

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.utils import ceil_log2

from ...silicon.fixed.integers import Span
from ...silicon.fixed.stages import Table
from .multiplier import Multiplier
from .pipeline import delay, less, narrowed, register, shape_for, shape_of, span_of
from .settings import READ_LATENCY, Bank, Setting

MIN_RELOADABLE_SEGMENTS = 512
MIN_RELOADABLE_FRACTION_BITS = 17


class TablePlan:
    """The sizes of one table's pipeline. A reloadable one has room for another layout and more segments."""

    def __init__(self, name: str, table: Table, source: Shape, output: Shape, *, reloadable: bool) -> None:
        self.name, self.output = name, output
        if reloadable:
            self._depth = max(1 << ceil_log2(len(table.bases) * 3 // 2), MIN_RELOADABLE_SEGMENTS)
            self._fraction_bits = max(table.fraction_bits, MIN_RELOADABLE_FRACTION_BITS)
            self._position = signed(
                shape_for([*span_of(source), table.low, table.high, table.origin]).width + 1
            )
            self._distance = unsigned(self._position.width)
            self._base = output
            self._slope = signed(max(output.width, int(abs(table.slopes).max()).bit_length() + 1) + 1)
        else:
            self._depth, self._fraction_bits = len(table.bases), table.fraction_bits
            self._position = shape_for([table.low, table.high, table.origin])
            reach = max(abs(table.high - table.origin), abs(table.origin - table.low))
            self._distance = shape_of(Span(0, reach))
            self._base, self._slope = shape_for(table.bases.tolist()), shape_for(table.slopes.tolist())
        self._address = unsigned(max(ceil_log2(self._depth), 1))
        self._shift = Shape.cast(range(max(self._distance.width, table.min_shift) + 1))
        self._mantissa = Shape.cast(range(max(self._address.width, table.mantissa_bits) + 1))
        self._two_sided = reloadable or table.low < table.origin
        self._multiplier = Multiplier(self._slope, unsigned(max(self._fraction_bits, 1)))
        self.multipliers = self._multiplier.multipliers
        self.latency = 9 + READ_LATENCY + self._multiplier.latency + 1

    def settings(self, table: Table) -> list[Setting]:
        spare = self._fraction_bits - table.fraction_bits
        if spare < 0:
            raise ValueError(
                f"a table has {table.fraction_bits} fraction bits, and the core has {self._fraction_bits}"
            )
        registers = {
            "low": (self._position, table.low),
            "high": (self._position, table.high),
            "origin": (self._position, table.origin),
            "mantissa_bits": (self._mantissa, table.mantissa_bits),
            "min_shift": (self._shift, table.min_shift),
            "mirror": (unsigned(self._address.width + 1), table.mirror),
            "fraction_mask": (self._multiplier.b, ((1 << table.fraction_bits) - 1) << spare),
        }
        return [
            Setting(f"{self.name}_bases", self._base, table.bases.tolist(), self._depth),
            Setting(f"{self.name}_slopes", self._slope, table.slopes.tolist(), self._depth),
            *(
                Setting(f"{self.name}_{key}", shape, [int(value)])
                for key, (shape, value) in registers.items()
            ),
        ]

    def build(self, m: Module, bank: Bank, x: Value) -> Value:
        """table(x), after `latency` cycles."""
        address, fraction = self._locate(m, bank, *self._distance_from_origin(m, bank, x))
        slope = bank.read(f"{self.name}_slopes", address)
        base = bank.read(f"{self.name}_bases", delay(m, address, self._multiplier.latency))
        if isinstance(slope, Const):
            slope = Const(slope.value, self._slope)
        rise = self._multiplier.build(m, slope, delay(m, fraction, READ_LATENCY))
        # With one more bit on both terms, the rounding is a carry into the sum.
        doubled = (base.shift_left(1) | 1) + rise.shift_left(1).shift_right(self._fraction_bits)
        return narrowed(m, doubled.shift_right(1), self.output, f"{self.name}_value")

    def _distance_from_origin(self, m: Module, bank: Bank, x: Value) -> tuple[Value, Value]:
        """|clip(x) − origin|, and whether x lies below the origin. Four cycles."""
        low, high, origin = (bank.value(f"{self.name}_{key}") for key in ("low", "high", "origin"))
        under, over = register(m, less(x, low), name="under"), register(m, less(high, x), name="over")
        clipped = narrowed(m, Mux(under, low, Mux(over, high, delay(m, x, 1))), self._position, "clipped")
        offset = register(m, clipped - origin, name="offset")
        below = offset < 0 if self._two_sided else Const(0)
        return narrowed(m, Mux(below, -offset, offset), self._distance, "distance"), delay(m, below, 1)

    def _locate(self, m: Module, bank: Bank, distance: Value, below: Value) -> tuple[Value, Value]:
        """The segment's address, and the position within it. Five cycles."""
        mantissa_bits, min_shift, mirror, mask = (
            bank.value(f"{self.name}_{key}")
            for key in ("mantissa_bits", "min_shift", "mirror", "fraction_mask")
        )
        # The segment is 2^shift wide, where shift is the length of `excess` in bits.
        floor = Cat(less(bit, min_shift) for bit in range(1 << self._shift.width))
        excess = register(m, (distance >> mantissa_bits).shift_right(1) | floor, name="excess")
        shift = narrowed(m, bit_length(m, excess), self._shift, "shift")

        point = self._multiplier.b.width
        coarse = register(
            m, delay(m, distance, 2).shift_left(point) >> shift[2:].shift_left(2), name="coarse"
        )
        aligned = register(m, coarse >> delay(m, shift[:2], 1), name="aligned")
        octave = narrowed(m, shift - min_shift, self._shift, "octave")
        first = narrowed(
            m, (octave << mantissa_bits) + Mux(delay(m, below, 3), mirror, 0), self._address, "first"
        )
        address = narrowed(m, first + aligned[point:], self._address, "address")
        return address, narrowed(m, aligned[:point] & mask, self._multiplier.b, "fraction")


def bit_length(m: Module, value: Value) -> Value:
    """int.bit_length, as a tree of multiplexers."""

    def leading_one(bits: Value) -> Value:
        if len(bits) <= 2:
            return bits[1:] if len(bits) == 2 else Const(0, 1)
        half = 1 << ceil_log2(len(bits)) - 1
        position = Signal(ceil_log2(len(bits)))
        upper, lower = leading_one(bits[half:]), leading_one(bits[:half])
        m.d.comb += position.eq(Mux(bits[half:].any(), upper | half, lower))
        return position

    return leading_one(value.shift_left(1))
