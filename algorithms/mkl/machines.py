"""The MKL and DeepMKL estimators."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from .. import checks
from ..kernels import Gaussian, Kernel, Laplacian, Layered, Normalized, Polynomial, Sum
from ..kernels.parts import Parts, check_kernels
from ..machines.base import KernelClassifier
from ..machines.svc import SVC
from .descent import Objective, Point, descend


@dataclass(eq=False, repr=False)
class KernelLearner(Parts, KernelClassifier):
    """A support vector classifier, one-vs-one for many classes, whose pairs all share one learnt kernel.

    A fit leaves that kernel in `kernel_`, its classifier in `svc_`, and J = ½‖w‖² + C Σ hinge loss in
    `objective_`. `objective_curve_` has J for each of `n_iter_` rounds, which end once `gap_` ≤ `tol`, or
    after `max_iter` steps.
    """

    kernels: Sequence[Kernel] | None = None
    _: KW_ONLY
    C: float = 1.0
    class_weight: dict[Any, float] | str | None = None
    decision_function_shape: str = "ovr"
    tol: float = 1e-3
    max_iter: int = 300

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on samples X with labels y. A sample's weight multiplies its C."""
        checks.number("C", self.C, above=0, owner=self)
        checks.number("tol", self.tol, above=0, owner=self)
        checks.whole_number("max_iter", self.max_iter, 1, owner=self)
        checks.one_of("decision_function_shape", self.decision_function_shape, "ovr", "ovo", owner=self)
        labels, weights = self._fit_labels(y, sample_weight)
        samples = self._fit_samples(X, labels, weights)
        assert isinstance(self.kernel_, Sum)
        start, inner_tol = self._start(self.kernel_.kernels), self.tol / 100
        objective = Objective(start, start.samples(samples), labels, self.C * weights, inner_tol)
        descent = descend(objective, start, tol=self.tol, max_iter=self.max_iter)
        self.objective_curve_, self.n_iter_, self.gap_ = descent.curve, len(descent.curve), descent.gap
        if self.gap_ > self.tol:
            warnings.warn(
                f"the kernel's weights did not converge: after {self.n_iter_ - 1} steps the gap is "
                f"{self.gap_:.2g}, and tol is {self.tol:g}. Raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.kernel_ = self._finish(descent.end, objective)
        self.svc_ = SVC(self.kernel_, C=self.C, tol=inner_tol).fit(samples, labels, weights)
        self.objective_ = -float(self.svc_.objective_.sum())
        model = self.svc_.to_expansion()
        self._keep(model.support, model.coef, model.bias, model.readout, model.groups)
        return self

    def _kernel(self) -> Kernel:
        if self.kernels is None:
            return Sum((Gaussian(), Laplacian(), Normalized(Polynomial(coef0=1.0))))
        check_kernels(self, self.kernels)
        return Sum(clone(tuple(self.kernels)))  # pyright: ignore

    def _start(self, kernels: Sequence[Kernel]) -> Layered:
        """The kernel that learning starts from."""
        raise NotImplementedError

    def _finish(self, end: Point, objective: Objective) -> Kernel:
        """Set `weights_`, and return the kernel to keep."""
        raise NotImplementedError


class MKL(KernelLearner):
    """Learns k = Σ β_m k_m, with `weights_` β on the simplex, to within `tol` of the least objective.

    A larger kernel attracts more weight, so give them all a unit diagonal; `kernel.on(columns)` makes one for
    each view. Without `kernels`, it mixes a Gaussian, a Laplacian and a normalised cubic. A kernel whose
    removal costs nothing gets the weight 0 and is left out of `kernel_`, so hardware does not pay for it.
    """

    def _start(self, kernels: Sequence[Kernel]) -> Layered:
        return Layered(kernels, (np.full((len(kernels), 1), 1 / len(kernels)),), "identity")

    def _finish(self, end: Point, objective: Objective) -> Kernel:
        weights = end.kernel.weights[0]
        for m in np.argsort(weights.ravel())[:-1]:
            fewer = weights * (np.arange(len(weights)) != m)[:, None]
            fewer /= fewer.sum()
            trial = objective.at(Layered(end.kernel.kernels, (fewer,), "identity"), end)
            if trial.objective <= end.objective:
                weights, end = fewer, trial
        self.weights_ = weights.ravel()
        kept = np.flatnonzero(self.weights_).tolist()
        return Sum(tuple(end.kernel.kernels[m] for m in kept), tuple(self.weights_[kept].tolist()))


@dataclass(eq=False, repr=False, kw_only=True)
class DeepMKL(KernelLearner):
    """Learns a `Layered` kernel of `hidden_layer_sizes` and one output, each unit `activation`(Σ w_q k_q).

    `weights_` has a matrix for each layer, and each unit's weights lie on the simplex, or else J would fall
    by their growth alone. The problem is not convex; `random_state` draws the start. `kernels` are as MKL's.
    """

    hidden_layer_sizes: Sequence[int] = (4,)
    activation: str = "exp"
    tol: float = 0.01
    random_state: Any = 0

    def _start(self, kernels: Sequence[Kernel]) -> Layered:
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        for size in hidden:
            checks.whole_number("each of hidden_layer_sizes", size, 1, owner=self)
        rng = check_random_state(self.random_state)
        shapes = pairwise([len(kernels), *hidden, 1])
        weights = tuple(rng.dirichlet(np.full(inputs, 4.0), outputs).T for inputs, outputs in shapes)
        return Layered(kernels, weights, self.activation)

    def _finish(self, end: Point, objective: Objective) -> Kernel:
        self.weights_ = end.kernel.weights
        return end.kernel
