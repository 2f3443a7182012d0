"""Place and route of the reference cores, with the instant estimate beside what the tools found.

KERNSIL_DATA=... python benchmarks/fpga_timing.py [CASE ...] [--seed N] [--keep DIR]
"""

import argparse
import os
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from kernsil.algorithms import GiniSVM, KernelLogisticRegression, sparsify
from kernsil.algorithms.kernels import Gaussian
from kernsil.rtl import generate
from kernsil.silicon import FixedMachine, quantize
from kernsil.sim import estimate, synthesize


@cache
def digits() -> tuple[np.ndarray, np.ndarray]:
    X, y = load_digits(return_X_y=True)
    train = np.arange(len(X)) % 4 != 3
    return X[train] / 16, y[train]


def digits_svc() -> FixedMachine:
    return quantize(SVC(C=10).fit(*digits()), digits()[0], bits=8)


def sparse_digits() -> FixedMachine:
    X, y = digits()
    return quantize(sparsify(SVC(C=10).fit(X, y), X, budget=120), X, bits=4)


def digits_probabilities(machine: type) -> FixedMachine:
    X, y = (part[:300] for part in digits())
    return quantize(machine(kernel=Gaussian(gamma=0.1), C=10).fit(X, y), X, bits=8)


def usps() -> FixedMachine:
    with np.load(Path(os.environ["KERNSIL_DATA"]) / "usps" / "usps.npz") as data:
        X, y = data["X_train"] / 2000, data["y_train"]
    return quantize(SVC(gamma=1 / 32, C=10).fit(X, y), X, bits=4)


CASES: dict[str, tuple[Any, dict[str, Any], dict[str, Any]]] = {
    "digits": (digits_svc, {"lanes": 32}, {"target": "ecp5-85k"}),
    "usps": (usps, {"lanes": 128}, {"target": "ecp5-85k"}),
    "reloadable": (digits_svc, {"lanes": 8, "reloadable": True}, {"target": "ecp5-85k"}),
    "logistic": (
        lambda: digits_probabilities(KernelLogisticRegression),
        {"lanes": 8},
        {"target": "ecp5-25k"},
    ),
    "gini": (lambda: digits_probabilities(GiniSVM), {"lanes": 8}, {"target": "ecp5-25k"}),
    "icebreaker": (sparse_digits, {"lanes": 4}, {"board": "icebreaker"}),
    "ulx3s": (digits_svc, {"lanes": 8}, {"board": "ulx3s"}),
    "digits-xilinx": (digits_svc, {"lanes": 32}, {"target": "xc7a100t"}),
    "usps-xilinx": (usps, {"lanes": 128}, {"target": "xc7a100t"}),
}


def measure(case: str, folder: Path, seed: int) -> str:
    model, options, place = CASES[case]
    fixed, start = model(), time.perf_counter()
    core = generate(fixed, folder, **options)
    found = synthesize(folder, **place, seed=seed)
    guess, seconds = estimate(folder, found.target), time.perf_counter() - start
    rate = fixed.n_support * fixed.n_features / core.cycles_per_vector * (found.fmax_mhz or 0) / 1000
    speed = f"{rate:.2f} G multiply-adds/s, " if rate else ""
    return (
        f"{case}: {fixed.n_support} x {fixed.n_features} at {fixed.bits} bits, {core.lanes} lanes, "
        f"{core.cycles_per_vector} cycles, {speed}{seconds:.0f} s\n"
        f"{found}\nestimated      {guess.dsps} DSP blocks, {guess.brams} block RAMs\n"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the cores and the tools' logs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for case in arguments.cases or CASES:
            print(measure(case, (arguments.keep or Path(scratch)) / case, arguments.seed), flush=True)
