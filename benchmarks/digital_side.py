"""The chip's digital side against noisy dies, for the whole digits model at 4 bits. Needs Verilator."""

import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.svm import SVC

from kernsil.silicon import Chip, quantize
from kernsil.sim import cosimulate

CHIPS = {
    "typical": Chip.load("typical"),
    "typical, trimmed": Chip.load("typical").replace({"trim.patterns": 256}),
    "kerneltron": Chip.load("kerneltron"),
}

X, y = load_digits(return_X_y=True)
test = np.arange(len(X)) % 4 == 3
train, rows = X[~test] / 16, X[test][:100] / 16
fixed = quantize(SVC(C=10).fit(train, y[~test]), train, bits=4)
for name, chip in CHIPS.items():
    deployment, start = chip.fabricate(seed=0).deploy(fixed, train), time.perf_counter()
    moved = np.mean(deployment.scores(rows) != fixed.scores(rows))
    print(f"{name} ({chip.adc.type}): the die's errors change {moved:.1%} of the scores")
    print(f"  {cosimulate(deployment, rows, 'verilator')}, {time.perf_counter() - start:.0f} s", flush=True)
