"""What the benchmarks of studies and of the compiler share. KERNSIL_DATA names the data folder."""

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


def letter() -> Split:
    data = read_data(DATA / "letter" / "letter.csv.gz", label=0)
    X, y = data.X / 7.5 - 1, np.asarray(data.y)
    return X[:16000], y[:16000], X[16000:], y[16000:]


def faces() -> Split:
    """Cropped to the Kerneltron's 256 inputs, at zero mean and unit variance, and clipped at ±3."""

    def prepared(images: np.ndarray) -> np.ndarray:
        X = images[:, 1:17, 1:17].reshape(len(images), -1).astype(float)
        X -= X.mean(axis=1, keepdims=True)
        return np.clip(X / np.maximum(X.std(axis=1, keepdims=True), 1e-9), -3, 3)

    with np.load(DATA / "cbcl_faces" / "cbcl_faces.npz") as data:
        return prepared(data["X_train"]), data["y_train"], prepared(data["X_test"]), data["y_test"]


def trained(X: np.ndarray, y: np.ndarray, gamma: float) -> Expansion:
    return Expansion.of(SVC(kernel=Gaussian(gamma=gamma), C=10).fit(X, y))
