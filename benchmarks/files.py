"""How quickly the command answers, and how quickly tables are read, beside pandas and scikit-learn."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from kernsil.sim.data import read_data

ROWS, FEATURES = 10_000, 256


def best_of(repeats: int, job: Callable[[], object]) -> np.ndarray:
    """The least time on the clock, and the least processor time, which other programs disturb less."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter(), sum(os.times()[:4])
        job()
        times.append(np.subtract((time.perf_counter(), sum(os.times()[:4])), start))
    return np.min(times, axis=0)


def shown(times: np.ndarray) -> str:
    return "{:.2f} s ({:.2f} s of CPU)".format(*times)


def main() -> None:
    for arguments in ["--version"], ["--help"], ["train", "--help"]:
        command = [Path(sys.executable).with_name("kernsil"), *arguments]
        seconds = best_of(5, partial(subprocess.run, command, check=True, capture_output=True))
        print(f"kernsil {' '.join(arguments):<14}{shown(seconds)}")

    rng = np.random.default_rng(0)
    X, y = rng.random((ROWS, FEATURES)).round(5), rng.integers(10, size=ROWS)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(commas := f"{folder}/commas.csv", index=False)
        table.to_csv(semicolons := f"{folder}/semicolons.csv", index=False, sep=";", decimal=",")
        (255 * table).astype(int).assign(y=y).to_csv(pixels := f"{folder}/pixels.csv", index=False)
        dump_svmlight_file(X, y, sparse := f"{folder}/libsvm.txt", zero_based=False)
        peers = {
            commas: pd.read_csv,
            pixels: pd.read_csv,
            semicolons: partial(pd.read_csv, sep=";", decimal=","),
            sparse: load_svmlight_file,
        }
        for path, peer in peers.items():
            ours, theirs = (best_of(7, partial(read, path)) for read in (read_data, peer))
            ratio = "{:.1f} times the peer's ({:.1f} in CPU)".format(*ours / theirs)
            print(f"{Path(path).name:<22}{shown(ours)} for {ROWS} x {FEATURES}: {ratio}")


if __name__ == "__main__":
    main()
