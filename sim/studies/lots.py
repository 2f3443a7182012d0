"""The dies of one design, each running the same model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...algorithms.files import StrPath
from ...silicon.array.chip import Chip
from ...silicon.array.deployed import Deployment
from ...silicon.array.schedule import whole_number
from ...silicon.fixed.machine import FixedMachine
from .task import raw_features

ChipLike = Chip | StrPath

MAX_DIES = 100_000


@dataclass(frozen=True, eq=False)
class Lot:
    """Lot `seed` of `chip`, running `fixed`. `calibrate` holds training rows, if there are any."""

    fixed: FixedMachine
    chip: Chip
    calibrate: np.ndarray | None
    seed: int

    @classmethod
    def of(cls, fixed: FixedMachine, chip: ChipLike, calibrate: Any, seed: int = 0) -> Self:
        if not isinstance(fixed, FixedMachine):
            raise ValueError(
                f"a chip runs a FixedMachine, not a {type(fixed).__name__}: quantize the model first"
            )
        chip = chip_of(chip)
        if calibrate is not None:
            calibrate = raw_features(fixed.source, calibrate, "the calibration data")
        elif chip.adc.range == "calibrated":
            raise ValueError(
                'adc.range = "calibrated" needs training rows in `calibrate`; test data is never used for it'
            )
        return cls(fixed, chip, calibrate, whole_number("seed", seed))

    def deployments(self, dies: int) -> Iterator[Deployment]:
        """The model on the lot's first dies. The ADC's range is calibrated once, for all of them."""
        yield (deployment := self.chip.fabricate(self.seed).deploy(self.fixed, self.calibrate))
        for index in range(1, dies):
            yield (deployment := deployment.on(self.chip.fabricate(self.seed, index)))


def chip_of(chip: ChipLike) -> Chip:
    return chip if isinstance(chip, Chip) else Chip.load(chip)


def checked_dies(dies: Any) -> int:
    return whole_number("dies", dies, 1, MAX_DIES)
