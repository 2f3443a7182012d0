"""Fixtures for what may be absent: the large data sets, system tools and optional packages.

Absent, they skip the test with a reason. Where KERNSIL_REQUIRE_ALL is set, as in CI, they fail it.
"""

import importlib.util
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def absent(reason):
    (pytest.fail if os.environ.get("KERNSIL_REQUIRE_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    if not os.environ.get("KERNSIL_DATA"):
        absent("KERNSIL_DATA does not name the folder of real data sets")
    return Path(os.environ["KERNSIL_DATA"])


@pytest.fixture(scope="session")
def need():
    """need("verilator") for a program on PATH, need(module="distributed") for a Python package."""

    def check(*programs, module=None):
        for program in programs:
            if shutil.which(program) is None:
                absent(f"{program} is not installed")
        if module is not None and importlib.util.find_spec(module) is None:
            absent(f"the Python package {module} is not installed")

    return check


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def engine(request):
    """Each fast engine's name. Without a GPU the CUDA engine's tests skip, in CI too."""
    from kernsil.silicon.engines import checked_engine

    try:
        return checked_engine(request.param)
    except ValueError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def usps(data_dir):
    """X, y, X_test, y_test, with pixels in [0, 1]."""
    with np.load(data_dir / "usps" / "usps.npz") as data:
        return data["X_train"] / 2000, data["y_train"], data["X_test"] / 2000, data["y_test"]


@pytest.fixture(scope="session")
def usps_model(usps):
    """The reference model: Gaussian, γ = 1/32, C = 10."""
    from kernsil.algorithms import SVC
    from kernsil.algorithms.kernels import Gaussian

    return SVC(kernel=Gaussian(gamma=1 / 32), C=10).fit(*usps[:2])


@pytest.fixture(scope="session")
def digits():
    """X, y, X_test, y_test of scikit-learn's 8 x 8 digits, with pixels in [0, 1]."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    test = np.arange(len(X)) % 4 == 3
    return X[~test] / 16, y[~test], X[test] / 16, y[test]
