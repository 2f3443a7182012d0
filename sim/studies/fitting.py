"""The means by which a model and a chip are fitted to each other. Sweeps, searches and the compiler share them."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from ...silicon.calibration.ranges import optimal, ranges_for
from ...silicon.device.array import Array
from ...silicon.device.deployment import placements, weighted_inputs
from ...silicon.fixed.integers import exact_matmul
from ...silicon.fixed.learning import Errors
from ...silicon.fixed.machine import FixedMachine
from ...silicon.fixed.reductions import Reduction
from ...silicon.mapping.placement import Placement
from ...silicon.numerics.draws import Kind, derive
from ...silicon.spec.chip import Chip

_DIES_A_CALIBRATION = 16


def with_fitted_range(chip: Chip, fixed: FixedMachine, X: np.ndarray) -> Chip:
    """`chip` with the one range [lo, hi] that serves all planes best, so that it needs no calibration data."""
    codes, stored = fixed.encode(X), placements(chip, fixed)
    each = [optimal(p, weighted_inputs(chip, fixed, codes, n), shared=True) for n, p in enumerate(stored)]
    lo, hi = min(float(r.lo.min()) for r in each), max(float(r.hi.max()) for r in each)
    finest = stored[0].top / stored[0].schedule.planes_per_conversion  # the span whose steps are one cell
    span = finest * np.ceil((hi - lo) / finest - 1e-9)
    return chip.replace({"adc.range": (lo, lo + span), "adc.margin_sigmas": Chip()["adc.margin_sigmas"]})


def errors_of(chip: Chip) -> Errors:
    """The errors of one die of `chip` after another, for vectors to learn under. These dies are in no lot."""
    numbers, ranges = count(), {}

    def errors(reductions: Sequence[Reduction], codes: np.ndarray) -> list[np.ndarray]:
        die, wrong = next(numbers), []
        for slot, form in enumerate(reduction.operands() for reduction in reductions):
            placement, V = (
                Placement.of(chip, form.weights, form.weight_bits, form.input_bits),
                form.inputs(codes),
            )
            if die % _DIES_A_CALIBRATION == 0:
                ranges[slot] = ranges_for(placement, V[:512])
            array = Array(placement, derive(Kind.DESIGN, Kind.READ, die, slot), ranges[slot], "cpu")
            wrong.append(form.gain * (array.matmul(V, die * len(V)) - exact_matmul(V, form.weights.T)))
        return wrong

    return errors
