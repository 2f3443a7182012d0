"""USPS at 4 bits on a 6-bit ADC over [0, 256], with row errors: as trained, noise-aware and refitted."""

import time

from studies_data import trained, usps

from kernsil.silicon import Chip, quantize
from kernsil.sim import noise_aware, simulate

X, y, X_test, y_test = usps()
fixed = quantize(trained(X, y, 1 / 32), X, bits=4, refit=False)
for error in ({"mismatch.row_gain_sigma": 0.1}, {"mismatch.row_offset_sigma": 2}):
    chip = Chip.load("ideal").replace({"adc.bits": 6, "adc.range": (0, 256)} | error)
    print(error)
    for name in ("as trained", "noise-aware", "refitted"):
        start = time.process_time()
        model = noise_aware(fixed, X, chip=chip) if name == "noise-aware" else fixed
        result = simulate(model, X_test, y_test, chip=chip, calibrate=X, dies=10, refit=name == "refitted")
        print(
            f"  {name:<12} {result.mean:.2%} ± {result.std:.2%}, worst {result.dies.min():.2%}; "
            f"float {result.float_score:.2%}; {time.process_time() - start:.0f} s of CPU",
            flush=True,
        )
