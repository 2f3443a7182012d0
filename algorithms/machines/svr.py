"""Support vector regression."""

from typing import Any, Self

from sklearn.utils.validation import column_or_1d

from ..kernels import Kernel, checks
from ..readouts import Value
from ..solvers.dual import solve
from ..solvers.potentials import tube
from .base import KernelRegressor, sample_weights, targets
from .dual_machine import DualMachine


class SVR(KernelRegressor, DualMachine):
    """Minimises ½‖w‖² + C Σ weight_i max(0, |y_i − f(x_i)| − ε). The arguments are scikit-learn's."""

    def __init__(
        self,
        kernel: Kernel | str = "rbf",
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on samples X with values y. A sample's weight multiplies its C."""
        self._check_solver()
        checks.number(self, "epsilon", least=0)
        y = column_or_1d(targets(self, y), warn=True)
        weights = sample_weights(sample_weight, len(y))
        samples = self._fit_samples(X, y, weights)
        potential = tube(y, self.C * weights, self.epsilon)
        solution = solve(self._cache(samples), potential, **self._stopping)
        self._keep_support(samples, solution.coef[:, None], [solution], Value())
        return self
