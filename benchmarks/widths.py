"""Automatic widths at 8-bit inputs: agreement with float on the test rows, and the share that is certified.

Needs KERNSIL_DATA. Prints the table of docs/fixed-point.md.
"""

import os
from pathlib import Path

import numpy as np
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kernsil.algorithms import SVC, SVR
from kernsil.algorithms import kernels as k
from kernsil.silicon import FixedMachine, certify, narrowest
from kernsil.sim import read_data

DATA = Path(os.environ["KERNSIL_DATA"])
KERNELS = [
    k.Gaussian(),
    k.Polynomial(coef0=1),
    k.Laplacian(),
    k.Triangular(),
    k.HistogramIntersection(),
    k.ChiSquare(),
]


def widths(fixed: FixedMachine) -> str:
    return f"{fixed.support_bits} / {fixed.kernel_bits} / {fixed.coef_bits}"


def classify(name: str, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> None:
    for kernel in KERNELS:
        model = SVC(kernel=kernel, C=10).fit(X, y)
        fixed = narrowest(model, X, bits=8, error=0.02)
        agreement = np.mean(fixed.predict(X_test) == model.predict(X_test))
        certified = certify(fixed, X_test).share
        print(
            f"| {name} | {type(kernel).__name__} | {widths(fixed)} | {agreement:.2%} | {certified:.1%} |",
            flush=True,
        )


def main() -> None:
    print(
        "| data | kernel | support / kernel / coefficient bits | agreement | certified |\n" + "|---" * 5 + "|"
    )
    pen = read_data(DATA / "pendigits" / "pendigits.arff.gz")
    classify("pendigits", pen.X[:7494] / 100, pen.y[:7494], pen.X[7494:] / 100)
    with np.load(DATA / "usps" / "usps.npz") as usps:
        classify("USPS", usps["X_train"] / 2000, usps["y_train"], usps["X_test"] / 2000)

    abalone = read_data(DATA / "abalone" / "abalone.arff.gz", regression=True, one_hot=["0"])
    (X, X_test), (y, y_test) = np.split(abalone.X, [3133]), np.split(abalone.y, [3133])
    model = make_pipeline(StandardScaler(), SVR(kernel=k.Gaussian(0.1), C=10, epsilon=1)).fit(X, y)
    fixed = narrowest(model, X, bits=8, error=0.08)
    scores = [r2_score(y_test, machine.predict(X_test)) for machine in (model, fixed)]
    print(f"\nabalone: R² {scores[0]:.4f} in float, {scores[1]:.4f} at {widths(fixed)} bits")


if __name__ == "__main__":
    main()
