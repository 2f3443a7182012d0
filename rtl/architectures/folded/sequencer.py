"""The walk through the support memory, once for each vector."""

from typing import NamedTuple

from amaranth.hdl import Const, Module, Signal, Value

from ...blocks.pipeline import burst, count, credit_counter
from ...blocks.plan import Plan


class ControlSignals(NamedTuple):
    """The step being issued. `block_end` marks a block's last step, and `beat` then times its kernel values.

    The first beat comes one cycle after `block_end`. Each stage delays these by as much as it needs.
    """

    advance: Value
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
    start = Signal()
    waiting = credit_counter(m, arrived, start, slots).available
    control, finish = walk(m, plan, limits, waiting=waiting, start=start, permit=permit)
    return control._replace(slot=count(m, slots - 1, finish, "slot")[0])


def walk(
    m: Module, plan: Plan, limits: dict[str, Value | int], *, waiting: Value, start: Signal, permit: Value
) -> tuple[ControlSignals, Value]:
    """`sequence` without its slots. It drives `start`, and also gives a pulse with the last step."""
    running, pacing = Signal(), Signal()
    advance = running & permit
    address, last = count(m, limits["last_address"], advance, "address")
    step, last_step = count(m, plan.steps - 1, advance, "step")
    _, rested = count(m, limits["last_cycle"], start | pacing, "pace")
    busy = running & ~(advance & last)
    m.d.comb += start.eq(waiting & ~pacing & ~busy)
    m.d.sync += [running.eq(start | busy), pacing.eq((start | pacing) & ~rested)]
    block_end = advance & last_step
    beat = burst(m, block_end, plan.rows_per_channel, plan.spacing)
    return ControlSignals(advance, address, step, Const(0), block_end, beat), advance & last
