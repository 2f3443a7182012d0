"""Exact leave-one-out by unlearning beside n refits, and the cost of an update. Needs KERNSIL_DATA."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import svm
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import minmax_scale

from kernsil.algorithms import SVC, IncrementalSVC

DATA = Path(os.environ["KERNSIL_DATA"])


def main() -> None:
    X, y = load_svmlight_file(DATA / "heart_scale" / "heart_scale")
    X, start = X.toarray(), time.perf_counter()
    ours = IncrementalSVC(gamma=1 / 13).fit(X, y).leave_one_out()
    middle = time.perf_counter()
    refits = cross_val_predict(svm.SVC(gamma=1 / 13, tol=1e-8), X, y, cv=LeaveOneOut())
    print(
        f"heart_scale: {ours.error * len(y):.0f} of {len(y)} wrong in {middle - start:.2f} s; refits "
        f"{np.sum(refits != y)} in {time.perf_counter() - middle:.2f} s; "
        f"{np.sum(ours.predictions != refits)} differ"
    )

    table = pd.read_csv(DATA / "svmguide1" / "train.csv.gz").sample(frac=1, random_state=0).to_numpy()
    X, y, start = minmax_scale(table[:, 1:], (-1, 1)), table[:, 0], time.perf_counter()
    model = IncrementalSVC(gamma=2, C=2).fit(X[:-500], y[:-500])
    middle = time.perf_counter()
    for x, label in zip(X[-500:], y[-500:], strict=True):
        model.partial_fit([x], [label])
    each_ms = (time.perf_counter() - middle) / 500 * 1e3
    gap = model.decision_function(X) - SVC(gamma=2, C=2, tol=1e-10).fit(X, y).decision_function(X)
    print(
        f"svmguide1: {len(y) - 500} rows in {middle - start:.2f} s, then {each_ms:.1f} ms a row; "
        f"f is within {np.abs(gap).max():.0e} of the batch solution's"
    )


if __name__ == "__main__":
    main()
