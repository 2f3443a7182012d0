"""Kernel ridge regression."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.base import MultiOutputMixin

from .. import checks
from ..kernels import Kernel
from ..memory import check_gram_fits
from ..readouts import Value
from .base import KernelRegressor, sample_weights, targets
from .named_kernels import Shorthands


@dataclass(eq=False, repr=False)
class KernelRidge(MultiOutputMixin, Shorthands, KernelRegressor):
    """Minimises Σ weight_i (y_i − f(x_i))² + alpha ‖w‖², for one target or a column of y each.

    `fit_intercept` adds a bias that is not penalised, which conditionally definite kernels need.
    """

    kernel: Kernel | str = "linear"
    _: KW_ONLY
    alpha: float = 1.0
    fit_intercept: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on samples X with targets y, of shape (n,) or (n, targets)."""
        checks.number("alpha", self.alpha, least=0, owner=self)
        y = targets(self, y)
        weights, Y = sample_weights(sample_weight, len(y)), y.reshape(len(y), -1)
        samples = self._fit_samples(X, y, weights)
        share, root = weights / weights.sum(), np.sqrt(weights)[:, None]

        check_gram_fits(self, len(samples), 2)
        system = self.kernel_.gram(samples, samples)
        mean_row, mean_target = np.zeros(len(Y)), np.zeros(Y.shape[1])
        if self.fit_intercept:
            mean_row, mean_target = share @ system, share @ Y
            system -= mean_row
            system -= (mean_row - mean_row @ share)[:, None]
            # The constant direction is now null and the targets avoid it, so any eigenvalue will do for it.
            system += system.diagonal().mean() / len(Y)
        system *= root
        system *= root.T
        system[np.diag_indices(len(Y))] += self.alpha
        coef = root * self._solve(system, root * (Y - mean_target))
        if self.fit_intercept:
            coef -= np.outer(share, coef.sum(axis=0))

        bias = mean_target - mean_row @ coef
        self.dual_coef_, self.intercept_ = coef.reshape(y.shape), bias if y.ndim == 2 else bias[0]
        self._keep(samples[weights > 0], coef[weights > 0], bias, Value())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The value at each sample, shaped as y was."""
        return super().predict(X).reshape(-1, *self.dual_coef_.shape[1:])

    def _solve(self, system: np.ndarray, right: np.ndarray) -> np.ndarray:
        try:
            return cho_solve(cho_factor(system), right)
        except LinAlgError:
            message = "K + alpha I is singular or indefinite, so the fit may be no minimum: raise alpha"
            if not self.fit_intercept:
                message += ", or set fit_intercept=True for a conditionally definite kernel"
            warnings.warn(message, stacklevel=3)
            return np.linalg.lstsq(system, right)[0]
