"""One reduction: its input buffer, its support memory, its lanes and their adder trees."""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, unsigned

from ....silicon.fixed.reductions import Reduction
from ...blocks import memory
from ...blocks.lanes import Lane, TableLane
from ...blocks.pipeline import (
    adder_tree,
    ceil_div,
    count,
    delay,
    index_shape,
    narrowed,
    part,
    register,
    split,
    tree_latency,
)
from ...blocks.plan import Plan
from ...blocks.settings import Loads, Setting
from ...shell.loader import Codes
from .sequencer import ControlSignals

OPERANDS = memory.LATENCY + 1
"""The cycles from a step's issue to its operands."""


class Reducer:
    """Each channel's reduction comes `latency` cycles after the sequencer's `beat`.

    Sums are formed modulo 2^width, which is exact because the whole reduction is known to fit.
    """

    def __init__(self, lane: Lane, reduction: Reduction, plan: Plan, width: int, blocks: int) -> None:
        self.lane, self.plan, self.width, self.blocks = lane, plan, width, blocks
        self.columns = np.sort(reduction.columns)
        if (np.diff(self.columns) == 0).any():
            raise ValueError("a kernel that reads one feature twice in the same sum cannot be built")
        self._padding = width * plan.steps - len(self.columns)
        self.has_offsets = lane.has_offsets and bool(
            lane.reloadable or lane.offsets(reduction, self._padding).any()
        )
        self._summed = OPERANDS + lane.latency + tree_latency(width) + (plan.steps > 1)
        self._serial = self._summed + (plan.rows_per_channel > 1) - 1
        self.latency = self._serial + self.has_offsets
        self.multipliers = [(a, b, n * width * plan.rows) for a, b, n in lane.multipliers]

    def settings(self, reduction: Any, order: np.ndarray) -> list[Setting]:
        """The memories, with the rows in `order`. Padding repeats the last row, so it stays in range."""
        lane, plan, by_column = self.lane, self.plan, np.argsort(reduction.columns)
        entries = np.pad(lane.entries(reduction)[order.ravel()][:, by_column], ((0, 0), (0, self._padding)))
        fields = entries.reshape(-1, plan.rows, plan.steps, self.width).swapaxes(1, 2)
        words = memory.pack(fields.reshape(-1, plan.rows * self.width), lane.stored.width)
        shape = unsigned(plan.rows * self.width * lane.stored.width)
        settings = [Setting(f"{lane.name}_support", shape, words, self.blocks * plan.steps)]
        if self.has_offsets:
            words = memory.pack(lane.offsets(reduction, self._padding)[order], lane.total.width)
            shape = unsigned(plan.channels * lane.total.width)
            settings.append(
                Setting(f"{lane.name}_offsets", shape, words, self.blocks * plan.rows_per_channel)
            )
        if isinstance(lane, TableLane):
            settings += lane.tables(reduction, by_column, self.width, plan.steps, plan.rows)
        return settings

    def build(
        self,
        m: Module,
        settings: list[Setting],
        loads: Loads,
        codes: Codes,
        control: ControlSignals,
        last_beat: Value | int,
    ) -> list[Value]:
        lane, plan = self.lane, self.plan
        inputs = self._inputs(m, codes, control)
        stored = split(memory.read_setting(m, settings[0], delay(m, control.address, 1), loads), lane.stored)
        first = delay(m, control.step == 0, self._summed - 1)
        step = delay(m, control.step, OPERANDS) if isinstance(lane, TableLane) else control.step
        sums: list[Value] = []
        for row in range(plan.rows):
            terms = [lane.term(m, x, stored[row * self.width + at]) for at, x in enumerate(inputs)]
            if isinstance(lane, TableLane):
                tables = settings[1 + self.has_offsets :]
                terms = [
                    lane.look_up(part(m, f"lane{row}_{at}"), tables[at % len(tables)], address, step, loads)
                    for at, address in enumerate(terms)
                ]
            sums.append(self._accumulated(m, adder_tree(m, terms, lane.total), first))
        values = self._serialised(m, sums, control)
        if not self.has_offsets:
            return values
        beat, _ = count(
            m, last_beat, delay(m, control.beat, self._serial - memory.LATENCY, reset=True), "beat"
        )
        offsets = split(memory.read_setting(m, settings[1], beat, loads), lane.total)
        return [narrowed(m, a + b, lane.total, "reduction") for a, b in zip(values, offsets, strict=True)]

    def _inputs(self, m: Module, codes: Codes, control: ControlSignals) -> list[Value]:
        """Gather this reduction's columns into words, and read them back a step at a time."""
        wanted = Const(sum(1 << int(column) for column in self.columns), 2 ** len(codes.position))
        take = codes.valid & wanted.bit_select(codes.position, 1)
        place, step = Signal(self.width, init=1), Signal(index_shape(self.plan.steps))
        word = Signal(self.width * self.lane.code.width, reset_less=True)
        for at, field in enumerate(split(word, self.lane.code)):
            with m.If(take & place[at]):
                m.d.sync += field.eq(codes.code)
        with m.If(codes.end):
            m.d.sync += [place.eq(1), step.eq(0)]
        with m.Elif(take):
            m.d.sync += [place.eq(place.rotate_left(1)), step.eq(step + place[-1])]
        address = register(m, Cat(step, codes.slot), "write_address")
        write = memory.Write(address, word, register(m, take, "write", reset=True))
        stored = memory.read(
            m, "input", len(word), 2 ** len(address), Cat(control.step, control.slot), write=write
        )

        live_steps = [ceil_div(len(self.columns) - at, self.width) for at in range(self.width)]
        live = {
            n: delay(m, control.step < n, memory.LATENCY) for n in sorted(set(live_steps) - {self.plan.steps})
        }
        return [
            register(m, Mux(live[n], x, 0) if n in live else x, "x")
            for x, n in zip(split(stored, self.lane.code), live_steps, strict=True)
        ]

    def _accumulated(self, m: Module, term: Value, first: Value) -> Value:
        if self.plan.steps == 1:
            return term
        total = Signal(self.lane.total, reset_less=True, name="accumulator")
        m.d.sync += total.eq(Mux(first, term, total + term))
        return total

    def _serialised(self, m: Module, sums: list[Value], control: ControlSignals) -> list[Value]:
        """A block's sums, one beat of `channels` at a time."""
        if self.plan.rows_per_channel == 1:
            return sums
        queue = Signal(len(Cat(sums)), reset_less=True)
        beat_bits = self.plan.channels * self.lane.total.width
        finished, sent = delay(m, control.block_end, self._summed), delay(m, control.beat, self._serial)
        with m.If(finished):
            m.d.sync += queue.eq(Cat(sums))
        with m.Elif(sent):
            m.d.sync += queue.eq(queue[beat_bits:])
        return split(queue[:beat_bits], self.lane.total)
