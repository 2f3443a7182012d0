"""The AXI4-Lite side of a reloadable core: its address map, and the logic that serves it."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from amaranth.hdl import Cat, Module, Mux, Signal, Value

from ..blocks.pipeline import ceil_div, index_shape, power_of_two, register
from ..blocks.settings import Loads, Setting

ID, CONTROL, STATUS = 0, 4, 8
"""ID is a checksum of the core's structure. Bit 0 of CONTROL is `hold`; bit 0 of STATUS is `writable`."""

FIRST_REGION = 16
OKAY, SLVERR = 0, 2


@dataclass(frozen=True)
class Region:
    """Entry i is written from `address + i · stride` up, 32 bits at a time. Its last write stores it."""

    name: str
    address: int
    words: int
    bits: int
    stride: int

    @property
    def chunks(self) -> int:
        return ceil_div(self.bits, 32)

    @property
    def size(self) -> int:
        return power_of_two(self.words) * self.stride


@dataclass(frozen=True)
class RegisterMap:
    id: int
    address_bits: int
    regions: tuple[Region, ...]

    @classmethod
    def of(cls, settings: Sequence[Setting], structure: list[Any]) -> Self:
        """Each region is aligned to its size, so decoding an address is a comparison of its high bits.

        The ID is a checksum of the regions and of `structure`, which is all else that orders the words.
        """
        unplaced = [
            Region(s.name, 0, s.depth, s.shape.width, 4 * power_of_two(ceil_div(s.shape.width, 32)))
            for s in settings
        ]
        regions, end = [], FIRST_REGION
        for region in sorted(unplaced, key=lambda region: region.size):
            address = ceil_div(end, region.size) * region.size
            regions.append(replace(region, address=address))
            end = address + region.size
        checksum = zlib.crc32(json.dumps([*structure, list(map(asdict, regions))]).encode())
        return cls(checksum, index_shape(end).width, tuple(regions))

    def writes(self, contents: dict[str, list[int]]) -> Iterator[tuple[int, int]]:
        """The address and value of each 32-bit write that stores `contents`."""
        for region in self.regions:
            for index, word in enumerate(contents[region.name]):
                for chunk in range(region.chunks):
                    yield region.address + index * region.stride + 4 * chunk, word >> 32 * chunk & 0xFFFFFFFF


def serve(m: Module, bus: Any, registers: RegisterMap, loads: Loads, idle: Value) -> Value:
    """Answer on `bus`, drive `loads`, and give `hold`.

    The model can be written only while the core is held and idle, so no vector meets a mix of two models.
    `hold` outlasts a reset, as the model does: a core that is reset halfway through a reload stays stopped.
    """
    hold = Signal(reset_less=True)
    writable = register(m, hold & idle & register(m, hold, "held"), "writable")
    _serve_reads(m, bus, {ID: registers.id, CONTROL: hold, STATUS: writable & hold})

    # One write at a time: take it, decode its address, stage its data, store the entry, reply.
    busy, taken = Signal(), Signal()
    m.d.sync += taken.eq(bus.awvalid & bus.wvalid & ~busy)
    m.d.comb += [bus.awready.eq(taken), bus.wready.eq(taken)]
    address, data, whole = (
        Signal.like(port, reset_less=True) for port in (bus.awaddr, bus.wdata, bus.wvalid)
    )
    with m.If(~busy):
        m.d.sync += [address.eq(bus.awaddr), data.eq(bus.wdata), whole.eq(bus.wstrb.all())]
        m.d.sync += busy.eq(bus.awvalid & bus.wvalid)
    decoded = register(m, taken, "decoded", reset=True)
    staged = register(m, decoded, "staged", reset=True)
    allowed = register(m, whole & writable, "allowed")
    staging = Signal(32 * max(region.chunks for region in registers.regions), reset_less=True)
    hits, targets = [], [[] for _ in range(len(staging) // 32)]
    for region in registers.regions:
        low, high = region.stride.bit_length() - 1, region.size.bit_length() - 1
        chunk, index = address[2:low], address[low:high]
        inside = (address[high:] == region.address >> high) & _below(index, region.words)
        hits.append(hit := register(m, inside & _below(chunk, region.chunks), f"{region.name}_hit"))
        picked = [hit & (chunk == number) for number in range(region.chunks)] if len(chunk) else [hit]
        for sources, source in zip(targets, picked, strict=False):
            sources.append(source)
        load = loads[region.name]
        m.d.comb += [load.addr.eq(index if len(index) else 0), load.data.eq(staging)]
        m.d.sync += load.en.eq(decoded & allowed & picked[-1])
    for number, sources in enumerate(targets):
        with m.If(decoded & Cat(sources).any()):
            m.d.sync += staging.word_select(number, 32).eq(data)
    control = register(m, whole & (address[2:] == CONTROL // 4), "control")
    with m.If(decoded):
        m.d.sync += bus.bresp.eq(Mux(control | allowed & Cat(hits).any(), OKAY, SLVERR))
        with m.If(control):
            m.d.sync += hold.eq(data[0])
    with m.If(staged):
        m.d.sync += bus.bvalid.eq(1)
    with m.If(bus.bvalid & bus.bready):
        m.d.sync += [bus.bvalid.eq(0), busy.eq(0)]
    return hold


def _serve_reads(m: Module, bus: Any, readable: dict[int, Value | int]) -> None:
    m.d.comb += bus.arready.eq(~bus.rvalid)
    with m.If(bus.arvalid & bus.arready):
        m.d.sync += [bus.rvalid.eq(1), bus.rdata.eq(0), bus.rresp.eq(SLVERR)]
        for address, value in readable.items():
            with m.If(bus.araddr[2:] == address // 4):
                m.d.sync += [bus.rdata.eq(value), bus.rresp.eq(OKAY)]
    with m.Elif(bus.rready):
        m.d.sync += bus.rvalid.eq(0)


def _below(value: Value, bound: int) -> Value | int:
    return value < bound if bound < 2 ** len(value) else 1
