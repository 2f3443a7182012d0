"""The walk through the support memory, once for each vector."""

from typing import NamedTuple

from amaranth.hdl import Module, Signal, Value

from ...blocks.pipeline import burst, count, credit_counter
from ...blocks.plan import Plan


class ControlSignals(NamedTuple):
    """The step being issued. `block_end` marks a block's last step, and `beat` then times its kernel values.

    The first beat comes one cycle after `block_end`. Each stage delays these by as much as it needs.
    """

    address: Value
    step: Value
    slot: Value
    block_end: Value
    beat: Value


def sequence(
    m: Module, plan: Plan, slots: int, limits: dict[str, Value | int], *, arrived: Value, permit: Value
) -> ControlSignals:
    """Start a vector that has `arrived`, at most once in `limits["last_cycle"]` + 1 cycles.

    That pace is the slowest stage's, so no vector ever waits for another further on, and the rate is exact.
    `permit` may fall only after a block's last step.
    """
    running, pacing, start = Signal(), Signal(), Signal()
    advance = running & permit
    address, last = count(m, limits["last_address"], advance, "address")
    step, last_step = count(m, plan.steps - 1, advance, "step")
    slot, _ = count(m, slots - 1, advance & last, "slot")
    _, rested = count(m, limits["last_cycle"], start | pacing, "pace")
    waiting = credit_counter(m, arrived, start, slots).available
    busy = running & ~(advance & last)
    m.d.comb += start.eq(waiting & ~pacing & ~busy)
    m.d.sync += [running.eq(start | busy), pacing.eq((start | pacing) & ~rested)]
    block_end = advance & last_step
    beat = burst(m, block_end, plan.rows_per_channel, plan.spacing)
    return ControlSignals(address, step, slot, block_end, beat)
