"""Rows of numbers that pass one a cycle. The units of a read-out never stall, so their timing is fixed."""

from typing import NamedTuple

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from ..pipeline import count, delay, register

REPLAY_LATENCY = 3


class Beats(NamedTuple):
    """`value` counts in each cycle in which `valid` is high."""

    valid: Value
    value: Value


def later(m: Module, flag: Value, cycles: int) -> Value:
    """A control bit, delayed. A reset clears it."""
    return delay(m, flag, cycles, reset=True)


def timer(m: Module, start: Value, cycles: int) -> Value:
    """A pulse `cycles` after `start`, which must not come again sooner."""
    if cycles <= 4:
        return later(m, start, cycles)
    left = Signal(range(cycles), name="timer")
    m.d.sync += left.eq(Mux(start, cycles - 1, left - (left != 0)))
    return later(m, left == 1, 1)


def tally(m: Module, step: Value, length: int) -> tuple[Signal, Value]:
    """How many steps have passed, modulo `length`, and whether this cycle holds a round's last."""
    index, at_end = count(m, length - 1, step)
    return index, step & at_end


def replay(m: Module, beats: Beats, length: int, step: Value) -> Beats:
    """Keep a row of `length` beats. Each `step` gives the next of them, REPLAY_LATENCY cycles later."""
    memory = Memory(shape=len(beats.value), depth=max(length, 2), init=[])
    m.submodules += memory
    write, read = memory.write_port(), memory.read_port()
    m.d.comb += [
        write.addr.eq(tally(m, beats.valid, length)[0]),
        write.data.eq(beats.value),
        write.en.eq(beats.valid),
        read.addr.eq(register(m, tally(m, step, length)[0], name="address")),
    ]
    value = register(m, read.data.as_signed() if beats.value.shape().signed else read.data, name="replayed")
    return Beats(later(m, step, REPLAY_LATENCY), value)


def mirrored(m: Module, beats: Beats) -> Beats:
    """A score f as the row (−f, f), which ends two cycles after it."""
    value = register(m, Mux(beats.valid, -beats.value, delay(m, beats.value, 1)), name="mirrored")
    return Beats(later(m, beats.valid | later(m, beats.valid, 1), 1), value)
