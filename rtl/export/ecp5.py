"""An ECP5's multiplier and RAM cells in place of a `Product` and a `Ram`. `templates/ecp5.v` wraps them."""

import numpy as np
from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Shape, Signal, Value

from ..blocks.cells import Product, Ram
from ..blocks.pipeline import ceil_div
from ..targets.devices import ECP5

OPERAND_BITS, ADDRESS_BITS = 18, 14
_ROWS, _ROW_BITS, _STORED_ROW_BITS = 1024, 18, 20


def multiplier(name: str, block: Product) -> Module:
    m, whole = Module(), Signal(2 * OPERAND_BITS)
    a, b = (_resized(m, side, OPERAND_BITS) for side in (block.a, block.b))
    m.submodules.cell = Instance(
        f"{name}_multiplier",
        p_A_SIGNED=int(a.shape().signed),
        p_B_SIGNED=int(b.shape().signed),
        p_HELD=int(block.held),
        i_clk=ClockSignal(),
        i_a=a,
        i_b=b,
        o_product=whole,
    )
    m.d.comb += block.value.eq(whole)
    return m


def cell_width(depth: int) -> int | None:
    """The widest word of a block that is this deep, if any is."""
    return max((width for rows, width in ECP5.ram_shapes if rows >= depth), default=None)


def block_rams(name: str, block: Ram, width: int, varying: int) -> Module:
    """Blocks of this `width` side by side. They hold only the bits of the mask `varying`."""
    m, write, size = Module(), block.write, ceil_div(block.width, 8)
    octets = b"".join(word.to_bytes(size, "little") for word in block.words)
    bits = np.unpackbits(np.frombuffer(octets, np.uint8).reshape(-1, size), axis=1, bitorder="little")
    stored = [bit for bit in range(block.width) if varying >> bit & 1]
    data = list(Const(block.words[0] if block.words else 0, block.width))
    address_bits = (block.depth - 1).bit_length()
    reading, writing = (
        _resized(m, address[:address_bits], ADDRESS_BITS)
        for address in (block.address, write.addr if write else Const(0))
    )
    written = _resized(m, write.data if write else Const(0), block.width)
    for start in range(0, len(stored), width):
        columns, word = stored[start : start + width], Signal(width, name="word")
        m.submodules[f"cell{start // width}"] = Instance(
            f"{name}_block_ram",
            p_WIDTH=width,
            p_INIT=Const(initial_values(bits[:, columns], width), _ROWS * _STORED_ROW_BITS),
            i_clk=ClockSignal(),
            i_read_addr=reading,
            o_read_data=word,
            i_write_en=write.en if write else Const(0),
            i_write_addr=writing,
            i_write_data=Cat(*(written[bit] for bit in columns), Const(0, width - len(columns))),
        )
        for place, bit in enumerate(columns):
            data[bit] = word[place]
    m.d.comb += block.data.eq(Cat(data))
    return m


def initial_values(bits: np.ndarray, width: int) -> int:
    """The block's INITVAL parameters as one number, from its words' bits: shape (words, at most `width`).

    Words of under 9 bits skip every ninth bit, and each row of 18 bits is stored in 20.
    """
    place = np.arange(len(bits))[:, None] * width + np.arange(bits.shape[1])
    place += place // 8 * (width < 9)
    stored = np.zeros(_ROWS * _STORED_ROW_BITS, np.uint8)
    stored[place + place // _ROW_BITS * (_STORED_ROW_BITS - _ROW_BITS)] = bits
    return int.from_bytes(np.packbits(stored, bitorder="little").tobytes(), "little")


def _resized(m: Module, value: Value, bits: int) -> Signal:
    resized = Signal(Shape(bits, value.shape().signed), name="resized")
    m.d.comb += resized.eq(value)
    return resized
