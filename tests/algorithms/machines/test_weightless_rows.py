import numpy as np
import pytest

from kernsil.algorithms import MKL, DeepMKL, IncrementalSVC, KernelRidge
from kernsil.algorithms.kernels import Bayesian, Gaussian


@pytest.mark.parametrize(
    "model", [KernelRidge("rbf"), IncrementalSVC(), MKL([Bayesian(1), Gaussian()]), DeepMKL()], ids=repr
)
def test_a_row_of_no_weight_does_not_shape_the_kernel(model):
    X = np.random.default_rng(0).integers(0, 3, (60, 3)).astype(float)
    y, weights = (X[:, 0] > X[:, 1]).astype(int), np.arange(60) < 40
    X[-1] = 100
    expected = model.fit(X[weights], y[weights]).to_expansion().scores(X)
    assert model.fit(X, y, sample_weight=weights).to_expansion().scores(X) == pytest.approx(
        expected, abs=1e-2
    )
