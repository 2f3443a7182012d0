import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, SVR

from kernsil.algorithms import Expansion
from kernsil.silicon import Chip, quantize


@pytest.fixture(scope="session")
def model(digits):
    return Expansion.of(SVC(C=10, gamma=0.12).fit(*digits[:2]))


@pytest.fixture(scope="session")
def fixed(model, digits):
    return quantize(model, digits[0], bits=5)


@pytest.fixture(scope="session")
def noisy():
    """A design on which the digits lose several points, differently on each die."""
    return Chip.load("ideal").replace({"mismatch.row_gain_sigma": 0.15, "noise.read_sigma": 0.3})


def _split(load, machine):
    X, y = load(return_X_y=True)
    pipeline = make_pipeline(MinMaxScaler(), machine).fit(X[::2], y[::2])
    return quantize(pipeline, X[::2]), X[::2], X[1::2], y[1::2]


@pytest.fixture(scope="session")
def detector():
    """A two-class FixedMachine, its training rows, X_test and y_test."""
    return _split(load_breast_cancer, SVC(C=3, gamma=0.5))


@pytest.fixture(scope="session")
def regressor():
    """A FixedMachine that gives values, its training rows, X_test and y_test."""
    return _split(load_diabetes, SVR(C=100, gamma=1))
