"""Cycles a vector, and the time to emit and to verify, of the reference cores in Verilator.

KERNSIL_DATA=... python benchmarks/rtl_cores.py [CASE ...]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from kernsil.algorithms import Expansion
from kernsil.algorithms.groups import Groups
from kernsil.algorithms.kernels import Gaussian
from kernsil.algorithms.readouts import Vote
from kernsil.rtl import generate
from kernsil.silicon import FixedMachine, quantize
from kernsil.sim import verify

Case = tuple[FixedMachine, np.ndarray]


@cache
def digits() -> Case:
    X, y = load_digits(return_X_y=True)
    test = np.arange(len(X)) % 4 == 3
    return quantize(SVC(C=10).fit(X[~test] / 16, y[~test]), X[~test] / 16), X[test] / 16


def usps() -> Case:
    with np.load(Path(os.environ["KERNSIL_DATA"]) / "usps" / "usps.npz") as data:
        X, y, X_test = data["X_train"] / 2000, data["y_train"], data["X_test"] / 2000
    return quantize(SVC(gamma=1 / 32, C=10).fit(X, y), X), X_test


def letter() -> Case:
    table = pd.read_csv(Path(os.environ["KERNSIL_DATA"]) / "letter" / "letter.csv.gz")
    X, y = table.select_dtypes("number").to_numpy() / 15, table.select_dtypes(exclude="number").iloc[:, 0]
    return quantize(SVC(gamma=8, C=10).fit(X[:16000], y[:16000]), X[:16000], bits=4), X[16000:16200]


def large() -> Case:
    """Random support vectors and coefficients, the size of an MNIST model."""
    rng = np.random.default_rng(0)
    model = Expansion(
        kernel=Gaussian(gamma=0.02),
        support=rng.random((2000, 784)),
        coef=rng.standard_normal((2000, 9)),
        groups=Groups.one_vs_one([200] * 10),
        bias=np.zeros(45),
        readout=Vote(),
        classes=np.arange(10),
    )
    X = rng.random((300, 784))
    return quantize(model, X[100:]), X[:100]


CASES: dict[str, tuple[Callable[[], Case], int]] = {
    "digits-8": (digits, 8),
    "digits-32": (digits, 32),
    "usps-128": (usps, 128),
    "letter-16": (letter, 16),
    "large-8": (large, 8),
}


def main(names: list[str]) -> int:
    failures = 0
    for name in names or CASES:
        make, lanes = CASES[name]
        fixed, X = make()
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            core = generate(fixed, folder, lanes)
            emitted = time.perf_counter()
            result = verify(folder, X, "verilator")
            verified, size = time.perf_counter(), core.top.stat().st_size
        ideal = fixed.n_support * fixed.n_features / lanes
        print(
            f"{name}: {fixed.n_support} x {fixed.n_features}, {result.vectors} vectors, "
            f"{result.mismatches} mismatches; {result.cycles_per_vector} cycles a vector "
            f"(estimate {core.cycles_per_vector}, {(result.cycles_per_vector or 0) / ideal:.3f} of ideal); "
            f"{size / 1e3:.0f} kB emitted in {emitted - start:.1f} s, verified in {verified - emitted:.1f} s",
            flush=True,
        )
        failures += not result or result.cycles_per_vector != core.cycles_per_vector
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
