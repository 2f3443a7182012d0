"""An integer matrix, programmed into a die."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...algorithms.checks import whole_number
from ..calibration.ranges import error_free
from ..calibration.trim import measure_lines
from ..engines import reference as plain
from ..engines.circuit import AdcRanges, Circuit
from ..engines.cpu.engine import Tuned
from ..mapping.operands import MappedOperands
from ..mapping.recombination import Recombination
from ..spec.chip import Chip


@dataclass(frozen=True, eq=False)
class Run:
    """Products, with how many of the conversions behind them were outside their ADC's range."""

    products: np.ndarray
    clipped: int
    conversions: int

    def __repr__(self) -> str:
        counts = f"{self.clipped:,} of {self.conversions:,} conversions clipped"
        return f"Run(products of shape {self.products.shape}, {counts})"


class Array:
    """What `Die.program` returns.

    `first` numbers a batch's first vector, which fixes its noise and its time since refresh, so split batches
    give the whole batch's result. Another `stream` has other noise: 0 is for inference, and 1 for trimming.
    """

    def __init__(self, chip: Chip, key: np.ndarray, operands: MappedOperands, ranges: AdcRanges) -> None:
        self.chip, self.operands, self.ranges = chip, operands, ranges
        self.shape, self.weight_bits = operands.weights.shape, operands.weight_bits
        self.input_bits, self.schedule = operands.input_bits, operands.schedule
        self.modulation = operands.modulation
        self.circuit = Circuit(chip, key, operands.weights, self.weight_bits, self.schedule, ranges)
        self.tiles = self.circuit.tiles
        self.trim = measure_lines(self.circuit) if chip.trim.patterns else None
        """The gains and offsets that trimming measured, each (rows, tiles, weight_bits)."""
        self.recombination = Recombination.of(
            self.circuit, operands.weight_offset, operands.input_offsets, self.trim
        )
        self._tuned = Tuned(self.circuit, self.recombination)

    def matmul(self, V: Any, first: int = 0, stream: int = 0) -> np.ndarray:
        """About V @ W.T, in int64."""
        return self._tuned.products(*self._checked(V, first, stream), count=False)[0]

    def run(self, V: Any, first: int = 0, stream: int = 0) -> Run:
        """`matmul`, counting the conversions that clip."""
        products, clipped = self._tuned.products(*self._checked(V, first, stream), count=True)
        return Run(
            products, clipped, len(products) * self.circuit.lines * self.tiles * self.schedule.conversions
        )

    def codes(self, V: Any, first: int = 0, stream: int = 0) -> np.ndarray:
        """The ADC codes that `matmul` recombines: (vectors, rows, tiles, weight_bits, conversions)."""
        return self._tuned.codes(*self._checked(V, first, stream))

    def bitstreams(self, V: Any, first: int = 0, stream: int = 0) -> np.ndarray:
        """The delta-sigma modulators' bits behind `codes`, with one more axis for the cycles."""
        if self.chip.adc.type != "delta_sigma":
            raise ValueError(f'only adc.type = "delta_sigma" gives bit streams, not "{self.chip.adc.type}"')
        return plain.bitstreams(self.circuit, *self._checked(V, first, stream))

    def partial_sums(self, V: Any) -> np.ndarray:
        """The error-free charge on each line: (vectors, rows, tiles, weight_bits, planes)."""
        return self._error_free.codes(self.applied(V), 0, 0)

    def applied(self, V: Any) -> np.ndarray:
        """The unsigned integers that are sliced into planes: V, with its sign's offset and the modulation."""
        return self.operands.applied(V)

    def __repr__(self) -> str:
        rows, width = self.shape
        return (
            f"Array({rows} x {width}, {self.weight_bits}-bit weights, {self.input_bits}-bit inputs, "
            f"in {self.tiles} x {self.circuit.stack} arrays of {self.chip.name!r})"
        )

    @cached_property
    def _error_free(self) -> Tuned:
        return error_free(self.chip, self.operands)

    def _checked(self, V: Any, first: int, stream: int) -> tuple[np.ndarray, int, int]:
        return self.applied(V), whole_number("first", first), whole_number("stream", stream)
