"""The dies of one design, each running the same model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...algorithms.checks import whole_number
from ...algorithms.files import StrPath
from ...silicon.device.deployment import Deployment, Outcome
from ...silicon.engines import checked_engine
from ...silicon.fixed.machine import FixedMachine
from ...silicon.spec.chip import Chip
from .task import needs_training_rows, raw_features

ChipLike = Chip | StrPath

MAX_DIES = 100_000
PHASES = 16


@dataclass(frozen=True, eq=False)
class Lot:
    """Lot `seed` of `chip`, running `fixed`. `calibrate` holds training rows, if there are any."""

    fixed: FixedMachine
    chip: Chip
    calibrate: np.ndarray | None
    seed: int
    engine: str

    @classmethod
    def of(
        cls, fixed: FixedMachine, chip: ChipLike, calibrate: Any, seed: int = 0, engine: str = "cpu"
    ) -> Self:
        if not isinstance(fixed, FixedMachine):
            raise ValueError(
                f"a chip runs a FixedMachine, not a {type(fixed).__name__}: quantize the model first"
            )
        chip = chip_of(chip)
        if calibrate is not None:
            calibrate = raw_features(fixed.source, calibrate, "the calibration data")
        elif chip.adc.needs_data:
            raise needs_training_rows(f'adc.range = "{chip.adc.range}"')
        return cls(fixed, chip, calibrate, whole_number("seed", seed), checked_engine(engine))

    def deployments(self, dies: int) -> Iterator[Deployment]:
        """The model on the lot's first dies. The ADC's range is calibrated once, for all of them."""
        deployment = self.chip.fabricate(self.seed).deploy(self.fixed, self.calibrate, engine=self.engine)
        yield deployment
        for index in range(1, dies):
            yield (deployment := deployment.on(self.chip.fabricate(self.seed, index)))


def over_a_period(deployment: Deployment, rows: int) -> list[tuple[slice, int]]:
    """Parts of a batch, each with its `first`, which together see a whole refresh period if age matters."""
    chip, parts = deployment.die.chip, min(PHASES, rows)
    if not deployment.arrays[0].circuit.ages:
        return [(slice(None), 0)]
    period = chip.retention.refresh_us * chip.array.clock_mhz / deployment.arrays[0].schedule.cycles
    size, stride = -(-rows // parts), period / parts
    if stride < size:  # whole periods more, so that no two rows share a number, and with it their noise
        stride += period * np.ceil(size / period)
    return [(slice(part, None, parts), int(part * stride)) for part in range(parts)]


def run_over_a_period(deployment: Deployment, X: np.ndarray, stream: int = 0) -> Outcome:
    """`deployment.run(X)`, with the rows spread by `over_a_period`."""
    scores, shares, conversions = np.empty((len(X), deployment.fixed.n_scores), np.int64), np.zeros(3), 0
    for rows, first in over_a_period(deployment, len(X)):
        run = deployment.run(X[rows], first, stream=stream)
        scores[rows], conversions = run.scores, conversions + run.conversions
        shares += len(run.scores) * np.array(
            [run.saturated_inputs, run.clipped_conversions, run.saturated_tables]
        )
    inputs, clipped, tables = (shares / len(X)).tolist()
    return Outcome(
        scores,
        saturated_inputs=inputs,
        clipped_conversions=clipped,
        saturated_tables=tables,
        conversions=conversions,
    )


def chip_of(chip: ChipLike) -> Chip:
    return chip if isinstance(chip, Chip) else Chip.load(chip)


def checked_dies(dies: Any) -> int:
    return whole_number("dies", dies, 1, MAX_DIES)
