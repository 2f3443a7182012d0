"""One fabricated instance of a chip design."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...algorithms.checks import whole_number
from ..adcs.converters import Converters
from ..calibration.ranges import ranges_for
from ..mapping.operands import MappedOperands
from ..numerics.draws import derive
from ..spec.chip import Chip
from ..spec.keys import InputKeys
from ..spec.schedule import Schedule
from .array import Array
from .spice import SpiceRow
from .transfer import Transfer

if TYPE_CHECKING:
    from ..fixed.machine import FixedMachine
    from .deployment import Deployment


@dataclass(frozen=True)
class Die:
    """Die number `index` of lot `seed`. Its static errors follow from those, and from each cell's place."""

    chip: Chip
    seed: int = 0
    index: int = 0

    def __post_init__(self) -> None:
        whole_number("seed", self.seed)
        whole_number("index", self.index)

    def program(
        self,
        W: Any,
        weight_bits: int,
        input_bits: int,
        signed: bool = False,
        calibrate: Any = None,
        slot: int = 0,
    ) -> Array:
        """Store the integer matrix W (rows, inputs). With `signed`, both operands may be negative.

        A calibrated ADC range needs `calibrate`: input vectors, or the `ranges` that another die of this
        design found for W. Matrices in different slots lie in different arrays, with errors of their own.
        """
        operands = MappedOperands.of(self.chip, W, weight_bits, input_bits, signed)
        return Array(self.chip, self._key(slot), operands, ranges_for(self.chip, operands, calibrate))

    def deploy(self, fixed: "FixedMachine", X: Any = None) -> "Deployment":
        """Run a FixedMachine's reductions on this die. Raw inputs X calibrate the ADC's range."""
        from .deployment import Deployment

        return Deployment(self, fixed, X)

    def adc(self, line: int = 0) -> Transfer:
        """The ADC of a row line, in the first tile of slot 0, to measure its curve, INL, DNL and ENOB."""
        places = np.arange(whole_number("line", line, 0, 2**20) + 1)
        adcs = Converters.draw(self.chip, derive(self._key(0), 0), places)
        adc = replace(adcs, parameters=adcs.parameters[:, -1:])
        return Transfer(adc, Schedule.of(InputKeys(), self.chip.adc, 1))

    def spice_row(self, bits: Any, patterns: Any) -> SpiceRow:
        """The first row line as a SPICE circuit that stores `bits` and applies `patterns` (n, bits)."""
        return SpiceRow.of(self, bits, patterns)

    def _key(self, slot: int) -> np.ndarray:
        return derive(self.seed, self.index, whole_number("slot", slot))
