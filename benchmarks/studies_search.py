"""The cheapest pendigits design that loses at most 1 point at 90 % yield. A fifth of training validates."""

import time

import numpy as np
from studies_data import pendigits, trained

from kernsil.sim import search

if __name__ == "__main__":
    X, y, X_test, y_test = pendigits()
    held = np.arange(len(X)) % 5 == 4
    model = trained(X[~held], y[~held], 1)
    start, cpu = time.perf_counter(), time.process_time()
    result = search(model, X[held], y[held], calibrate=X[~held], test=(X_test, y_test), jobs=1)
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{result}\n8-bit operands on an 8-bit ADC: {result.baseline.headline}")
    print(f"{wall:.0f} s ({cpu:.0f} s of CPU)")
