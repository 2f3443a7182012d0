"""Accuracy against the budget of support vectors, on usps, letter, abalone or all. Needs KERNSIL_DATA."""

import gzip
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io.arff import loadarff
from sklearn.metrics import accuracy_score, r2_score

from kernsil.algorithms import SVC, SVR, sparsify
from kernsil.silicon import quantize

DATA = Path(os.environ["KERNSIL_DATA"])


def report(name: str, model: SVC | SVR, X: np.ndarray, y: np.ndarray, n_train: int, *ways: dict) -> None:
    metric = r2_score if isinstance(model, SVR) else accuracy_score
    train, test, wanted = X[:n_train], X[n_train:], y[n_train:]
    full = model.fit(train, y[:n_train]).to_expansion()
    for way in ({}, *ways):
        start = time.perf_counter()
        sparse = sparsify(full, train, **way) if way else full
        seconds = time.perf_counter() - start
        exact, fixed = (
            metric(wanted, m.predict(test)) for m in (sparse, quantize(sparse, train, bits=8, refit=False))
        )
        print(
            f"{name:8}{way!s:34}{sparse.n_support:5} rows, fan-out {sparse.groups.fan_out:2}: "
            f"float {exact:.4f}, 8 bits {fixed:.4f}, {seconds:.1f} s"
        )


def usps() -> None:
    with np.load(DATA / "usps" / "usps.npz") as data:
        X, y = np.r_[data["X_train"], data["X_test"]] / 2000, np.r_[data["y_train"], data["y_test"]]
    ways = [{"budget": 0.25}, {"budget": 0.25, "dense": True}, {"budget": 0.1}, {"budget": 0.05}]
    report("USPS", SVC(gamma=1 / 32, C=10), X, y, 7291, *ways)


def letter() -> None:
    table = pd.read_csv(DATA / "letter" / "letter.csv.gz")
    X, y = table.iloc[:, 1:].to_numpy() / 7.5 - 1, table.iloc[:, 0].to_numpy(str)
    report("letter", SVC(gamma=2, C=16), X, y, 16000, {"budget": 0.25})


def abalone() -> None:
    with gzip.open(DATA / "abalone" / "abalone.arff.gz", "rt") as file:
        table = pd.DataFrame(loadarff(file)[0])
    X, y = pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), table.iloc[:, -1].to_numpy()
    X = (X - X[:3133].mean(axis=0)) / X[:3133].std(axis=0)
    ways = [{"budget": 0.25}, {"budget": 40}, {"spread": 1e4}, {"tolerance": 0.25}]
    report("abalone", SVR(gamma=0.1, C=10, epsilon=1), X, y, 3133, *ways)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (usps, letter, abalone)}
    for name in sys.argv[1:] or cases:
        cases[name]()
