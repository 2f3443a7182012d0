"""Logistic and Gini probabilities. A plan's `latency` is from a row's last score to its last probability."""

from amaranth import Cat, Module, Mux, Shape, Signal, signed, unsigned
from amaranth.utils import ceil_log2

from ....silicon.fixed.probabilities import FixedGini, FixedLogistic
from ..pipeline import burst, narrowed, register, shape_of
from ..settings import Bank, Setting, check_fits
from ..table import TablePlan
from .beats import REPLAY_LATENCY, Beats, later, replay, tally, timer
from .decisions import argmax


def normalise_latency(length: int, bits: int) -> int:
    return REPLAY_LATENCY + length * (bits + 2) + 1


def normalise(m: Module, weights: Beats, length: int, bits: int) -> Beats:
    """⌊weight · 2^bits / Σ weights⌋, by long division: one bit a cycle."""
    index, last = tally(m, weights.valid, length)
    total = Signal(len(weights.value) + ceil_log2(length), reset_less=True)
    with m.If(weights.valid):
        m.d.sync += total.eq(Mux(index == 0, 0, total) + weights.value)

    weight = replay(m, weights, length, burst(m, last, length, bits + 2))
    remainder, quotient = Signal(len(total) + 1, reset_less=True), Signal(bits + 1, reset_less=True)
    reduced = remainder - total
    fits = reduced >= 0
    m.d.sync += [
        remainder.eq(Mux(weight.valid, weight.value, Mux(fits, reduced, remainder).shift_left(1))),
        quotient.eq(Cat(fits, quotient)),
    ]
    return Beats(timer(m, weight.valid, bits + 2), quotient)


class LogisticPlan:
    """The sigmoid table, then `normalise`."""

    def __init__(self, source: FixedLogistic, length: int, score: Shape, *, reloadable: bool) -> None:
        self._length, self._bits = length, source.bits
        output = shape_of(source.sigmoid.span)
        if reloadable:
            output = unsigned(max(output.width, source.bits + 1))
        self._table = TablePlan("sigmoid", source.sigmoid, score, output, reloadable=reloadable)
        self.multipliers = self._table.multipliers
        self.latency = self._table.latency + normalise_latency(length, source.bits)

    def settings(self, source: FixedLogistic) -> list[Setting]:
        check_fits("the sigmoid", source.sigmoid.span, self._table.output)
        return self._table.settings(source.sigmoid)

    def build(self, m: Module, bank: Bank, scores: Beats) -> Beats:
        weights = Beats(later(m, scores.valid, self._table.latency), self._table.build(m, bank, scores.value))
        return normalise(m, weights, self._length, self._bits)


class GiniPlan:
    """Reverse water-filling. The level rises from max − depth by bisection, in one pass for each bit."""

    _SPARE_DEPTH_BITS = 8
    _PASS_OVERHEAD = REPLAY_LATENCY + 6

    def __init__(self, source: FixedGini, length: int, score: Shape, *, reloadable: bool) -> None:
        self._length, self._bits = length, source.bits
        self._steps = max(source.depth_bits + self._SPARE_DEPTH_BITS * reloadable, 1)
        self._level = signed(max(score.width, self._steps) + 2)
        self._period = length + self._PASS_OVERHEAD
        self.multipliers: list[tuple[int, int, int]] = []
        self.latency = 3 + self._steps * self._period + length + REPLAY_LATENCY + 4

    def settings(self, source: FixedGini) -> list[Setting]:
        if source.depth_bits > self._steps:
            raise ValueError(f"its Gini depth has {source.depth_bits} bits, and the core holds {self._steps}")
        return [
            Setting("gini_depth", unsigned(self._steps + 1), [1 << source.depth_bits]),
            Setting("gini_shift", Shape.cast(range(self._steps + 1)), [source.depth_bits - source.bits]),
        ]

    def build(self, m: Module, bank: Bank, scores: Beats) -> Beats:
        depth, shift = bank.value("gini_depth"), bank.value("gini_shift")
        found, largest = argmax(m, scores, self._length)
        starts = burst(m, later(m, found.valid, 1), self._steps + 1, self._period)
        score = replay(m, scores, self._length, burst(m, starts, self._length))

        # `bit` is zero in the last pass, which gives the probabilities.
        level, bit = Signal(self._level, reset_less=True), Signal(self._steps, reset_less=True)
        trial = narrowed(m, level + bit, self._level, "trial")
        height = register(m, score.value - trial, name="height")
        above = Beats(
            later(m, score.valid, 2),
            narrowed(m, Mux(height < 0, 0, height), unsigned(self._steps + 1), "above"),
        )
        volume = Signal(len(above.value) + ceil_log2(self._length), reset_less=True)
        with m.If(starts):
            m.d.sync += volume.eq(0)
        with m.Elif(above.valid):
            m.d.sync += volume.eq(volume + above.value)
        deep_enough = register(m, volume >= depth, name="deep_enough")
        judged = later(m, tally(m, above.valid, self._length)[1], 2)
        with m.If(found.valid):
            m.d.sync += [level.eq(largest - depth), bit.eq(1 << self._steps - 1)]
        with m.Elif(judged):
            m.d.sync += [level.eq(Mux(deep_enough, trial, level)), bit.eq(bit >> 1)]

        halves = register(m, above.value.shift_left(1) >> shift, name="halves")
        rounded = narrowed(m, (halves + 1).shift_right(1), unsigned(self._bits + 1), "probability")
        return Beats(later(m, above.valid & register(m, bit == 0, name="settled"), 2), rounded)
