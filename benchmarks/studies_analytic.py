"""The analytic accuracy against the mean of 20 dies, on USPS and pendigits, with the CPU time of each."""

import time

import numpy as np
from studies_data import pendigits, trained, usps

from kernsil.silicon import Chip, quantize
from kernsil.sim import predict_accuracy, simulate

COARSE = {"adc.bits": 6, "adc.range": (0, 256)}
NARROW = {"adc.bits": 7, "adc.range": (0, 127 / 6)}
USPS = [
    (4, "typical", {}),
    (4, "kerneltron", {}),
    (4, "adiabatic", {}),
    (4, "ideal", COARSE | {"adc.bits": 5}),
    (4, "ideal", {"adc.bits": 4, "adc.range": (0, 128)}),
    (4, "ideal", COARSE | {"mismatch.row_gain_sigma": 0.05}),
    (4, "ideal", COARSE | {"mismatch.row_gain_sigma": 0.1}),
    (4, "ideal", COARSE | {"mismatch.row_offset_sigma": 1.5}),
    (4, "ideal", COARSE | {"adc.type": "flash", "adc.comparator_sigma": 0.4}),
    (4, "ideal", {"noise.read_sigma": 3}),
    (4, "ideal", {"mismatch.cell_sigma": 0.3}),
    (4, "ideal", {"line.compression": 0.002}),
    (4, "ideal", {"array.cell": "xor", "mismatch.stuck_at_one": 0.03}),
    (2, "typical", {"adc.bits": 6}),
]
PENDIGITS = [
    (4, "ideal", {"noise.read_sigma": 0.15}),
    (4, "ideal", {"noise.read_sigma": 0.17}),
    (4, "ideal", NARROW | {"noise.read_sigma": 0.1}),
    (4, "ideal", NARROW | {"mismatch.row_offset_sigma": 0.03}),
    (6, "ideal", NARROW | {"mismatch.row_gain_sigma": 0.01}),
    (6, "ideal", NARROW | {"mismatch.cell_sigma": 0.02}),
    (6, "ideal", {"adc.bits": 6, "adc.range": (0, 16)}),
    (6, "ideal", NARROW | {"line.feedthrough": 0.1}),
    (4, "ideal", NARROW | {"input.coding": "unary", "noise.read_sigma": 0.2}),
    (4, "typical", {}),
]

for name, data, gamma, designs in (("USPS", usps, 1 / 32, USPS), ("pendigits", pendigits, 1, PENDIGITS)):
    X, y, X_test, y_test = data()
    model, gaps, ratios = trained(X, y, gamma), [], []
    machines = {
        bits: quantize(model, X, bits=bits, refit=False) for bits in {design[0] for design in designs}
    }
    print(f"{name}: loss and difference in points\n   loss    20 dies     analytic  difference  faster")
    for bits, preset, settings in designs:
        fixed, chip = machines[bits], Chip.load(preset).replace(settings)
        simulate(fixed, X_test[:16], chip=chip, dies=1)  # these two load the compiled code
        predict_accuracy(fixed, X_test[:16], chip=chip)
        start = time.process_time()
        measured = simulate(fixed, X_test, y_test, chip=chip, dies=20)
        middle = time.process_time()
        predicted = predict_accuracy(fixed, X_test, y_test, chip=chip)
        ratio = (middle - start) / (time.process_time() - middle)
        loss, gap = 100 * (measured.float_score - measured.mean), 100 * (predicted.expected - measured.mean)
        gaps += [abs(gap)] * (loss < 5)
        ratios.append(ratio)
        print(
            f"  {loss:5.2f}  {100 * measured.mean:5.2f} ± {100 * measured.std / np.sqrt(20):.2f}"
            f"  {100 * predicted.expected:8.2f}  {gap:+10.2f}  {ratio:5.0f}x"
            f"  {bits} bits, {preset} {settings}",
            flush=True,
        )
    print(
        f"  {len(gaps)} designs lose under 5 points, and differ by at most {max(gaps):.2f}; "
        f"{min(ratios):.0f} to {max(ratios):.0f} times faster, {np.median(ratios):.0f} in the median"
    )
