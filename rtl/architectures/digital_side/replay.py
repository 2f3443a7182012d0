"""A stand-in for the analog arrays in simulation, which plays back what a Die's ADCs gave."""

from typing import Any

import numpy as np
from amaranth import Cat, ClockSignal, Instance, Module, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from ....silicon.device.array import Array
from ....silicon.device.deployment import Deployment
from ...blocks.memory import pack


class Replay(wiring.Component):
    """The module `name`, which is `side` as Verilog, with only its streams left open.

    Its arrays answer as the die does for the input `codes`, after pauses of random length. If a plane or a
    control wire is ever not the one that the die was given, `m_axis_tuser` stays high.
    """

    def __init__(
        self, name: str, side: wiring.Signature, deployment: Deployment, codes: np.ndarray, first: int
    ) -> None:
        self._name, self._side, self._first = name, side, first
        self._runs = [
            (a, form.inputs(codes)) for a, form in zip(deployment.arrays, deployment.operands, strict=True)
        ]
        super().__init__({stream: side.members[stream] for stream in ("s_axis", "m_axis")})

    def elaborate(self, platform: Any) -> Module:
        m, inner = Module(), self._side.create(path=("side",))
        ports = [
            ("i" if member.flow == wiring.In else "o", "_".join(path), value)
            for path, member, value in self._side.flatten(inner)
        ]
        m.submodules.side = Instance(self._name, *ports, i_clk=ClockSignal(), i_rst=ResetSignal())
        wiring.connect(m, wiring.flipped(self.s_axis), inner.s_axis)
        wiring.connect(m, wiring.flipped(self.m_axis), inner.m_axis)
        noise, misdriven = Signal(16, init=1), Signal()
        m.d.sync += noise.eq(Cat(noise[15] ^ noise[13] ^ noise[12] ^ noise[10], noise))
        for number, (array, inputs) in enumerate(self._runs):
            port = getattr(inner, f"array{number}")
            m.d.comb += port.done.eq(noise[number % 16] | noise[(number + 5) % 16])
            wrong = self._play(m, f"array{number}", port, array, inputs)
            with m.If(wrong):
                m.d.sync += misdriven.eq(1)
        m.d.comb += self.m_axis.tuser.eq(inner.m_axis.tuser | misdriven)
        return m

    def _play(self, m: Module, name: str, port: Any, array: Array, inputs: np.ndarray) -> Value:
        """Answer on `port`, and give whether it is driven wrongly in this cycle."""
        schedule, n = array.schedule, len(inputs)
        driven = np.zeros((n, schedule.cycles, 1 + array.placement.width), np.uint8)
        driven[:, schedule.clock_of_cycle, 0] = 1
        driven[:, schedule.clock_of_cycle, 1:] = schedule.slice(array.applied(inputs))[
            :, schedule.plane_of_cycle
        ]
        step = port.done & (port.drive | port.resample if schedule.resample else port.drive)
        cycle = Signal(range(n * schedule.cycles + 1))
        m.d.sync += cycle.eq(cycle + step)
        due = _recording(m, f"{name}_planes", driven.reshape(n * schedule.cycles, -1), 1, cycle + step)
        if schedule.resample:
            bits = array.bitstreams(inputs, self._first).reshape(n, -1, schedule.cycles).transpose(0, 2, 1)
            m.d.comb += port.bits.eq(
                _recording(m, f"{name}_bits", bits.reshape(n * schedule.cycles, -1), 1, cycle + step)
            )
        else:
            codes = np.moveaxis(array.codes(inputs, self._first), -1, 1).repeat(schedule.integrate, axis=1)
            codes = codes.reshape(-1, array.tiles * array.weight_bits)
            address = (cycle - 1) * array.shape[0] + port.row
            m.d.comb += port.codes.eq(_recording(m, f"{name}_codes", codes, array.chip.adc.bits, address))
        return step & ((port.drive != due[0]) | port.drive & (port.plane != due[1:]))


def _recording(m: Module, name: str, fields: np.ndarray, bits: int, address: Value) -> Value:
    """The row of `fields` at `address`, a cycle later."""
    m.submodules[name] = memory = Memory(
        shape=fields.shape[1] * bits, depth=len(fields) + 1, init=pack(fields, bits)
    )
    port = memory.read_port()
    m.d.comb += port.addr.eq(address)
    return port.data
