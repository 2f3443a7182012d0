"""The machines that give probabilities: kernel logistic regression and the GiniSVM."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .. import checks
from ..progress import track
from ..readouts import Gini, Logistic
from ..solvers.dual import Solution, solve
from ..solvers.gini import solve_gini
from ..solvers.potentials import entropy, gini
from .base import KernelClassifier, sample_weights, targets
from .dual_machine import DualMachine


class ProbabilityMachine(KernelClassifier, DualMachine):
    """A classifier whose read-out gives probabilities, and which can be trained on them."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on labels, or on soft labels: one row of class probabilities a sample, for classes 0, 1, …"""
        self._check_solver()
        readout = self._readout()
        wanted, weights = self._fit_targets(y, sample_weight)
        samples = self._fit_samples(X, wanted.argmax(axis=1), weights)
        coef, solutions = self._solve(samples, wanted, weights, readout)
        self._keep_support(samples, coef, solutions, readout)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`: shape (n, classes)."""
        return self.to_expansion().predict_proba(self._samples(X))

    def _readout(self) -> Logistic | Gini:
        raise NotImplementedError

    def _fit_targets(self, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_`, and return each sample's class probabilities and its weight."""
        y = targets(self, y, dtype=None)
        if y.ndim == 1 or y.shape[1] == 1:
            labels, weights = self._fit_labels(y, sample_weight)
            return np.eye(len(self.classes_))[labels], weights
        y = y.astype(float)
        if (wrong := np.flatnonzero((y < 0).any(axis=1) | (np.abs(y.sum(axis=1) - 1) > 1e-5))).size:
            raise ValueError(
                f"soft labels must be at least 0 and sum to 1, but row {wrong[0]} is {y[wrong[0]]}"
            )
        if getattr(self, "class_weight", None) is not None:
            raise ValueError("class_weight needs hard labels; with soft labels, use sample_weight")
        self.classes_ = np.arange(y.shape[1])
        return y / y.sum(axis=1, keepdims=True), sample_weights(sample_weight, len(y))

    def _solve(
        self, samples: np.ndarray, wanted: np.ndarray, weights: np.ndarray, readout: Logistic | Gini
    ) -> tuple[np.ndarray, list[Solution]]:
        """The coefficients, one column a score, that make `readout` give the `wanted` probabilities."""
        rows = np.flatnonzero(weights)
        cache, wanted, C = self._cache(samples[rows]), wanted[rows], self.C * weights[rows]
        columns = wanted.T[1:] if wanted.shape[1] == 2 else wanted.T
        if isinstance(readout, Logistic):
            solutions = [solve(cache, entropy(p, C), **self._stopping) for p in track(columns, "Training")]
        elif len(columns) == 1:
            solutions = [solve(cache, gini(columns[0], C, readout.depth), **self._stopping)]
        else:
            solutions = [solve_gini(cache, wanted, C, readout.depth, **self._stopping)]
        coef = np.zeros((len(samples), len(columns)))
        coef[rows] = np.column_stack([solution.coef for solution in solutions])
        return coef, solutions


@dataclass(eq=False, repr=False, kw_only=True)
class KernelLogisticRegression(ProbabilityMachine):
    """Minimises ½‖w‖² + C Σ weight_i ln(1 + exp(−y_i f(x_i))), and gives P = 1 / (1 + exp(−f)).

    More than two classes are trained each against the rest, and their probabilities are normalised. Nearly
    every training row is kept. The arguments are those of `SVC`.
    """

    class_weight: dict[Any, float] | str | None = None

    def _readout(self) -> Logistic:
        return Logistic()


@dataclass(eq=False, repr=False, kw_only=True)
class GiniSVM(ProbabilityMachine):
    """A sparse probability machine: P_c = max(f_c − Z, 0) / depth, with the Z that makes them sum to 1.

    With two classes that is clip(½ + f / depth, 0, 1), so the default depth makes a class certain at an SVM's
    margin of 1. The γ of the literature is depth / 2 for many classes, and depth / 8 for two. `gamma` here is
    the kernel's, and the other arguments are those of `SVC` too.
    """

    depth: float = 2.0
    class_weight: dict[Any, float] | str | None = None

    def _readout(self) -> Gini:
        checks.number("depth", self.depth, above=0, owner=self)
        return Gini(float(self.depth))
