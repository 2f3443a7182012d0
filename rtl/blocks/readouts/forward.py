"""Forward decoding: α ← normalise(α @ P), with one row of P for each previous state."""

from amaranth import Module, Mux, Signal, Value, unsigned
from amaranth.utils import ceil_log2

from ....silicon.fixed.probabilities import FixedForward
from ..multiplier import Multiplier
from ..pipeline import burst, delay, pick, register
from ..settings import Bank, Setting
from .beats import REPLAY_LATENCY, Beats, later, mirrored, replay, tally
from .probabilities import GiniPlan, LogisticPlan, normalise, normalise_latency


class ForwardPlan:
    """Keeps a frame's scores, and sends them through `transition` one row at a time."""

    def __init__(self, source: FixedForward, transition: LogisticPlan | GiniPlan, n_scores: int) -> None:
        self._transition, self._states, self._bits = transition, len(source.initial), source.bits
        self._row_length = n_scores // self._states
        self._probability = unsigned(self._bits + 1)
        self._multiplier = Multiplier(self._probability, self._probability)
        self.multipliers = transition.multipliers + self._multiplier.multipliers
        row = self._row_length + REPLAY_LATENCY + 2 * (self._row_length == 1) + transition.latency
        self._period = row
        self.latency = (
            1
            + self._states * row
            + self._multiplier.latency
            + 2
            + normalise_latency(self._states, self._bits)
        )

    def settings(self, source: FixedForward) -> list[Setting]:
        initial = [Setting(f"initial{i}", self._probability, [int(p)]) for i, p in enumerate(source.initial)]
        return initial + self._transition.settings(source.transition)  # pyright: ignore[reportArgumentType]

    def build(self, m: Module, bank: Bank, scores: Beats, *, start: Value, skip: Value) -> Beats:
        """α after this frame. `start` and `skip` must hold from the cycle after its last score."""
        states, n_scores = self._states, self._states * self._row_length
        rows = burst(m, tally(m, scores.valid, n_scores)[1], states, self._period)
        row = replay(m, scores, n_scores, burst(m, rows, self._row_length))
        steps = self._transition.build(m, bank, mirrored(m, row) if self._row_length == 1 else row)

        alpha = [Signal(self._probability, reset_less=True, name=f"alpha{i}") for i in range(states)]
        fresh = Signal(init=1)
        previous, _ = tally(m, tally(m, steps.valid, states)[1], states)
        initial = [bank.value(f"initial{i}") for i in range(states)]
        weight = register(
            m, Mux(start | fresh, pick(initial, previous), pick(alpha, previous)), name="weight"
        )
        product = self._multiplier.build(m, weight, delay(m, steps.value, 1))

        # The sums circle in a ring, so that the one for the next state is always at its head.
        wait = 1 + self._multiplier.latency
        valid, first_row = later(m, steps.valid, wait), delay(m, previous == 0, wait)
        sums = [Signal(2 * self._bits + 1 + ceil_log2(states), reset_less=True) for _ in range(states)]
        with m.If(valid):
            _shift_in(m, sums, Mux(first_row, 0, sums[0]) + product)
        complete = later(m, steps.valid & (previous == states - 1), wait + 1)
        result = normalise(m, Beats(complete, sums[-1]), states, self._bits)

        with m.If(result.valid & ~skip):
            _shift_in(m, alpha, result.value)
        with m.If(result.valid):
            m.d.sync += fresh.eq(skip & (start | fresh))
        return result


def _shift_in(m: Module, registers: list[Signal], value: Value) -> None:
    for held, following in zip(registers, [*registers[1:], value], strict=True):
        m.d.sync += held.eq(following)
