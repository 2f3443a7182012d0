"""The input stream: it gives each vector a slot, and checks its length."""

from typing import Any, NamedTuple

from amaranth.hdl import Cat, Const, Module, Signal, Value

from ..blocks.pipeline import count, credit_counter, index_shape, pick, register
from .packets import Streams


class Codes(NamedTuple):
    """The input, a cycle after it was taken. `end` marks a vector's last beat, even one beyond its length.

    `code` has all the codes of a beat, the first lowest, and `position` counts beats.
    """

    valid: Value
    code: Value
    position: Value
    slot: Value
    end: Value


class Loaded(NamedTuple):
    """`start` and `error` describe the oldest vector in the core."""

    codes: Codes
    start: Value
    error: Value
    idle: Value


def load(m: Module, axis: Any, streams: Streams, slots: int, *, release: Value, hold: Value) -> Loaded:
    """Take vectors from `axis` while a slot is free. Each `release` frees the oldest.

    A slot is a vector's place in every buffer of the core. As none is taken without one, nothing behind the
    loader ever has to stall. `hold` stops the stream at the next boundary between vectors.
    """
    beats, taken = streams.vector_beats, axis.tvalid & axis.tready
    end = taken & axis.tlast
    free = credit_counter(m, release, end, slots, init=slots)
    within, excess = Signal(), Signal()
    m.d.comb += axis.tready.eq(free.available & (within | ~hold))

    position, complete = Signal(index_shape(beats)), Signal(init=beats == 1)
    with m.If(end):
        m.d.sync += [position.eq(0), complete.eq(beats == 1), within.eq(0), excess.eq(0)]
    with m.Elif(taken):
        m.d.sync += [position.eq(position + 1), complete.eq(position == beats - 2), within.eq(1)]
        m.d.sync += excess.eq(excess | complete)

    codes = Codes(
        valid=register(m, taken & ~excess, "valid", reset=True),
        code=register(m, Cat(streams.codes(axis.tdata)), "code"),
        position=register(m, position, "column"),
        slot=Signal(index_shape(slots), name="slot"),
        end=register(m, end, "end", reset=True),
    )
    m.d.comb += codes.slot.eq(count(m, slots - 1, codes.end, "newest")[0])
    oldest, _ = count(m, slots - 1, release, "oldest")

    def kept(flag: Value, name: str) -> Value:
        flags = Signal(slots, name=name, reset_less=True)
        with m.If(codes.end):
            m.d.sync += flags.bit_select(codes.slot, 1).eq(flag)
        return pick(list(flags), oldest)

    start: Value = Const(0)
    if streams.sequences:
        first_user = Signal(reset_less=True)
        with m.If(taken & ~within):
            m.d.sync += first_user.eq(axis.tuser)
        start = kept(first_user, "starts")
    error = kept(register(m, excess | ~complete, "wrong_length"), "errors")
    return Loaded(codes, start, error, register(m, (free.held == slots) & ~within & ~taken, "idle"))
