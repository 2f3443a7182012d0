"""All that surrounds a die's analog arrays, between the same two streams as an FPGA core."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...algorithms.readouts import Forward
from ...silicon.device.deployment import Deployment
from ...silicon.fixed.integers import Span
from .. import memory
from ..datapath.framing import frame_scores
from ..datapath.loader import Codes, load
from ..datapath.scores import LEAD, ScoreStage
from ..datapath.streams import axi_stream, bus_bits
from ..pipeline import burst, count, delay, part, shape_of
from ..plan import Plan
from ..readouts import Readout, ReadoutPlan
from ..stages import KernelStages, StagePlan
from .reducer import READ_LATENCY, ArrayReducer, read_constants

_HANDOVERS = 8


class DigitalSide(wiring.Component):
    """Input codes in on `s_axis`, packets out on `m_axis`, and `array0`, `array1`, … for the reductions.

    It holds the constants of one deployment: the ADCs' ranges, and the die's trim if it has one. It takes one
    vector at a time. After the last conversion, a kernel value takes a cycle for each of its coefficients.
    """

    def __init__(self, deployment: Deployment) -> None:
        if not isinstance(deployment, Deployment):
            raise ValueError(
                f"the digital side is made from die.deploy(...), not {type(deployment).__name__}"
            )
        self.fixed = fixed = deployment.fixed
        if not fixed.n_support:
            raise ValueError("the model has no support vectors, so its scores are constants")
        parts = zip(fixed.reductions, deployment.operands, deployment.arrays, strict=True)
        self._reducers = {f"array{i}": ArrayReducer(*part) for i, part in enumerate(parts)}
        score = shape_of(Span(min(fixed.score_span.low, -1), fixed.score_span.high))
        self._stages = StagePlan(fixed)
        self._scores = ScoreStage(fixed, Plan(fixed.groups.fan_out, (1,)), self._stages.output, score)
        self._readout = None if fixed.classes is None else ReadoutPlan(fixed, score)
        super().__init__(
            {
                "s_axis": In(axi_stream(bus_bits(fixed.bits), user=isinstance(fixed.readout, Forward))),
                "m_axis": Out(axi_stream(bus_bits(score.width, 32))),
                **{name: Out(reducer.signature) for name, reducer in self._reducers.items()},
            }
        )

    def most_cycles(self, array_cycle: int) -> int:
        """A bound on the clock cycles of one vector, if an array's cycle takes `array_cycle` of them."""
        fixed, scores = self.fixed, self._scores
        converting = max(reducer.most_cycles(array_cycle) for reducer in self._reducers.values())
        weighing = scores.beats * scores.plan.spacing + scores.latency + fixed.n_scores * scores.terms
        reading = self._readout.interval if self._readout else 0
        pipeline = memory.LATENCY + READ_LATENCY + self._stages.latency + _HANDOVERS
        return fixed.n_features + converting + pipeline + weighing + reading

    def elaborate(self, platform: Any) -> Module:
        m, fixed, plan = Module(), self.fixed, self._scores.plan
        release, row, waiting = Signal(), Signal(range(max(fixed.n_support, 2))), Signal()
        loaded = load(
            part(m, "loader"),
            self.s_axis,
            n_features=fixed.n_features,
            bits=fixed.bits,
            slots=1,
            release=release,
            hold=Const(0),
        )
        features = _gathered(m, loaded.codes, fixed.n_features)
        m.submodules.stages = stages = KernelStages(self._stages)
        converted = []
        for (name, reducer), reduction in zip(self._reducers.items(), stages.reductions, strict=True):
            done, value = reducer.build(part(m, name), getattr(self, name), features, loaded.codes.end, row)
            m.d.comb += reduction.eq(value)
            converted.append(done)
        finish = waiting & Cat(converted).all()
        m.d.sync += waiting.eq(loaded.codes.end | waiting & ~finish)

        order = np.maximum(plan.order(fixed.groups.sizes.tolist()).ravel(), 0)
        beat = burst(m, finish, len(order), plan.spacing)
        m.d.comb += row.eq(read_constants(m, "order", order, count(m, len(order) - 1, beat, "beat")[0]))
        beat = delay(m, beat, memory.LATENCY + READ_LATENCY + self._stages.latency - LEAD, reset=True)
        scores = self._scores.build(
            part(m, "scores"), self._scores.settings(fixed), {}, beat, [stages.value], 2
        )
        readout = None
        if self._readout:
            m.submodules.readout = readout = Readout(self._readout)
        sent = frame_scores(
            part(m, "framing"),
            self.m_axis,
            scores,
            fixed.n_scores,
            readout,
            start=loaded.start,
            error=loaded.error,
        )
        m.d.comb += release.eq(sent)
        return m


def _gathered(m: Module, codes: Codes, n_features: int) -> Sequence[Value]:
    """The vector in registers, from the cycle after its last code."""
    features = [Signal(len(codes.code), name=f"x{d}", reset_less=True) for d in range(n_features)]
    with m.If(codes.valid):
        m.d.sync += Cat(features).eq(Cat(*features[1:], codes.code))
    return features
