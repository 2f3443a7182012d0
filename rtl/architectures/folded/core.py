"""The folded core's wiring, from input to output: loader, sequencer, reducers, stages, scores, framing."""

from typing import Any

from amaranth.hdl import Const, Module, Signal, Value

from ...blocks import memory
from ...blocks.pipeline import delay, part
from ...blocks.readouts import Readout
from ...blocks.scores import LEAD
from ...blocks.settings import LoadPort, Loads
from ...blocks.stages import KernelStages
from ...shell.framing import frame_kernel_values, frame_scores
from ...shell.loader import Loaded, load
from ...shell.registers import serve
from .design import FoldedDesign
from .sequencer import ControlSignals, sequence


class FoldedCore(FoldedDesign):
    """The loader admits a vector only when every buffer has a slot for it, so the pipeline never stalls."""

    def build(self, m: Module, ports: Any) -> None:
        loads = {setting.name: LoadPort(setting) for setting in self.writable}
        limits = {setting.name: memory.limit(m, setting, loads) for setting in self.initial["limits"]}
        release, hold, permit = Signal(), Signal(), Signal()
        held, permitted = hold if self.registers else Const(0), Const(1) if self.scores else permit
        loaded = load(part(m, "loader"), ports.s_axis, self.streams, self.slots, release=release, hold=held)
        control = sequence(
            part(m, "sequencer"), self.plan, self.slots, limits, arrived=loaded.codes.end, permit=permitted
        )
        values = self._kernel_values(m, loads, loaded, control, limits.get("last_beat", 0))
        if self.scores:
            beat = delay(m, control.beat, self.kernel_latency - LEAD, reset=True)
            scores = self.scores.build(
                part(m, "scores"), self.initial["scores"], loads, beat, values, self.slots
            )
            readout = Readout(self.readout) if self.readout else None
            if readout is not None:
                _attach(m, "readout", readout, loads)
            sent = frame_scores(part(m, "framing"), ports.m_axis, self.streams, scores, readout, loaded)
            m.d.comb += release.eq(sent)
        else:
            sent, room = frame_kernel_values(
                part(m, "framing"),
                ports.m_axis,
                self.plan,
                values,
                delay(m, control.beat, self.kernel_latency, reset=True),
                latency=self.kernel_latency,
                block_end=control.block_end,
                last_beat=limits["last_beat"],
                last_value_beat=limits["last_value_beat"],
                error=loaded.error,
            )
            m.d.comb += [release.eq(sent), permit.eq(room)]
        if self.registers:
            m.d.comb += hold.eq(serve(part(m, "registers"), ports.s_axil, self.registers, loads, loaded.idle))

    def _kernel_values(
        self, m: Module, loads: Loads, loaded: Loaded, control: ControlSignals, last_beat: Value | int
    ) -> list[Value]:
        channels = [KernelStages(self.stages) for _ in range(self.plan.channels)]
        for number, stages in enumerate(channels):
            _attach(m, f"stages{number}", stages, loads)
        for number, reducer in enumerate(self.reducers):
            name = reducer.lane.name
            sums = reducer.build(part(m, name), self.initial[name], loads, loaded.codes, control, last_beat)
            for stages, total in zip(channels, sums, strict=True):
                m.d.comb += stages.reductions[number].eq(delay(m, total, self.reduced - reducer.latency))
        return [stages.value for stages in channels]


def _attach(m: Module, name: str, component: KernelStages | Readout, loads: Loads) -> None:
    m.submodules[name] = component
    for setting, port in component.loads.items():
        m.d.comb += [port.addr.eq(loads[setting].addr), port.data.eq(loads[setting].data)]
        m.d.comb += port.en.eq(loads[setting].en)
