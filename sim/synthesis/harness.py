"""A core behind four pins, so that any package holds it and every path through its ports is timed."""

from collections.abc import Mapping

from amaranth import Cat, ClockSignal, Instance, Module, ResetSignal, Signal
from amaranth.back import rtlil

PORTS = ("clk", "rst", "serial_in", "serial_out")


def harness(core: str, top: str, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> str:
    """RTLIL of `top`, in which a shift register feeds the core's inputs and another gathers its outputs."""
    m, serial_in, serial_out = Module(), Signal(name=PORTS[2]), Signal(name=PORTS[3])
    fed = {name: Signal(width, name=name, reset_less=True) for name, width in inputs.items()}
    given = {name: Signal(width, name=name) for name, width in outputs.items()}
    reset, gathered = Signal(reset_less=True), Signal(sum(outputs.values()), reset_less=True)
    m.submodules.core = Instance(
        core,
        ("i", "clk", ClockSignal()),
        ("i", "rst", reset),
        *(("i", name, signal) for name, signal in fed.items()),
        *(("o", name, signal) for name, signal in given.items()),
    )
    m.d.sync += [
        reset.eq(ResetSignal()),
        Cat(*fed.values()).eq(Cat(serial_in, *fed.values())),
        gathered.eq(gathered.shift_left(1) ^ Cat(*given.values())),
    ]
    m.d.comb += serial_out.eq(gathered[-1])
    return rtlil.convert(m, name=top, ports=[serial_in, serial_out], emit_src=False)
