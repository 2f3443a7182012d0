"""From kernel values to a stream of scores: multiply-adds into partial sums, and the gathering of those.

A group's support vectors arrive together, so only its `fan_out` sums are open at a time. When the group ends
they go to a memory, from which each score collects its terms while the next vector is under way.
"""

from itertools import pairwise

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.lib import stream

from ...algorithms.groups import Groups
from ...silicon.fixed.integers import Span
from ...silicon.fixed.machine import FixedMachine
from . import memory
from .multiplier import LogicOrDspMultiplier
from .pipeline import (
    adder_tree,
    burst,
    ceil_div,
    count,
    credit_counter,
    delay,
    index_shape,
    register,
    select,
    select_latency,
    split,
    tree_latency,
)
from .plan import Plan
from .settings import Loads, Setting, check_fits
from .streams import QUEUE_LATENCY, queue

LEAD = memory.LATENCY
"""The kernel values follow their `beat` by this many cycles, in which the coefficients are read."""

MAX_REGISTER_PHASES = 16


class ScoreStage:
    """Takes `plan.channels` kernel values a beat, in `plan.order`, with beats `plan.spacing` or more apart.

    The first score is valid `latency` cycles after a vector's last beat, and the rest follow `terms` apart.
    No more than `slots` vectors, a power of two, may have begun whose scores have not all been taken.
    """

    def __init__(
        self,
        fixed: FixedMachine,
        plan: Plan,
        kernel: Shape,
        score: Shape,
        *,
        blocks: int | None = None,
        logic_bits: int = 0,
    ) -> None:
        self.plan, self.groups, self.score = plan, fixed.groups, score
        self.beats = (blocks or plan.blocks(fixed.groups.sizes.tolist())) * plan.rows_per_channel
        self.lanes = ceil_div(self.groups.fan_out, plan.spacing)
        self.phases = ceil_div(self.groups.fan_out, self.lanes)
        self.terms = terms_of(self.groups)
        self.coef = coefficient_shape(fixed)
        self.product = LogicOrDspMultiplier(kernel, self.coef, logic_bits)
        self.multipliers = [(a, b, n * self.lanes * plan.channels) for a, b, n in self.product.multipliers]
        self._partials = len(self.groups.sizes) * self.phases
        self._weighed = self.product.latency + tree_latency(plan.channels)
        self._gathered = 2 * memory.LATENCY + select_latency(self.lanes) + 1
        stored = self.phases + LEAD + self._weighed + 2
        self.latency = stored + self.terms - 1 + self._gathered + 1 + QUEUE_LATENCY

    def settings(self, fixed: FixedMachine) -> list[Setting]:
        """The coefficients, their last address and the biases."""
        check_fits("a coefficient", _span(fixed.coef), self.coef)
        check_fits("a score", fixed.score_span, self.score)
        plan, sizes = self.plan, fixed.groups.sizes.tolist()
        coef = np.pad(fixed.coef, ((0, 1), (0, self.lanes * self.phases - self.groups.fan_out)))[
            plan.order(sizes)
        ]
        fields = coef.reshape(-1, plan.channels, self.phases, self.lanes).transpose(0, 2, 3, 1)
        words = memory.pack(fields.reshape(-1, self.lanes * plan.channels), self.coef.width)
        closes = np.isin(np.arange(len(words)) // self.phases + 1, np.cumsum(plan.group_beats(sizes)))
        words = [word << 1 | flag for word, flag in zip(words, closes.tolist(), strict=True)]
        width, depth = 1 + self.lanes * plan.channels * self.coef.width, self.beats * self.phases
        biases = memory.pack(fixed.bias[:, None], self.score.width)
        return [
            Setting("coefficients", unsigned(width), words, depth),
            Setting("last_coefficient", index_shape(depth), [len(words) - 1]),
            Setting("biases", unsigned(self.score.width), biases, len(biases)),
        ]

    def build(
        self,
        m: Module,
        settings: list[Setting],
        loads: Loads,
        beat: Value,
        values: list[Value],
        slots: int,
    ) -> stream.Interface:
        coefficients, last_coefficient, biases = settings
        phase = burst(m, beat, self.phases)
        address, _ = count(m, memory.limit(m, last_coefficient, loads), phase, "coefficient")
        word = memory.read_setting(m, coefficients, address, loads)
        return self.weigh(m, word, biases, loads, beat, phase, values, slots)

    def weigh(
        self,
        m: Module,
        word: Value,
        biases: Setting,
        loads: Loads,
        beat: Value,
        phase: Value,
        values: list[Value],
        slots: int,
    ) -> stream.Interface:
        """`build`, where each `word` of coefficients comes from elsewhere, LEAD cycles after its `phase`."""
        weights, arrived = iter(split(word[1:], self.coef)), delay(m, beat, LEAD, reset=True)
        held = [Signal(self.product.a, name="kernel_value", reset_less=True) for _ in values]
        with m.If(arrived):
            m.d.sync += [signal.eq(value) for signal, value in zip(held, values, strict=True)]
        terms = [
            adder_tree(m, [self.product.build(m, value, next(weights)) for value in held], self.score)
            for _ in range(self.lanes)
        ]
        closes = delay(m, word[0], self._weighed)
        sums, valid = self._accumulated(m, terms, phase, closes)
        closed = register(m, valid & closes, "closed", reset=True)
        partial, last = count(m, self._partials - 1, closed, "partial")
        slot, _ = count(m, slots - 1, closed & last, "write_slot")
        write = memory.Write(Cat(partial, slot), sums, closed)
        return self._gather(m, write, closed & last, biases, loads, slots)

    def _accumulated(self, m: Module, terms: list[Value], phase: Value, closes: Value) -> tuple[Value, Value]:
        """The running sums, a cycle after their terms, and when those terms are valid."""
        early = delay(m, phase, LEAD + self._weighed - memory.LATENCY, reset=True)
        valid = delay(m, early, memory.LATENCY, reset=True)
        number, last_phase = count(m, self.phases - 1, valid, "phase")
        opens = Signal(init=1)
        with m.If(valid & last_phase):
            m.d.sync += opens.eq(closes)
        sums = Signal(self.lanes * self.score.width, reset_less=True)
        if self.phases > MAX_REGISTER_PHASES:
            write = memory.Write(register(m, number), sums, register(m, valid, reset=True))
            upcoming, _ = count(m, self.phases - 1, early, "upcoming")
            before = memory.read(m, "running", len(sums), self.phases, upcoming, write=write)
        else:
            ring = [sums, *(Signal.like(sums, name="running") for _ in range(self.phases - 1))]
            with m.If(valid):
                m.d.sync += [older.eq(newer) for newer, older in pairwise(ring)]
            before = ring[-1]
        totals = [Mux(opens, b, a + b) for a, b in zip(split(before, self.score), terms, strict=True)]
        with m.If(valid):
            m.d.sync += sums.eq(Cat(total[: self.score.width] for total in totals))
        return sums, valid

    def _gather(
        self,
        m: Module,
        write: memory.Write,
        finished: Value,
        biases: Setting,
        loads: Loads,
        slots: int,
    ) -> stream.Interface:
        n_scores, issue, pushed = self.groups.n_scores, Signal(), Signal()
        total = Signal(self.score, reset_less=True, name="score")
        depth = min(n_scores * slots, ceil_div(self._gathered + QUEUE_LATENCY + 2, self.terms) + 2)
        scores = queue(m, total, pushed, depth)
        entry, last = count(m, n_scores * self.terms - 1, issue, "entry")
        _, last_term = count(m, self.terms - 1, issue, "term")
        slot, _ = count(m, slots - 1, issue & last, "read_slot")
        room = credit_counter(m, scores.valid & scores.ready, issue & last_term, depth, init=depth).available
        m.d.comb += issue.eq(credit_counter(m, finished, issue & last, slots).available & room)

        partial_bits = index_shape(self._partials).width
        source = memory.read_setting(m, self._sources(partial_bits), entry, {})
        address = Cat(source[1 : 1 + partial_bits], delay(m, slot, memory.LATENCY))
        word = memory.read(m, "partials", len(write.data), 2 ** len(address), address, write=write)
        chosen = select(m, split(word, self.score), delay(m, source[1 + partial_bits :], memory.LATENCY))
        used = delay(m, source[0], memory.LATENCY + select_latency(self.lanes))
        term = register(m, Mux(used, chosen, 0), "term")

        early = delay(m, issue & last_term, self._gathered - memory.LATENCY, reset=True)
        bias = memory.read_setting(m, biases, count(m, n_scores - 1, early, "bias")[0], loads)
        valid, ends = delay(m, issue, self._gathered, reset=True), delay(m, early, memory.LATENCY, reset=True)
        opens = Signal(init=1, name="first_term")
        with m.If(valid):
            m.d.sync += [total.eq(Mux(opens, bias, total) + term), opens.eq(ends)]
        m.d.sync += pushed.eq(ends)
        return scores

    def _sources(self, partial_bits: int) -> Setting:
        """For each term of each score: whether there is one, its address among the partial sums, its lane."""
        sources: list[list[int]] = [[] for _ in range(self.groups.n_scores)]
        for (group, column), score in np.ndenumerate(self.groups.feeds):
            phase, lane = divmod(column, self.lanes)
            sources[score].append((lane << partial_bits | group * self.phases + phase) << 1 | 1)
        words = [word for found in sources for word in found + [0] * (self.terms - len(found))]
        return Setting(
            "sources", unsigned(1 + partial_bits + index_shape(self.lanes).width), words, len(words)
        )


def coefficient_shape(fixed: FixedMachine) -> Shape:
    return signed(max(fixed.coef_bits, _span(fixed.coef).bits + bool(fixed.coef.min() >= 0)))


def terms_of(groups: Groups) -> int:
    """The most groups that feed one score, which is the cycles that gathering a score takes."""
    return int(np.bincount(groups.feeds.ravel()).max())


def _span(values: np.ndarray) -> Span:
    return Span(int(values.min()), int(values.max()))
