"""A core behind a serial line: 8 data bits, no parity, one stop bit.

A request is a byte of flags and then a vector's codes. The reply is the core's packet. Both put the low byte
of a word first. Flag 1 starts a sequence. If a request breaks off, a pause drops it and resets the core.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from amaranth import Cat, ClockDomain, ClockSignal, Const, Instance, Module, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import count, delay, register

PAUSE_BITS = 2**14
"""The pause, in bit times: 0.14 s at 115 200 baud."""
_RESET_CYCLES = 256
"""Block RAM on an iCE40 reads wrongly for the first microseconds after configuration."""
FRAME_BITS = 10


class PortWidths(NamedTuple):
    """The widths of a core's ports, without its clock and reset."""

    inputs: dict[str, int]
    outputs: dict[str, int]


def receive(m: Module, rx: Value, divisor: int) -> tuple[Value, Value]:
    """A pulse for each byte, and the byte, which is sampled in the middle of each bit."""
    line = ~delay(m, ~rx, 2)
    busy, phase, byte = Signal(), Signal(range(divisor)), Signal(8, reset_less=True)
    sample = busy & (phase == 0)
    bit, stop = count(m, FRAME_BITS - 1, sample, "rx_bit")
    with m.If(~busy):
        m.d.sync += [busy.eq(~line), phase.eq(divisor // 2 - 1)]
    with m.Elif(sample):
        m.d.sync += [busy.eq(~stop), phase.eq(divisor - 1)]
    with m.Else():
        m.d.sync += phase.eq(phase - 1)
    with m.If(sample & ~stop & (bit != 0)):
        m.d.sync += byte.eq(Cat(byte[1:], line))
    return register(m, sample & stop & line, "received", reset=True), byte


def transmit(m: Module, valid: Value, byte: Value, divisor: int) -> tuple[Value, Value]:
    """Whether the byte is taken in this cycle, and the line."""
    busy, frame = Signal(), Signal(FRAME_BITS - 1, init=-1 % 2 ** (FRAME_BITS - 1))
    step = busy & count(m, divisor - 1, busy, "tx_phase")[1]
    _, stop = count(m, FRAME_BITS - 1, step, "tx_bit")
    with m.If(valid & ~busy):
        m.d.sync += [busy.eq(1), frame.eq(Cat(Const(0, 1), byte))]
    with m.Elif(step):
        m.d.sync += [busy.eq(~stop), frame.eq(Cat(frame[1:], Const(1, 1)))]
    return valid & ~busy, frame[0]


class SerialCore(wiring.Component):
    """The core of `manifest` between `rx` and `tx`, at `divisor` cycles a bit. It resets itself at power-up.

    Those of the core's inputs that the serial line has no use for are held low. Each name in `high` is
    an output that stays high.
    """

    def __init__(
        self, manifest: Mapping[str, Any], ports: PortWidths, divisor: int, high: Sequence[str] = ()
    ) -> None:
        self._manifest, self._ports, self._divisor, self._high = manifest, ports, divisor, high
        super().__init__({"clk": In(1), "rx": In(1), "tx": Out(1)} | dict.fromkeys(high, Out(1)))

    def elaborate(self, platform: Any) -> Module:
        top, m = Module(), Module()
        top.domains.sync = clock = ClockDomain(reset_less=True)
        top.d.comb += [clock.clk.eq(self.clk), *(getattr(self, pin).eq(1) for pin in self._high)]
        age, broken_off = Signal(range(_RESET_CYCLES + 1)), Signal()
        top.d.sync += age.eq(age + ~age[-1])
        reset = register(top, ~age[-1] | broken_off, "reset")
        top.submodules.bridge = ResetInserter(reset)(m)

        inputs, outputs = ({n: Signal(width, name=n) for n, width in side.items()} for side in self._ports)
        accepts, offers, word = (outputs[name] for name in ("s_axis_tready", "m_axis_tvalid", "m_axis_tdata"))
        self._requests(m, inputs, accepts, broken_off)
        byte, last_byte = count(m, len(word) // 8 - 1, taken := Signal(), "reply_byte")
        sending, line = transmit(m, offers, word.word_select(byte, 8), self._divisor)
        m.d.comb += [taken.eq(sending), self.tx.eq(line), inputs["m_axis_tready"].eq(sending & last_byte)]
        top.submodules.core = Instance(
            self._manifest["name"],
            *(("i", name, signal) for name, signal in inputs.items()),
            *(("o", name, signal) for name, signal in outputs.items()),
            i_clk=ClockSignal(),
            i_rst=reset,
        )
        return top

    def _requests(self, m: Module, ports: dict[str, Signal], accepts: Value, broken_off: Signal) -> None:
        received, byte = receive(m, self.rx, self._divisor)
        code, valid, within = ports["s_axis_tdata"], ports["s_axis_tvalid"], Signal()
        _, last_byte = count(m, len(code) // 8 - 1, received & within, "code_byte")
        _, last_code = count(m, self._manifest["input"]["beats"] - 1, valid & accepts, "feature")
        starts = ports.get("s_axis_tuser", Signal())
        m.d.comb += ports["s_axis_tlast"].eq(last_code)
        with m.If(valid & accepts):
            m.d.sync += [valid.eq(0), starts.eq(0), within.eq(~last_code)]
        with m.If(received & within):
            m.d.sync += [code.eq(Cat(code[8:], byte)), valid.eq(last_byte)]
        with m.Elif(received):
            m.d.sync += [within.eq(1), starts.eq(byte[0])]

        silence = Signal((PAUSE_BITS * self._divisor).bit_length())
        m.d.sync += [silence.eq(silence + 1), broken_off.eq(silence == PAUSE_BITS * self._divisor)]
        with m.If(received | ~within):
            m.d.sync += silence.eq(0)
