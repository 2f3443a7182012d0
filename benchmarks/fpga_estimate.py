"""The instant estimate against Yosys, over kernels, widths, options and the three families."""

import tempfile
from pathlib import Path

from fpga_timing import digits

from kernsil.algorithms import SVC, SVR, KernelLogisticRegression, kernels
from kernsil.rtl import generate
from kernsil.rtl.targets.devices import TARGETS
from kernsil.silicon import quantize
from kernsil.sim import estimate
from kernsil.sim.synthesis import steps

CELLS = {
    "ecp5-85k": ("MULT18X18D", "DP16KD"),
    "ice40-up5k": ("SB_MAC16", "SB_RAM40_4K"),
    "xc7a100t": None,
}
GAUSSIAN = kernels.Gaussian(gamma=0.1)
CASES = {
    "linear": (SVC(kernel=kernels.Linear()), {}, {"lanes": 4}),
    "polynomial, 12 bits": (SVC(kernel=kernels.Polynomial(degree=3)), {"bits": 12}, {"lanes": 4}),
    "chi-square, 4 bits": (SVC(kernel=kernels.ChiSquare()), {"bits": 4}, {"lanes": 4}),
    "product of kernels": (SVC(kernel=GAUSSIAN * kernels.HistogramIntersection()), {}, {"lanes": 8}),
    "regression, 24 bits": (SVR(kernel=GAUSSIAN), {"kernel_bits": 24, "coef_bits": 24}, {"lanes": 2}),
    "logistic, reloadable": (KernelLogisticRegression(kernel=GAUSSIAN), {}, {"lanes": 4, "reloadable": True}),
}

X, y = (part[:200] for part in digits())
for case, (model, widths, options) in CASES.items():
    with tempfile.TemporaryDirectory() as folder:
        core = generate(quantize(model.fit(X, y), X, **widths), folder, **options)
        for target, names in CELLS.items():
            cells = steps.map_to_cells(Path(folder), [core.top.name], core.top.stem, TARGETS[target])
            dsps, brams = [cells.get(name, 0) for name in names] if names else steps.xilinx_counts(cells)[2:]
            guess = estimate(core, target)
            print(
                f"{case:22}{target:12}DSP {guess.dsps:3} for {dsps:3}, BRAM {guess.brams:3} for {brams:3}",
                flush=True,
            )
