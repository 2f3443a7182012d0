"""Accuracy, size and quality of probabilities on pendigits: SVC, GiniSVM and kernel logistic regression.

    python benchmarks/probability_machines.py

The GiniSVM gives exact zeros, so the log loss takes every probability to be at least 1e-6.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from kernsil.algorithms import SVC, GiniSVM, KernelLogisticRegression
from kernsil.sim.data import read_data

N_TRAIN = 7494


def main() -> None:
    data = read_data(Path(os.environ["KERNSIL_DATA"]) / "pendigits" / "pendigits.arff.gz")
    X, X_test = np.split(data.X / 100, [N_TRAIN])
    y, y_test = np.split(np.asarray(data.y), [N_TRAIN])
    table = {}
    for machine, C in (
        (SVC, 10),
        (GiniSVM, 10),
        (KernelLogisticRegression, 10),
        (KernelLogisticRegression, 100),
    ):
        start = time.process_time()
        model = machine(gamma=1, C=C).fit(X, y)
        row = {"CPU seconds": round(time.process_time() - start, 1), "rows kept": len(model.support_)}
        row["accuracy"] = model.score(X_test, y_test)
        if not isinstance(model, SVC):
            P, truth = model.predict_proba(X_test), y_test[:, None] == model.classes_
            row["log loss"] = -np.log(np.maximum(P[truth], 1e-6)).mean()
            row["Brier"] = ((P - truth) ** 2).sum(axis=1).mean()
        table[f"{machine.__name__}, C = {C}"] = row
    print(pd.DataFrame.from_dict(table, orient="index").round(4).to_string(na_rep=""))


if __name__ == "__main__":
    main()
