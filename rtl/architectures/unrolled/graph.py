"""Arithmetic on ranges of integers, with registers wherever a path would outlast the clock's period."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value

from ....silicon.fixed.integers import Span
from ...blocks import cells
from ...blocks.multiplier import Multiplier
from ...blocks.pipeline import register, shape_of, truth_table

# Delays in ns on an ECP5 of speed grade 6, each with the short wire that leads to it.
REGISTER_NS, LUT_NS, CARRY_NS, CARRY_BIT_NS, RAM_NS, DSP_NS = 0.9, 1.3, 1.75, 0.04, 1.5, 5.5
SPREAD_NS = 0.35
"""Block RAMs lie all over the chip. The wires to and from n of them take √n times this."""
LOGIC_TABLE_BITS = 6


@dataclass(frozen=True, eq=False)
class Net:
    """An integer within `span`. It is `form(m, *operands)`, and settles `ns` into `cycle`.

    Its operands are taken `cycles` earlier. `depth` counts the adders on its longest path.
    """

    span: Span
    form: Callable[..., Value] | None = None
    operands: tuple["Net", ...] = ()
    cycle: int = 0
    ns: float = 0
    cycles: int = 0
    depth: int = 0
    multipliers: Sequence[tuple[int, int, int]] = field(default=())

    @property
    def is_constant(self) -> bool:
        return self.span.low == self.span.high


def constant(value: int) -> Net:
    return Net(Span(int(value), int(value)))


class Graph:
    """Makes nets, for a clock of this period and about so many block RAMs.

    An operation that takes longer than the period has a cycle to itself.
    """

    def __init__(self, period_ns: float, brams: float = 0) -> None:
        self._ram_ns = RAM_NS + SPREAD_NS * brams**0.5
        self._budget, self._nets = period_ns - REGISTER_NS, list[Net]()

    def net(
        self,
        span: Span,
        form: Callable[..., Value],
        *operands: Net,
        ns: float = 0,
        cycles: int = 0,
        ns_after: float = 0,
        multipliers: Sequence[tuple[int, int, int]] = (),
    ) -> Net:
        """An operation of `ns`, followed by `cycles` registers of its own and then `ns_after`."""
        if span.low == span.high:
            return constant(span.low)
        cycle, start = max((operand.cycle, operand.ns) for operand in operands)
        if start and ns and start + ns > self._budget:
            cycle, start = cycle + 1, 0
        depth, settled = max(o.depth for o in operands) + (ns > 0), ns_after if cycles else start + ns
        self._nets.append(Net(span, form, operands, cycle + cycles, settled, cycles, depth, multipliers))
        return self._nets[-1]

    def add(self, a: Net, b: Net, sign: int = 1, shift: int = 0, span: Span | None = None) -> Net:
        """a + sign · b · 2^shift. `span` is its range, if that is known better than from theirs."""
        if b.span == (0, 0):
            return a
        ends = [sign * end << shift for end in b.span]
        span = span or Span(a.span.low + min(ends), a.span.high + max(ends))

        def form(m: Module, x: Value, y: Value) -> Value:
            upper = x.shift_right(shift) + y if sign > 0 else x.shift_right(shift) - y
            lower = Cat(x[:shift], *[x[-1] if x.shape().signed else Const(0, 1)] * (shift - len(x)))
            return Cat(lower, _apart(m, upper, span.bits - shift))

        return self.net(span, form, a, b, ns=CARRY_NS + CARRY_BIT_NS * max(span.bits - shift, 0))

    def within(self, a: Net, span: Span) -> Net:
        """`a`, which is known to lie in `span` too."""
        return self.net(Span(max(a.span.low, span.low), min(a.span.high, span.high)), lambda _, x: x, a)

    def shifted(self, a: Net, places: int) -> Net:
        """⌊a · 2^places⌋."""
        span = Span(*(end << places if places >= 0 else end >> -places for end in a.span))
        return self.net(span, lambda _, x: x.shift_left(places), a) if places else a

    def rounded(self, a: Net, places: int) -> Net:
        """a / 2^places, rounded half up."""
        return self.shifted(self.add(self.shifted(a, 1 - places), constant(1)), -1) if places else a

    def less(self, a: Net, b: Net) -> Net:
        """1 if a < b, and otherwise 0."""
        gap = self.add(a, b, -1)
        return self.net(Span(int(gap.span.high < 0), int(gap.span.low < 0)), lambda _, x: x[-1], gap)

    def choose(self, flag: Net, yes: Net, no: Net, span: Span | None = None) -> Net:
        if flag.is_constant:
            return yes if flag.span.low else no
        span = span or Span(min(yes.span.low, no.span.low), max(yes.span.high, no.span.high))
        return self.net(span, lambda _, *values: Mux(*values), flag, yes, no, ns=LUT_NS)

    def ordered(self, a: Net, b: Net) -> tuple[Net, Net]:
        """The smaller and the larger."""
        flag = self.less(a, b)
        lower, upper = (Span(*map(extreme, a.span, b.span)) for extreme in (min, max))
        return self.choose(flag, a, b, lower), self.choose(flag, b, a, upper)

    def absolute(self, a: Net) -> Net:
        span = Span(max(a.span.low, -a.span.high, 0), max(-a.span.low, a.span.high))
        return self.choose(self.less(a, constant(0)), self.add(constant(0), a, -1), a, span)

    def multiply(self, a: Net, b: Net) -> Net:
        """a · b in DSP blocks, where neither is a constant."""
        corners, block = (
            [x * y for x in a.span for y in b.span],
            Multiplier(shape_of(a.span), shape_of(b.span)),
        )
        timing = {"ns": DSP_NS, "ns_after": LUT_NS}
        span = Span(min(corners), max(corners))
        return self.net(
            span, block.build, a, b, cycles=block.latency, multipliers=block.multipliers, **timing
        )

    def table(self, a: Net, entries: Sequence[int]) -> Net:
        """entries[a − its lowest value]. The low bits of `a` are the address as they stand."""
        if (span := Span(min(entries), max(entries))).low == span.high:
            return constant(span.low)
        bits, name = (len(entries) - 1).bit_length(), f"table{len(self._nets)}"
        padded = [*entries, *[entries[-1]] * (2**bits - len(entries))]
        turn = -a.span.low % 2**bits
        words = [entry % 2**span.bits for entry in padded[turn:] + padded[:turn]]
        if bits <= LOGIC_TABLE_BITS:
            return self.net(
                span, lambda _, x: truth_table(words, span.bits, x[:bits]), a, ns=LUT_NS * (1 + (bits > 4))
            )

        def form(m: Module, x: Value) -> Value:
            return cells.ram(m, name, span.bits, len(words), x[:bits], words)

        return self.net(span, form, a, ns=self._ram_ns, cycles=cells.Ram.LATENCY, ns_after=self._ram_ns)

    def last_cycle(self, outputs: Sequence[Net]) -> int:
        """The cycle in which all of `outputs` can pass one more LUT, and enter a register."""
        return max(net.cycle + (net.ns + LUT_NS > max(self._budget, LUT_NS)) for net in outputs)

    def needed(self, outputs: Sequence[Net]) -> Iterator[Net]:
        """The nets that `outputs` rest on, operands first."""
        live = set(outputs)
        for net in reversed(self._nets):
            if net in live:
                live.update(net.operands)
        return (net for net in self._nets if net in live)

    def build(self, m: Module, inputs: dict[Net, Value], outputs: Sequence[Net]) -> list[Value]:
        """The values of `outputs`, `last_cycle` cycles after those of `inputs`."""
        copies = {net: [value] for net, value in inputs.items()}

        def at(net: Net, cycle: int) -> Value:
            if net.is_constant:
                return Const(net.span.low, shape_of(net.span))
            while len(copies[net]) <= cycle - net.cycle:
                copies[net].append(register(m, copies[net][-1], "held"))
            return copies[net][cycle - net.cycle]

        for net in self.needed(outputs):
            assert net.form is not None
            copies[net] = [value := Signal(shape_of(net.span), name="net")]
            m.d.comb += value.eq(
                net.form(m, *(at(operand, net.cycle - net.cycles) for operand in net.operands))
            )
        cycle = self.last_cycle(outputs)
        return [at(net, cycle) for net in outputs]


def _apart(m: Module, total: Value, bits: int) -> Value:
    """The low `bits` of a sum, written so that Yosys cannot merge its adder with the next one.

    It would join them with full adders in LUTs, at twice the size of carry chains. The two XORs cost nothing.
    """
    kept = Signal(max(bits, 1), name="sum")
    m.d.comb += kept.eq(total)
    return Cat(kept[:-1], kept[-1] ^ kept[0] ^ kept[0])
