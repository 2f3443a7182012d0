"""What one input vector costs on a chip: events are counted, and priced by the chip's `cost` keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..algorithms.batching import blocks, spaced
from .adcs.adc import Events, adc_of
from .fixed.integers import Span
from .fixed.machine import FixedMachine
from .fixed.stages import LookUp, Multiplication
from .mapping.placement import Placement
from .mapping.recombination import FRACTION_BITS
from .spec.chip import Chip

ACTIVITY_ROWS = 2000
"""The most inputs, evenly spaced, from which activity is measured."""

_ACTIVITY_VALUES = 2**25


@dataclass(frozen=True, repr=False, kw_only=True)
class Cost:
    """The cost of one input vector, in a steady stream.

    `cycles` are array clocks. `binary_macs` counts each stored bit once for each input plane, and `activity`
    is the share of ones in the input planes.
    """

    arrays: int
    conversions: int
    cycles: int
    binary_macs: int
    activity: float
    latency_us: float
    vectors_per_s: float
    energy_parts_pj: dict[str, float]
    area_parts_mm2: dict[str, float]

    @property
    def energy_pj(self) -> float:
        return sum(self.energy_parts_pj.values())

    @property
    def area_mm2(self) -> float:
        return sum(self.area_parts_mm2.values())

    @property
    def power_mw(self) -> float:
        return self.energy_pj * self.vectors_per_s * 1e-9

    @property
    def headline(self) -> str:
        rate = f"{self.vectors_per_s:,.0f} vectors/s"
        return f"{energy_text(self.energy_pj)} a vector, {self.area_mm2:.3g} mm², {rate}"

    def as_dict(self) -> dict[str, float]:
        """Every figure under a name that carries its unit."""
        names = ("arrays", "conversions", "cycles", "binary_macs", "activity", "latency_us", "vectors_per_s")
        return (
            {name: getattr(self, name) for name in (*names, "energy_pj", "power_mw", "area_mm2")}
            | {f"energy_{part}_pj": value for part, value in self.energy_parts_pj.items()}
            | {f"area_{part}_mm2": value for part, value in self.area_parts_mm2.items()}
        )

    def __repr__(self) -> str:
        lines = [
            f"{self.headline}, {self.power_mw:.3g} mW, latency {self.latency_us:.3g} µs",
            f"{self.arrays:,} arrays, {self.cycles:,} cycles, {self.conversions:,} conversions, "
            f"input activity {self.activity:.0%}",
        ]
        for part, energy in self.energy_parts_pj.items():
            area = f"{self.area_parts_mm2[part]:10.3g} mm²" if part in self.area_parts_mm2 else ""
            lines.append(f"  {part:<8}{energy_text(energy):>10}{energy / (self.energy_pj or 1):6.0%}{area}")
        return "\n".join(lines)


def model_cost(fixed: FixedMachine, chip: Chip, X: Any) -> Cost:
    """The cost of `fixed` on `chip`, from input codes to scores. X (n, features) holds typical raw inputs."""
    codes, matrices = fixed.encode(X), []
    for reduction in fixed.reductions:
        form = reduction.operands()
        rows = min(ACTIVITY_ROWS, max(16, _ACTIVITY_VALUES // form.weights.shape[1]))
        placement = Placement.of(chip, form.weights, form.weight_bits, form.input_bits)
        matrices.append(_count(placement, form.inputs(spaced(codes, rows))))
    return _priced(chip, matrices, _back_end(fixed))


def matrix_cost(
    chip: Chip, W: Any, V: Any, *, weight_bits: int, input_bits: int, signed: bool = False
) -> Cost:
    """The cost on `chip` of multiplying a vector like those in V (n, inputs) by the matrix W (rows, inputs).

    Both hold integers, whose `weight_bits`, `input_bits` and being `signed` are as for `Die.program`.
    """
    placement = Placement.of(chip, W, weight_bits, input_bits, signed)
    return _priced(chip, [_count(placement, spaced(np.asarray(V), ACTIVITY_ROWS))], _BackEnd())


class _Matrix(NamedTuple):
    """One vector's events in the arrays that hold one matrix, and in the logic that recombines codes."""

    arrays: int
    cycles: int
    conversion_cycles: int
    conversions: int
    binary_macs: int
    activity: float
    transfers: float
    pulses: float
    adc: Events
    adder_bits: int
    stored_bits: int
    division_bits: int
    """The adder bits that divide one row's sum by the number of copies."""
    rows: int


class _BackEnd(NamedTuple):
    """The logic after the arrays. It handles `rows` kernel values, each with these adder and memory bits."""

    rows: int = 0
    adder_bits: int = 0
    read_bits: int = 0
    stored_bits: int = 0


def _count(placement: Placement, V: np.ndarray) -> _Matrix:
    chip, array, schedule, width = placement.chip, placement.chip.array, placement.schedule, placement.width
    applied = placement.applied(V)
    if not len(applied):
        raise ValueError("the cost depends on the inputs' activity, so it needs at least one input vector")
    lines, tiles, stack = placement.lines, placement.tiles, placement.stack

    # For each column: the cycles in which its input is one, and the lines that store a one.
    parts = blocks(len(applied), width * schedule.planes)
    ones = np.sum([schedule.slice(applied[part]).sum(axis=(0, 1)) for part in parts], axis=0) / len(applied)
    high = ones * schedule.array_cycles / schedule.planes
    stored = np.bitwise_count(placement.weights).sum(axis=0, dtype=float)
    transfers, driven = high @ stored, high.sum()
    if array.cell == "xor":  # one line of each pair is always driven, and zeros that agree give charge too
        transfers += (schedule.array_cycles - high) @ (lines - stored)
        driven = width * schedule.array_cycles

    conversions = lines * tiles * schedule.conversions
    product = Span(0, width * (2**placement.weight_bits - 1) * int(schedule.weights.sum()))
    # A calibrated ADC with a code for every charge has steps of one, like a full-range one.
    coarse = 2**chip.adc.bits <= (most := min(width, array.columns) * schedule.planes_per_conversion)
    step_bits = FRACTION_BITS * ((chip.adc.range == "calibrated" and coarse) or chip.trim.patterns > 0)
    if chip.adc.range == "optimal" and (coarse or placement.copies > 1):  # its steps are whole
        step_bits = max(step_bits, max(most // placement.top + 1, placement.copies).bit_length())
    return _Matrix(
        arrays=tiles * stack,
        cycles=schedule.cycles,
        conversion_cycles=schedule.integrate + schedule.resample,
        conversions=conversions,
        binary_macs=lines * width * schedule.planes,
        activity=float(ones.mean() / schedule.planes),
        transfers=float(transfers),
        pulses=float(driven * stack * (array.rows + array.reference_row)),
        adc=Events(*adc_of(chip).events(schedule)),
        adder_bits=product.bits + chip.adc.bits * step_bits,
        stored_bits=FRACTION_BITS * (chip.trim.patterns > 0),
        division_bits=product.bits**2 * (placement.copies.bit_count() > 1),
        rows=len(placement.weights),
    )


def _back_end(fixed: FixedMachine) -> _BackEnd:
    """An a x b multiplier counts as a · b adder bits."""
    widths = [span.bits for span in fixed.spans]
    row_terms = sum(widths[: len(fixed.reductions)])
    adders, reads, tables = 2 * row_terms, row_terms, 0
    for stage, width in zip(fixed.stages, widths[len(fixed.reductions) :], strict=True):
        if isinstance(stage, LookUp):
            slope = Span(int(stage.table.slopes.min()), int(stage.table.slopes.max())).bits
            adders += slope * stage.table.fraction_bits + width
            reads += slope + width
            tables += len(stage.table.bases) * (slope + width)
        elif isinstance(stage, Multiplication):
            adders += widths[stage.left] * widths[stage.right]
        else:
            terms = zip(stage.sources, stage.weights, strict=True)
            adders += sum(widths[source] * abs(weight).bit_length() for source, weight in terms) + width
    coefficients = fixed.groups.fan_out * fixed.coef_bits
    adders += coefficients * widths[-1] + fixed.groups.fan_out * fixed.score_span.bits
    stored = fixed.n_support * (row_terms + coefficients) + tables
    return _BackEnd(fixed.n_support, adders, reads + coefficients, stored)


def _priced(chip: Chip, matrices: Sequence[_Matrix], back: _BackEnd) -> Cost:
    """All arrays run side by side, and the back end works on one vector while they take the next."""
    price, array, pair = chip.cost, chip.array, 1 + (chip.array.cell == "xor")
    steps = max(m.adc.steps for m in matrices)
    conversion_us, cycles = steps / price.adc_clock_mhz, max(m.cycles for m in matrices)
    array_us = max(m.cycles * max(1 / array.clock_mhz, conversion_us / m.conversion_cycles) for m in matrices)
    digital_us = -(-back.rows // price.digital_lanes) / price.digital_clock_mhz
    period_us = max(array_us, digital_us)

    arrays, macs = sum(m.arrays for m in matrices), sum(m.binary_macs for m in matrices)
    cells = arrays * (array.rows + array.reference_row) * array.columns * pair
    additions = back.rows * back.adder_bits + sum(
        m.conversions * m.adder_bits + m.rows * m.division_bits for m in matrices
    )
    reads = back.rows * back.read_bits + sum(m.conversions * m.stored_bits for m in matrices)
    energy_fj = {
        "array": price.cell_fj * sum(m.transfers for m in matrices),
        "drivers": price.driver_fj * (1 - price.driver_recovery) * sum(m.pulses for m in matrices),
        "adcs": sum(
            m.conversions * (m.adc.decisions * price.comparator_fj + m.adc.charged * price.capacitor_fj)
            for m in matrices
        ),
        "refresh": price.refresh_fj * cells * period_us / chip.retention.refresh_us,
        "digital": price.adder_fj * additions + price.memory_fj * reads,
    }

    comparators, capacitors = matrices[0].adc.comparators, matrices[0].adc.capacitors
    adders = price.digital_lanes * (
        back.adder_bits + sum(m.division_bits for m in matrices)
    ) + array.rows * sum(m.arrays * m.adder_bits for m in matrices)
    memory = back.stored_bits + array.rows * sum(m.arrays * m.stored_bits for m in matrices)
    area_um2 = {
        "array": price.cell_um2 * cells,
        "drivers": price.driver_um2 * arrays * array.columns * pair,
        "adcs": arrays * array.rows * (comparators * price.comparator_um2 + capacitors * price.capacitor_um2),
        "digital": price.adder_um2 * adders + price.memory_um2 * memory,
    }
    return Cost(
        arrays=arrays,
        conversions=sum(m.conversions for m in matrices),
        cycles=cycles,
        binary_macs=macs,
        activity=sum(m.activity * m.binary_macs for m in matrices) / macs,
        latency_us=array_us + conversion_us + digital_us,
        vectors_per_s=1e6 / period_us,
        energy_parts_pj={part: value / 1e3 for part, value in energy_fj.items()},
        area_parts_mm2={part: value / 1e6 for part, value in area_um2.items()},
    )


def energy_text(pj: float) -> str:
    scale, unit = (1e6, "µJ") if pj >= 999_500 else (1e3, "nJ") if pj >= 999.5 else (1, "pJ")
    return f"{pj / scale:.3g} {unit}"
