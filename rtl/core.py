"""The core: a kernel machine between two AXI4-Stream ports."""

from typing import Any

from amaranth.hdl import Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from . import memory
from .datapath.framing import frame_kernel_values, frame_scores
from .datapath.loader import Loaded, load
from .datapath.scores import LEAD
from .datapath.sequencer import Schedule, sequence
from .datapath.streams import axi_stream
from .design import Design
from .pipeline import delay, part
from .readouts import Readout
from .registers import RegisterMap, axi_lite, serve
from .stages import KernelStages
from .stages.settings import LoadPort


class Core(wiring.Component):
    """Input codes in on `s_axis`, one packet a vector out on `m_axis`, and `s_axil` if it is reloadable.

    The loader admits a vector only when every buffer has a slot for it, so the pipeline from the lanes to the
    partial sums never stalls. No output depends on an input within a cycle.
    """

    s_axis: Any
    m_axis: Any
    s_axil: Any

    def __init__(self, design: Design) -> None:
        self.design = design
        self.registers = RegisterMap.of(design) if design.options.reloadable else None
        members = {
            "s_axis": In(axi_stream(design.input_bits, user=design.sequences)),
            "m_axis": Out(axi_stream(design.field_bits * design.values_per_beat)),
        }
        if self.registers:
            members["s_axil"] = In(axi_lite(self.registers.address_bits))
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        fixed, plan = design.fixed, design.plan
        loads = {setting.name: LoadPort(setting) for setting in design.writable}
        limits = {setting.name: memory.limit(m, setting, loads) for setting in design.initial["limits"]}
        release, hold, permit = Signal(), Signal(), Signal()
        loaded = load(
            part(m, "loader"),
            self.s_axis,
            n_features=fixed.n_features,
            bits=fixed.bits,
            slots=design.slots,
            release=release,
            hold=hold if self.registers else Const(0),
        )
        schedule = sequence(
            part(m, "sequencer"),
            plan,
            arrived=loaded.codes.end,
            slots=design.slots,
            last_address=limits["last_address"],
            last_cycle=limits["last_cycle"],
            permit=Const(1) if design.scores else permit,
        )
        values = self._kernel_values(m, loads, loaded, schedule, limits.get("last_beat", 0))
        if design.scores:
            m.d.comb += release.eq(self._scores(m, loads, loaded, schedule, values))
        else:
            sent, room = frame_kernel_values(
                part(m, "framing"),
                self.m_axis,
                plan,
                values,
                delay(m, schedule.beat, design.kernel_latency, reset=True),
                latency=design.kernel_latency,
                block_end=schedule.block_end,
                last_beat=limits["last_beat"],
                last_value_beat=limits["last_value_beat"],
                error=loaded.error,
            )
            m.d.comb += [release.eq(sent), permit.eq(room)]
        if self.registers:
            m.d.comb += hold.eq(serve(part(m, "registers"), self.s_axil, self.registers, loads, loaded.idle))
        return m

    def _kernel_values(
        self,
        m: Module,
        loads: dict[str, LoadPort],
        loaded: Loaded,
        schedule: Schedule,
        last_beat: Value | int,
    ) -> list[Value]:
        design = self.design
        channels = [KernelStages(design.stages) for _ in range(design.plan.channels)]
        for number, stages in enumerate(channels):
            _attach(m, f"stages{number}", stages, loads)
        for number, reducer in enumerate(design.reducers):
            name = reducer.lane.name
            sums = reducer.build(
                part(m, name), design.initial[name], loads, loaded.codes, schedule, last_beat
            )
            for stages, total in zip(channels, sums, strict=True):
                m.d.comb += stages.reductions[number].eq(delay(m, total, design.reduced - reducer.latency))
        return [stages.value for stages in channels]

    def _scores(
        self, m: Module, loads: dict[str, LoadPort], loaded: Loaded, schedule: Schedule, values: list[Value]
    ) -> Value:
        design = self.design
        assert design.scores is not None
        beat = delay(m, schedule.beat, design.kernel_latency - LEAD, reset=True)
        scores = design.scores.build(
            part(m, "scores"), design.initial["scores"], loads, beat, values, design.slots
        )
        readout = Readout(design.readout) if design.readout else None
        if readout is not None:
            _attach(m, "readout", readout, loads)
        return frame_scores(
            part(m, "framing"),
            self.m_axis,
            scores,
            design.fixed.n_scores,
            readout,
            start=loaded.start,
            error=loaded.error,
            show_scores=design.options.output == "scores",
        )


def _attach(m: Module, name: str, component: KernelStages | Readout, loads: dict[str, LoadPort]) -> None:
    m.submodules[name] = component
    for setting, port in component.loads.items():
        m.d.comb += [port.addr.eq(loads[setting].addr), port.data.eq(loads[setting].data)]
        m.d.comb += port.en.eq(loads[setting].en)
