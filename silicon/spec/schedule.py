"""How one input vector is spread over planes, cycles and conversions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...algorithms.checks import whole_number
from .keys import InputKeys

MAX_OPERAND_BITS = 16
MAX_UNARY_BITS = 12


@dataclass(frozen=True)
class Schedule:
    """A vector is `planes` bit planes. A conversion drives the array for `integrate` cycles.

    An oversampling ADC takes more than one, and then `resample` more for its residue. It holds a binary
    plane throughout. Unary planes take turns instead, padded to 2^J with a plane of zeros, in one conversion.
    """

    unary: bool
    planes: int
    integrate: int = 1
    resample: int = 0

    @classmethod
    def of(cls, coding: InputKeys, input_bits: int, timing: Callable[[int], tuple[int, int]]) -> "Schedule":
        """`timing` is the ADC's."""
        bits = whole_number("input_bits", input_bits, 1, MAX_OPERAND_BITS)
        unary = coding.coding == "unary"
        if unary and bits > MAX_UNARY_BITS:
            raise ValueError(
                f'input.coding = "unary" takes inputs of up to {MAX_UNARY_BITS} bits, not {bits}'
            )
        driven, waited = timing(bits * unary)
        integrate = whole_number("an ADC's driven cycles", driven, 1)
        resample = whole_number("an ADC's waiting cycles", waited)
        if unary and integrate > 1 and integrate % 2**bits:
            raise ValueError(f"the ADC's {integrate} cycles are no multiple of the {2**bits} unary planes")
        planes = 2**bits - (integrate == 1) if unary else bits + coding.modulation_bits
        return cls(unary, planes, integrate, resample)

    @property
    def planes_per_conversion(self) -> int:
        return self.planes if self.unary and self.integrate > 1 else 1

    @property
    def conversions(self) -> int:
        """For each row line."""
        return self.planes // self.planes_per_conversion

    @property
    def array_cycles(self) -> int:
        """The cycles in which inputs are driven."""
        return self.conversions * self.integrate

    @property
    def cycles(self) -> int:
        return self.conversions * (self.integrate + self.resample)

    @property
    def shifts(self) -> np.ndarray:
        """log2 of each conversion's weight. A conversion over several planes gives their mean."""
        if self.unary:
            return np.full(self.conversions, self.planes_per_conversion.bit_length() - 1)
        return np.arange(self.conversions)

    @property
    def weights(self) -> np.ndarray:
        return 1 << self.shifts

    @property
    def plane_of_cycle(self) -> np.ndarray:
        """The plane that each array cycle applies."""
        cycle = np.arange(self.array_cycles)
        return cycle % self.planes if self.unary else cycle // self.integrate

    @property
    def clock_of_cycle(self) -> np.ndarray:
        """When each array cycle runs, in clock cycles from the vector's first."""
        cycle = np.arange(self.array_cycles)
        return cycle + cycle // self.integrate * self.resample

    def slice(self, X: np.ndarray) -> np.ndarray:
        """Unsigned integers (n, width) as bits (n, planes, width), in uint8."""
        X = X.astype(np.min_scalar_type(self.planes if self.unary else 2**self.planes - 1))[:, None, :]
        plane = np.arange(self.planes, dtype=X.dtype)[:, None]
        return (plane < X if self.unary else X & (1 << plane) != 0).view(np.uint8)
