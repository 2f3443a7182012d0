"""All that surrounds a die's analog arrays, between the same two streams as an FPGA core."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib.wiring import Out

from ....silicon.device.deployment import Deployment
from ....silicon.fixed.integers import Span
from ...blocks import memory
from ...blocks.pipeline import burst, count, delay, part, shape_of
from ...blocks.plan import Plan
from ...blocks.readouts import Readout, ReadoutPlan
from ...blocks.scores import LEAD, ScoreStage
from ...blocks.stages import KernelStages, StagePlan
from ...shell.design import Design
from ...shell.framing import frame_scores
from ...shell.loader import Codes, load
from ...shell.packets import Streams
from .reducer import ArrayReducer, read_constants

_HANDOVERS = 8
_REPLAY_ARRAY_CYCLE = 4
"""More clock cycles than an array's cycle takes in the testbench, on average."""


class DigitalSide(Design):
    """Input codes in on `s_axis`, packets out on `m_axis`, and `array0`, `array1`, … for the reductions.

    It holds the constants of one deployment: the ADCs' ranges, and the die's trim if it has one. It takes one
    vector at a time. After the last conversion, a kernel value takes a cycle for each of its coefficients.
    """

    def __init__(self, deployment: Deployment, name: str) -> None:
        if not isinstance(deployment, Deployment):
            raise ValueError(
                f"the digital side is made from die.deploy(...), not {type(deployment).__name__}"
            )
        super().__init__(fixed := deployment.fixed, name)
        parts = zip(fixed.reductions, deployment.operands, deployment.arrays, strict=True)
        self._reducers = {f"array{i}": ArrayReducer(*part) for i, part in enumerate(parts)}
        score = shape_of(Span(min(fixed.score_span.low, -1), fixed.score_span.high))
        self._stages = StagePlan(fixed)
        self._scores = ScoreStage(fixed, Plan(fixed.groups.fan_out, (1,)), self._stages.output, score)
        self._readout = None if fixed.classes is None else ReadoutPlan(fixed, score)
        self.streams = Streams.of_scores(fixed, score)

    def ports(self) -> dict[str, Any]:
        return super().ports() | {name: Out(reducer.signature) for name, reducer in self._reducers.items()}

    def timeout_cycles(self) -> int:
        fixed, scores = self.fixed, self._scores
        converting = max(reducer.most_cycles(_REPLAY_ARRAY_CYCLE) for reducer in self._reducers.values())
        weighing = scores.beats * scores.plan.spacing + scores.latency + fixed.n_scores * scores.terms
        reading = self._readout.interval if self._readout else 0
        pipeline = memory.LATENCY + self._read_latency + self._stages.latency + _HANDOVERS
        return fixed.n_features + converting + pipeline + weighing + reading

    @property
    def _read_latency(self) -> int:
        return max(reducer.read_latency for reducer in self._reducers.values())

    def build(self, m: Module, ports: Any) -> None:
        fixed, plan = self.fixed, self._scores.plan
        release, row, waiting = Signal(), Signal(range(max(fixed.n_support, 2))), Signal()
        loaded = load(part(m, "loader"), ports.s_axis, self.streams, slots=1, release=release, hold=Const(0))
        features = _gathered(m, loaded.codes, fixed.n_features)
        m.submodules.stages = stages = KernelStages(self._stages)
        converted = []
        for (name, reducer), reduction in zip(self._reducers.items(), stages.reductions, strict=True):
            done, value = reducer.build(part(m, name), getattr(ports, name), features, loaded.codes.end, row)
            m.d.comb += reduction.eq(value)
            converted.append(done)
        finish = waiting & Cat(converted).all()
        m.d.sync += waiting.eq(loaded.codes.end | waiting & ~finish)

        order = np.maximum(plan.order(fixed.groups.sizes.tolist()).ravel(), 0)
        beat = burst(m, finish, len(order), plan.spacing)
        m.d.comb += row.eq(read_constants(m, "order", order, count(m, len(order) - 1, beat, "beat")[0]))
        beat = delay(m, beat, memory.LATENCY + self._read_latency + self._stages.latency - LEAD, reset=True)
        scores = self._scores.build(
            part(m, "scores"), self._scores.settings(fixed), {}, beat, [stages.value], 2
        )
        readout = None
        if self._readout:
            m.submodules.readout = readout = Readout(self._readout)
        sent = frame_scores(part(m, "framing"), ports.m_axis, self.streams, scores, readout, loaded)
        m.d.comb += release.eq(sent)


def _gathered(m: Module, codes: Codes, n_features: int) -> Sequence[Value]:
    """The vector in registers, from the cycle after its last code."""
    features = [Signal(len(codes.code), name=f"x{d}", reset_less=True) for d in range(n_features)]
    with m.If(codes.valid):
        m.d.sync += Cat(features).eq(Cat(*features[1:], codes.code))
    return features
