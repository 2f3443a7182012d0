"""Products in logic and banked memories, at sizes that small random models do not reach."""

from itertools import product

import numpy as np
import pytest
from amaranth.hdl import Module, Shape, Signal
from amaranth.sim import Simulator
from hypothesis import given
from hypothesis import strategies as st

from kernsil.rtl.blocks import memory
from kernsil.rtl.blocks.multiplier import LogicOrDspMultiplier
from kernsil.rtl.blocks.pipeline import span_of


def responses(m, inputs, output, stimuli, latency):
    """The output `latency` cycles after each of the stimuli, which follow one another without a gap."""
    seen = []

    async def bench(ctx):
        for values in [*stimuli, *[stimuli[0]] * latency]:
            for signal, value in zip(inputs, values, strict=True):
                ctx.set(signal, value)
            seen.append(ctx.get(output))
            await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return seen[latency:]


@pytest.mark.parametrize(
    ("a", "b"), [((3, False), (4, True)), ((5, False), (3, True)), ((1, True), (2, True))]
)
def test_products_in_logic_are_exact(a, b):
    m, shapes = Module(), (Shape(*a), Shape(*b))
    inputs, multiplier = [Signal(shape) for shape in shapes], LogicOrDspMultiplier(*shapes, logic_bits=6)
    pairs = list(product(*(range(span_of(shape).low, span_of(shape).high + 1) for shape in shapes)))
    assert responses(m, inputs, multiplier.build(m, *inputs), pairs, multiplier.latency) == [
        x * y for x, y in pairs
    ]


@pytest.mark.parametrize("depth", [2, 1024, 1025, 5000, 16384, 17000])
def test_banked_memories_have_one_latency(depth):
    rng, m, address = np.random.default_rng(depth), Module(), Signal(range(depth))
    words = rng.integers(2**20, size=depth).tolist()
    word = memory.read(m, "words", 20, depth, address, words=words)
    addresses = [0, depth - 1, *rng.integers(depth, size=100).tolist()]
    assert responses(m, [address], word, [(a,) for a in addresses], memory.LATENCY) == [
        words[a] for a in addresses
    ]


@given(st.integers(1, 63), st.lists(st.integers(-(2**62), 2**62), min_size=1, max_size=5))
def test_pack(bits, fields):
    assert memory.pack(np.array([fields]), bits) == [
        sum(f % 2**bits << i * bits for i, f in enumerate(fields))
    ]
