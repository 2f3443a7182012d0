"""What the optimal ADC range gains over the calibrated one, in the score error of 4-bit USPS on `typical`."""

import numpy as np
from studies_data import trained, usps

from kernsil.silicon import Chip, quantize
from kernsil.sim import simulate

X, y, X_test, y_test = usps()
fixed = quantize(trained(X, y, 1 / 32), X, bits=4, refit=False)
for bits in (3, 4, 5):
    chips = (
        Chip.load("typical").replace({"adc.bits": bits, "adc.range": r}) for r in ("calibrated", "optimal")
    )
    before, after = (simulate(fixed, X_test, y_test, chip=chip, calibrate=X, dies=1) for chip in chips)
    gain = 20 * np.log10(before.score_error.mean() / after.score_error.mean())
    print(f"{bits} bits: {gain:.1f} dB; accuracy {before.mean:.1%} calibrated, {after.mean:.1%} optimal")
