"""Support vector regression."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils.validation import column_or_1d

from .. import checks
from ..readouts import Value
from ..solvers.dual import solve
from ..solvers.potentials import tube
from .base import KernelRegressor, sample_weights, targets
from .dual_machine import DualMachine


@dataclass(eq=False, repr=False, kw_only=True)
class SVR(KernelRegressor, DualMachine):
    """Minimises ½‖w‖² + C Σ weight_i max(0, |y_i − f(x_i)| − `epsilon`), with scikit-learn's arguments."""

    epsilon: float = 0.1

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on samples X with values y. A sample's weight multiplies its C."""
        self._check_solver()
        checks.number("epsilon", self.epsilon, least=0, owner=self)
        y = column_or_1d(targets(self, y), warn=True)
        weights = sample_weights(sample_weight, len(y))
        samples = self._fit_samples(X, y, weights)
        potential = tube(y, self.C * weights, self.epsilon)
        solution = solve(self._cache(samples), potential, **self._stopping)
        self._keep_support(samples, solution.coef[:, None], [solution], Value())
        return self
