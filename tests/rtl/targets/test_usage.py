"""Estimates against counts made from the chips' data sheets."""

from dataclasses import asdict

import pytest
from amaranth.hdl import Fragment, Module, Mux, Signal

from kernsil.rtl.targets.devices import ECP5, ICE40, TARGETS, XILINX7
from kernsil.rtl.targets.logic import Logic, logic_of
from kernsil.rtl.targets.usage import Estimate


@pytest.mark.parametrize(
    ("family", "depth", "width", "as_ram", "as_rom"),
    [
        (ECP5, 1024, 18, 1, 1),
        (ECP5, 1024, 19, 2, 2),
        (ECP5, 1025, 18, 2, 2),
        (ECP5, 64, 8, 0, 0),
        (ICE40, 256, 17, 2, 2),
        (ICE40, 768, 5, 2, 1),
        (XILINX7, 512, 16, 1, 0),
    ],
)
def test_block_rams(family, depth, width, as_ram, as_rom):
    assert family.brams(depth, width, writable=True) == as_ram
    assert family.brams(depth, width, writable=False) == as_rom


@pytest.mark.parametrize(
    ("family", "a_bits", "b_bits", "blocks"),
    [(ECP5, 18, 18, 1), (ECP5, 20, 18, 2), (ICE40, 18, 18, 3), (ICE40, 5, 5, 0), (XILINX7, 17, 24, 1)],
)
def test_dsp_blocks(family, a_bits, b_bits, blocks):
    assert family.dsps(a_bits, b_bits) == blocks


@pytest.mark.parametrize(("dsps", "brams", "fits"), [(28, 56, True), (29, 56, False), (28, 57, False)])
def test_a_core_may_take_every_block_and_no_more(dsps, brams, fits):
    rom = {"depth": 1024, "width": 30, "varying_bits": 18, "writable": False}
    manifest = {"cycles_per_vector": 7, "multipliers": [(18, 18, dsps)], "memories": [rom] * brams}
    found = Estimate.of(manifest | {"logic": asdict(Logic())}, TARGETS["ecp5-25k"])
    assert found == Estimate("ecp5-25k", 7, dsps, 1024 * 30 * brams, dsps, brams, 0)
    assert found.fits == fits


def test_logic_is_counted_without_constant_bits_and_twin_registers():
    m, a, b, flag = Module(), Signal(8), Signal(8), Signal()
    m.d.sync += [Signal(13).eq(a + b.shift_left(4)), Signal(8).eq(Mux(flag, a, b)), Signal(8).eq(a & b)]
    m.d.sync += [Signal(8).eq(a), Signal(8).eq(a), Signal(12).eq(b.shift_left(4))]
    counted = Logic(adders=1, adder_bits=9, gate_bits=8, choice_bits=8, delay_bits=16)
    assert logic_of(Fragment.get(m, None)) == counted


def test_a_core_that_is_short_of_luts_alone_does_not_fit():
    manifest = {"cycles_per_vector": 1, "multipliers": [], "memories": []}
    found = Estimate.of(manifest | {"logic": asdict(Logic(adder_bits=10**4))}, TARGETS["ice40-up5k"])
    assert not found.fits
    assert "LUTs, and there are 5,280" in str(found)
