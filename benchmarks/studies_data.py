"""What the studies_*.py benchmarks share. KERNSIL_DATA names the data folder."""

import os
import warnings
from pathlib import Path

import numpy as np

from kernsil.algorithms import SVC, Expansion
from kernsil.algorithms.kernels import Gaussian
from kernsil.silicon import QuantizationWarning
from kernsil.sim.data import read_data

DATA = Path(os.environ["KERNSIL_DATA"])
Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

warnings.simplefilter("ignore", QuantizationWarning)


def usps() -> Split:
    with np.load(DATA / "usps" / "usps.npz") as data:
        return data["X_train"] / 2000, data["y_train"], data["X_test"] / 2000, data["y_test"]


def pendigits() -> Split:
    data = read_data(DATA / "pendigits" / "pendigits.arff.gz")
    X, y = data.X / 100, np.asarray(data.y)
    return X[:7494], y[:7494], X[7494:], y[7494:]


def trained(X: np.ndarray, y: np.ndarray, gamma: float) -> Expansion:
    return Expansion.of(SVC(kernel=Gaussian(gamma=gamma), C=10).fit(X, y))
