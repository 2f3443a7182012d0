"""A kernel on discrete features that is learnt from the class labels."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.multiclass import type_of_target

from .. import checks
from ..wording import keyword
from .form import Form, Map, Pair, Reduce
from .vector import VectorKernel

FLOOR = 1e-9  # the least factor in hardware, which adds logarithms


@dataclass(eq=False)
class Bayesian(VectorKernel):
    """Π_d Σ_c P(c | x_d) P(c | s_d), for features that take a few levels each.

    `fitted(X, y)` counts P(c | x_d), with `smoothing` added to every count, and stores each feature's
    `levels` and their `posteriors`. An unseen value counts as the nearest level, the lower of two.
    """

    smoothing: float = 0.0
    levels: tuple[np.ndarray, ...] = field(default=(), repr=False)
    posteriors: tuple[np.ndarray, ...] = field(default=(), repr=False)

    def check(self) -> None:
        checks.number("smoothing", self.smoothing, least=0, owner=self)

    def fitted(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        if y is None or type_of_target(y) not in ("binary", "multiclass"):
            if self.levels:
                return self
            advice = keyword("machine", "svc", python="Bayesian().fitted(X, labels)")
            raise ValueError(f"the Bayesian kernel is learnt from class labels: give it {advice}")
        classes, labels = np.unique(y, return_inverse=True)
        levels, posteriors = [], []
        for feature in self.samples(X).T:
            values, level = np.unique(feature, return_inverse=True)
            counts = np.full((len(values), len(classes)), float(self.smoothing))
            np.add.at(counts, (level, labels.ravel()), 1)
            levels.append(values)
            posteriors.append(counts / counts.sum(axis=1, keepdims=True))
        return replace(self, levels=tuple(levels), posteriors=tuple(posteriors))

    def gram(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        K = np.ones((len(X), len(Y)))
        for d in self._features(X.shape[1]):
            K *= self._posterior(X[:, d], d) @ self._posterior(Y[:, d], d).T
        return K

    def diag(self, X: np.ndarray) -> np.ndarray:
        return np.prod(
            [(self._posterior(X[:, d], d) ** 2).sum(axis=1) for d in self._features(X.shape[1])], axis=0
        )

    def form(self, columns: tuple[int, ...]) -> Form:
        self._features(len(columns))
        pair = Pair(self._log_factor, per_feature=True, discrete=True, floor=float(np.log(FLOOR)))
        return Map(np.exp, Reduce(pair, columns))

    def _log_factor(self, x: np.ndarray, s: np.ndarray, position: int) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(np.vecdot(self._posterior(x, position), self._posterior(s, position)))

    def _posterior(self, values: Any, d: int) -> np.ndarray:
        levels = self.levels[d]
        return self.posteriors[d][np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]

    def _features(self, n_features: int) -> range:
        if not self.levels:
            raise ValueError("the Bayesian kernel depends on the data: use kernel.fitted(X, y)")
        if n_features != len(self.levels):
            raise ValueError(f"X has {n_features} features, but the kernel was fitted on {len(self.levels)}")
        return range(n_features)
