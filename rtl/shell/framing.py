"""The output stream: one packet a vector."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import stream

from ...algorithms.groups import Groups
from ..blocks.pipeline import ceil_div, count, credit_counter, split
from ..blocks.plan import Plan
from ..blocks.readouts import Readout, ReadoutPlan
from ..blocks.scores import terms_of
from ..blocks.streams import QUEUE_LATENCY, queue, skid_buffer
from .loader import Loaded
from .packets import Streams


def packet_cycles(groups: Groups, readout: ReadoutPlan | None) -> int:
    """The fewest cycles from one packet of scores to the next."""
    terms, reading = terms_of(groups), readout.latency + readout.beats if readout else 0
    return (groups.n_scores - 1) * terms + max(terms, reading)


def frame_scores(
    m: Module, axis: Any, streams: Streams, scores: stream.Interface, readout: Readout | None, loaded: Loaded
) -> Value:
    """Send a vector's scores, then its read-out's results, and give a pulse with the packet's last beat.

    The caller adds `readout` as a submodule.
    """
    error = loaded.error
    if readout is None:
        _, last = count(m, streams.packet_beats - 1, scores.valid & scores.ready, "score")
        ready = skid_buffer(m, axis, data=scores.payload, last=last, user=error, valid=scores.valid)
        m.d.comb += scores.ready.eq(ready)
        return scores.valid & scores.ready & last
    into, results, ready = readout.scores, readout.results, Signal()
    data, valid, passes = results.payload.value, results.valid, 1
    if streams.carries("scores"):
        data, valid, passes = Mux(into.ready, scores.payload, data), valid | into.ready & scores.valid, ready
    last = results.valid & results.payload.last
    m.d.comb += [
        ready.eq(skid_buffer(m, axis, data=data, last=last, user=error, valid=valid)),
        into.payload.score.eq(scores.payload),
        into.payload.start.eq(loaded.start),
        into.payload.skip.eq(error),
        into.valid.eq(scores.valid & passes),
        scores.ready.eq(into.ready & passes),
        results.ready.eq(ready),
    ]
    return results.valid & ready & results.payload.last


def frame_kernel_values(
    m: Module,
    axis: Any,
    plan: Plan,
    values: list[Value],
    valid: Value,
    *,
    latency: int,
    block_end: Value,
    last_beat: Value | int,
    last_value_beat: Value | int,
    error: Value,
) -> tuple[Value, Value]:
    """Send kernel values, which come `latency` after their beat, and drop the beats that only fill a block.

    Gives a pulse when a vector's beats are gone, and the permit for the sequencer to begin another block.
    """
    blocks = ceil_div(latency + QUEUE_LATENCY + 2, plan.steps) + 2
    beats = queue(m, Cat(values), valid, blocks * plan.rows_per_channel)
    popped = beats.valid & beats.ready
    _, block_left = count(m, plan.rows_per_channel - 1, popped, "block_beat")
    room = credit_counter(m, popped & block_left, block_end, blocks, init=blocks)
    ends = {"last_beat": last_beat, "last_value_beat": last_value_beat}
    return send_kernel_values(m, axis, beats, values[0].shape(), error=error, **ends), room.available


def send_kernel_values(
    m: Module,
    axis: Any,
    beats: stream.Interface,
    shape: Shape,
    *,
    last_beat: Value | int,
    last_value_beat: Value | int,
    error: Value,
) -> Value:
    """Send a vector's `beats` up to the last that has a value, and give a pulse when all are gone."""
    popped, padding = beats.valid & beats.ready, Signal()
    _, vector_left = count(m, last_beat, popped, "beat")
    _, last = count(m, last_value_beat, popped & ~padding, "value_beat")
    with m.If(popped):
        m.d.sync += padding.eq((padding | last) & ~vector_left)
    data = in_slots(m, split(beats.payload, shape), len(axis.tdata))
    ready = skid_buffer(m, axis, data=data, last=last, user=error, valid=beats.valid & ~padding)
    m.d.comb += beats.ready.eq(ready)
    return popped & vector_left


def in_slots(m: Module, values: Sequence[Value], bits: int) -> Value:
    """A beat of `bits`, with the values in equal slots. A signed one is extended with its sign."""
    slots = [Signal(bits // len(values), name="slot") for _ in values]
    m.d.comb += [slot.eq(value) for slot, value in zip(slots, values, strict=True)]
    return Cat(slots)
