"""Where the words of the model come from: block RAM, or an AXI4 bus. Each is read in order, once a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from amaranth.hdl import Cat, Module, Mux, Signal, Value, unsigned

from ...blocks import cells, memory
from ...blocks.pipeline import ceil_div, count, credit_counter, delay, part, pick, register, split
from ...blocks.settings import Setting
from ...shell.image import BURST_BEATS, Image

INCR = 1
FETCH_LATENCY = 4
"""What the quickest memory adds to a pass, beyond the beats of its first block."""


class Store(Protocol):
    def read(self, m: Module, setting: Setting, take: Value) -> Value:
        """The next word of `setting`, memory.LATENCY cycles after each `take`."""
        ...


class OnChip:
    def read(self, m: Module, setting: Setting, take: Value) -> Value:
        address, _ = count(m, len(setting.values) - 1, take, f"{setting.name}_address")
        return memory.read_setting(m, setting, address, {})


@dataclass(frozen=True)
class Run:
    """A block's `words` of `width` bits on the bus. An entry is a beat of words, or a word of beats."""

    width: int
    words: int
    bus_bits: int

    @property
    def words_per_entry(self) -> int:
        return next(n for n in range(max(self.bus_bits // self.width, 1), 0, -1) if self.words % n == 0)

    @property
    def beats_per_entry(self) -> int:
        return ceil_div(self.width, self.bus_bits)

    @property
    def entries(self) -> int:
        return self.words // self.words_per_entry

    @property
    def beats(self) -> int:
        return self.entries * self.beats_per_entry

    def packed(self, words: Sequence[int]) -> bytes:
        """One block's words, as they lie in memory."""
        n, size = self.words_per_entry, self.beats_per_entry * self.bus_bits // 8
        entries = (
            sum(word << i * self.width for i, word in enumerate(words[at : at + n]))
            for at in range(0, self.words, n)
        )
        return b"".join(entry.to_bytes(size, "little") for entry in entries)


def runs_of(settings: Sequence[Setting], blocks: int, bus_bits: int) -> dict[str, Run]:
    return {s.name: Run(s.shape.width, len(s.values) // blocks, bus_bits) for s in settings}


def image_of(settings: Sequence[Setting], blocks: int, bus_bits: int) -> bytes:
    """Block after block, each with its words of every setting in turn."""
    runs = [
        (run, s.words())
        for s, run in zip(settings, runs_of(settings, blocks, bus_bits).values(), strict=True)
    ]
    return b"".join(
        run.packed(words[b * run.words : (b + 1) * run.words]) for b in range(blocks) for run, words in runs
    )


class External:
    """Reads the image once for each `start`, into buffers of `capacity` blocks.

    It asks only for what it has room for, so it never holds up the bus. A block may begin while `permit` is
    high, and the last run must be the last to be read. `fault` says whether any read since `start` failed.
    """

    def __init__(
        self,
        m: Module,
        bus: Any,
        image: Image,
        runs: dict[str, Run],
        capacity: int,
        *,
        start: Value,
        block_end: Value,
    ) -> None:
        self._runs, self._capacity, self._freed = runs, capacity, Signal(name="freed")
        self._request(part(m, "requests"), bus, image, start)
        m = part(m, "replies")
        m.d.comb += bus.rready.eq(1)
        valid, data = register(m, bus.rvalid, "valid", reset=True), register(m, bus.rdata, "data")
        self.fault = Signal(name="fault")
        m.d.sync += self.fault.eq(~start & (self.fault | valid & register(m, bus.rresp.any(), "failed")))
        turn, ends = Signal(len(runs), init=1), []
        self._writes: dict[str, memory.Write] = {}
        for number, (name, run) in enumerate(runs.items()):
            arrives, entry = valid & turn[number], Signal(run.beats_per_entry * len(data), reset_less=True)
            with m.If(arrives):
                m.d.sync += entry.eq(Cat(entry[len(data) :], data))
            whole = arrives & count(m, run.beats_per_entry - 1, arrives, "entry_beat")[1]
            ends.append(whole & count(m, run.entries - 1, whole, "entry")[1])
            written = register(m, whole, "written", reset=True)
            address, _ = count(m, capacity * run.entries - 1, written, "write_address")
            self._writes[name] = memory.Write(address, entry[: run.width * run.words_per_entry], written)
        with m.If(Cat(ends).any()):
            m.d.sync += turn.eq(turn.rotate_left(1))
        self.permit = credit_counter(
            m, register(m, ends[-1], "complete", reset=True), block_end, capacity
        ).available

    def read(self, m: Module, setting: Setting, take: Value) -> Value:
        run, write = self._runs[setting.name], self._writes[setting.name]
        place, last_word = count(m, run.words_per_entry - 1, take, "word")
        address, _ = count(m, self._capacity * run.entries - 1, take & last_word, "read_address")
        if setting.name == list(self._runs)[-1]:
            _, last = count(m, run.words - 1, take, "block_word")
            m.d.comb += self._freed.eq(delay(m, take & last, memory.LATENCY, reset=True))
        address = delay(m, address, memory.LATENCY - cells.Ram.LATENCY - 1)
        entry = cells.ram(
            m, setting.name, len(write.data), self._capacity * run.entries, address, write=write
        )
        return register(
            m, pick(split(entry, unsigned(run.width)), delay(m, place, memory.LATENCY - 1)), "word"
        )

    def _request(self, m: Module, bus: Any, image: Image, start: Value) -> None:
        block_beats, size = sum(run.beats for run in self._runs.values()), image.bus_bits // 8
        most, tail = self._capacity * block_beats, (image.beats - 1) % BURST_BEATS + 1
        room, fetching, asked = Signal(range(most + 1), init=most), Signal(), bus.arvalid & bus.arready
        burst, last = count(m, ceil_div(image.beats, BURST_BEATS) - 1, asked, "burst")
        beats = Mux(last, tail, BURST_BEATS)
        m.d.sync += [
            room.eq(room + Mux(self._freed, block_beats, 0) - Mux(asked, beats, 0)),
            fetching.eq(start | fetching & ~(asked & last)),
            bus.arvalid.eq(Mux(bus.arvalid, ~bus.arready, fetching & (room >= beats))),
            bus.araddr.eq(image.base_address + burst.shift_left((BURST_BEATS * size).bit_length() - 1)),
        ]
        m.d.comb += [bus.arlen.eq(beats - 1), bus.arsize.eq(size.bit_length() - 1), bus.arburst.eq(INCR)]
