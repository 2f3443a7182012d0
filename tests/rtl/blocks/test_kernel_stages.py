"""The stage pipeline against the stages' definitions, on random layouts and extreme values."""

from types import SimpleNamespace

import numpy as np
import pytest
from amaranth import ClockDomain, Module, signed
from amaranth.sim import Simulator

from kernsil.rtl.blocks.stages import KernelStages, StagePlan
from kernsil.silicon.fixed.integers import Span
from kernsil.silicon.fixed.stages import LookUp, Multiplication, Table, WeightedSum

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


def machine(spans, stages):
    """As much of a FixedMachine as its stages need."""
    all_spans = list(spans)
    for stage in stages:
        all_spans.append(stage.span(all_spans))
    return SimpleNamespace(reductions=spans, stages=stages, spans=all_spans, kernel_bits=16)


def random_table(rng, span, value_bits=15):
    low, high = sorted(rng.integers(span.low, span.high + 1, 2).tolist())
    origin = int(rng.choice([low, high, (low + high) // 2]))
    mantissa_bits, min_shift = int(rng.integers(0, 4)), int(rng.integers(0, 6))

    def segments(distance):
        shift = max(distance.bit_length() - 1 - mantissa_bits, min_shift)
        return ((shift - min_shift) << mantissa_bits) + (distance >> shift) + 1

    mirror = segments(high - origin)
    size = mirror + (segments(origin - low) if low < origin else 0)
    bases, ends = rng.integers(-(2**value_bits), 2**value_bits, (2, size))
    return Table(
        low=low,
        high=high,
        origin=origin,
        mantissa_bits=mantissa_bits,
        min_shift=min_shift,
        fraction_bits=int(rng.integers(0, 18)),
        mirror=mirror,
        bases=bases,
        slopes=ends - bases,
    )


def probes(rng, fixed):
    """Values of each reduction: its ends, anywhere, and at every scale around each table's landmarks."""
    columns = []
    for number, span in enumerate(fixed.reductions):
        tables = [s.table for s in fixed.stages if isinstance(s, LookUp) and s.source == number]
        marks = [*span, *(mark for t in tables for mark in (t.low, t.high, t.origin))]
        near = rng.choice(marks, 150) + (rng.integers(-(2**40), 2**40, 150) >> rng.integers(8, 41, 150))
        values = np.concatenate([span, near, rng.integers(span.low, span.high + 1, 50)])
        columns.append(np.clip(values, *span))
    return columns


def check(plan, fixed, rng, load=False):
    dut, signals = KernelStages(plan), probes(rng, fixed)
    inputs, seen = np.transpose(signals).tolist(), []
    for stage in fixed.stages:
        signals.append(stage(signals))

    async def bench(ctx):
        for name, words in plan.contents(fixed).items() if load else ():
            port = dut.loads[name]
            for address, word in enumerate(words):
                for signal, value in ((port.addr, address), (port.data, word), (port.en, 1)):
                    ctx.set(signal, value)
                await ctx.tick()
            ctx.set(port.en, 0)
        for row in inputs + inputs[: plan.latency]:
            for port, value in zip(dut.reductions, row, strict=True):
                ctx.set(port, value)
            seen.append(ctx.get(dut.value))
            await ctx.tick()

    top = Module()
    top.domains.sync, top.submodules.dut = ClockDomain("sync"), dut
    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[plan.latency :] == signals[-1].tolist()


@pytest.mark.parametrize("seed", range(24))
def test_a_table_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    top = [0, 1, 9, 1000, 2**20, 2**38][seed % 6]
    span = Span(-top * (seed // 6 % 2), top)
    fixed = machine([span], [LookUp(0, random_table(rng, span, value_bits=[15, 3, 30, 0][seed // 6]))])
    check(StagePlan(fixed), fixed, rng)


def composite(rng):
    spans = [Span(0, 2**20), Span(-5000, 70000)]
    weights = tuple(rng.integers(-300, 300, 3).tolist())
    return machine(
        spans,
        [
            LookUp(0, random_table(rng, spans[0])),
            Multiplication(2, 1, int(rng.integers(17, 20))),
            WeightedSum((1, 2, 3), weights, int(rng.integers(-9999, 9999)), int(rng.integers(12, 15))),
            LookUp(4, random_table(rng, Span(-3000, 3000))),
            WeightedSum((5, 4), (1, -2), 0, 1),
        ],
    )


@pytest.mark.parametrize("seed", range(3))
def test_sums_and_products_line_up(seed):
    rng = np.random.default_rng(seed)
    fixed = composite(rng)
    check(StagePlan(fixed), fixed, rng)


def test_wide_products_are_exact():
    fixed = machine([Span(-(2**35), 2**35), Span(0, 2**22)], [Multiplication(0, 1, 0)])
    check(StagePlan(fixed), fixed, np.random.default_rng(0))


def test_no_stage_is_a_wire():
    fixed = machine([Span(-9, 9)], [])
    assert StagePlan(fixed).latency == 0
    check(StagePlan(fixed), fixed, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(4))
def test_a_reloadable_pipeline_starts_as_one_machine_and_becomes_another(seed):
    rng = np.random.default_rng(seed)
    first, second = composite(rng), composite(rng)
    plan = StagePlan(first, reloadable=True, inputs=[signed(24)] * 2)
    check(plan, first, rng)
    check(plan, second, rng, load=True)


def test_a_machine_that_does_not_fit_is_refused_with_the_reason():
    rng, span = np.random.default_rng(0), Span(0, 1000)
    table = random_table(rng, span)
    plan = StagePlan(machine([span], [LookUp(0, table)]), reloadable=True)
    long = Table(**vars(table) | {"bases": np.zeros(600, int), "slopes": np.zeros(600, int)})
    for other, reason in [
        (machine([span], []), "no stage after the reduction, and the core has s0 = table"),
        (machine([Span(0, 5000)], [LookUp(0, table)]), "a reduction runs from 0 to 5000"),
        (machine([span], [LookUp(0, random_table(rng, span, 20))]), "a kernel value runs from"),
        (machine([span], [LookUp(0, long)]), "has 600 entries, and the core holds 512"),
    ]:
        with pytest.raises(ValueError, match=reason):
            plan.contents(other)
