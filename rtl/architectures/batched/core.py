"""The batched core's wiring. Vectors take the places of a batch in turn, and their packets leave in turn."""

from typing import Any, NamedTuple

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import stream

from ...blocks.pipeline import burst, count, credit_counter, delay, part, pick
from ...blocks.readouts import Readout
from ...blocks.scores import LEAD
from ...blocks.stages import KernelStages
from ...blocks.streams import in_turn, queue
from ...shell.framing import frame_scores, send_kernel_values
from ...shell.loader import Codes, load
from ..folded.sequencer import ControlSignals, walk
from .design import BatchedDesign
from .stores import External, OnChip, Store


class Place(NamedTuple):
    """One vector of the batch: whether this pass has it, its slot, and the beats of its kernel values."""

    active: Value
    slot: Value
    beat: Value


class BatchedCore(BatchedDesign):
    """A pass starts as soon as any vector waits, and takes all that do. So none waits for a batch to fill."""

    def build(self, m: Module, ports: Any) -> None:
        release, start, permit, waiting = Signal(), Signal(), Signal(), Signal(self.batch)
        slots = self.batch * self.slots
        loaded = load(part(m, "loader"), ports.s_axis, self.streams, slots, release=release, hold=Const(0))
        limits: Any = {"last_address": self.plan.cycles(self.sizes) - 1, "last_cycle": self.period - 1}
        sequencer = part(m, "sequencer")
        control, finish = walk(
            sequencer, self.plan, limits, waiting=waiting.any(), start=start, permit=permit
        )
        places = [
            self._place(sequencer, number, loaded.codes, control, waiting[number], start=start, finish=finish)
            for number in range(self.batch)
        ]
        store: Store = OnChip()
        if self.image is None:
            m.d.comb += permit.eq(1)
        else:
            store = fetcher = External(
                m,
                ports.m_axi,
                self.image,
                self.runs,
                self.buffered_blocks,
                start=start,
                block_end=control.block_end,
            )
            m.d.comb += permit.eq(fetcher.permit)
            faults = self._faults(m, places, fetcher.fault, finish)
            loaded = loaded._replace(
                error=loaded.error | pick(faults, count(m, slots - 1, release, "oldest")[0])
            )
        values = self._kernel_values(m, store, loaded.codes, control, places)
        framing = part(m, "framing")
        if self.scores is None:
            beats = self.blocks * self.plan.rows_per_channel
            queues = [
                queue(
                    part(m, f"values{v}"),
                    Cat(row),
                    delay(m, place.beat, self.kernel_latency, reset=True),
                    beats * self.slots,
                )
                for v, (row, place) in enumerate(zip(values, places, strict=True))
            ]
            ends = {"last_beat": beats - 1, "last_value_beat": self.streams.packet_beats - 1}
            merged = in_turn(framing, queues, beats)
            sent = send_kernel_values(
                framing, ports.m_axis, merged, self.stages.output, error=loaded.error, **ends
            )
        else:
            scores = in_turn(framing, self._scores(m, store, control, places, values), self.fixed.n_scores)
            readout = Readout(self.readout) if self.readout else None
            if readout is not None:
                m.submodules.readout = readout
            sent = frame_scores(framing, ports.m_axis, self.streams, scores, readout, loaded)
        m.d.comb += release.eq(sent)

    def _place(
        self,
        m: Module,
        number: int,
        codes: Codes,
        control: ControlSignals,
        waiting: Value,
        *,
        start: Value,
        finish: Value,
    ) -> Place:
        arrived = codes.end & (codes.slot[: (self.batch - 1).bit_length()] == number if self.batch > 1 else 1)
        m.d.comb += waiting.eq(credit_counter(m, arrived, start & waiting, self.slots).available)
        active = Signal(name="active")
        with m.If(start):
            m.d.sync += active.eq(waiting)
        slot, _ = count(m, self.slots - 1, finish & active, "slot")
        beat = burst(m, control.block_end & active, self.plan.rows_per_channel, self.plan.spacing)
        return Place(active, slot, beat)

    def _faults(self, m: Module, places: list[Place], fault: Value, finish: Value) -> list[Value]:
        """Whether a read failed in the pass of the vector in each of the loader's slots."""
        flags: list[Value] = []
        for slot in range(self.slots):
            for place in places:
                flags.append(flag := Signal(name="faulty", reset_less=True))
                with m.If(finish & place.active & (place.slot == slot)):
                    m.d.sync += flag.eq(fault)
        return flags

    def _kernel_values(
        self, m: Module, store: Store, codes: Codes, control: ControlSignals, places: list[Place]
    ) -> list[list[Value]]:
        stages = [[KernelStages(self.stages) for _ in range(self.plan.channels)] for _ in places]
        channels = [channel for row in stages for channel in row]
        for number, channel in enumerate(channels):
            m.submodules[f"stages{number}"] = channel
        for number, (reducer, settings) in enumerate(zip(self.reducers, self.contents_of, strict=True)):
            slots = [place.slot for place in places]
            sums = reducer.build_batch(part(m, reducer.lane.name), settings, store, codes, control, slots)
            for channel, total in zip(channels, [total for row in sums for total in row], strict=True):
                m.d.comb += channel.reductions[number].eq(delay(m, total, self.reduced - reducer.latency))
        return [[channel.value for channel in row] for row in stages]

    def _scores(
        self, m: Module, store: Store, control: ControlSignals, places: list[Place], values: list[list[Value]]
    ) -> list[stream.Interface]:
        assert self.scores is not None
        stage, wait, shared = self.scores, self.kernel_latency - LEAD, part(m, "coefficients")
        phase = burst(shared, delay(shared, control.beat, wait, reset=True), stage.phases)
        ends = OnChip().read(
            shared, self.group_ends, phase & count(shared, stage.phases - 1, phase, "phase")[1]
        )
        word, streams = Cat(ends, store.read(shared, self.coefficients, phase)), []
        for number, (place, row) in enumerate(zip(places, values, strict=True)):
            own = part(m, f"scores{number}")
            beat = delay(own, place.beat, wait, reset=True)
            streams.append(
                stage.weigh(own, word, self.biases, {}, beat, burst(own, beat, stage.phases), row, self.slots)
            )
        return streams
