"""Explicit maps of kernels on vectors."""

from dataclasses import dataclass
from math import comb
from typing import Any, Self

import numpy as np
from scipy.special import factorial
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import checks
from ..kernels import HistogramIntersection, Polynomial

MOST_FEATURES = 2**20


def check_feature_count(owner: Any, n_features: float) -> None:
    """Refuse a map that would be too wide to hold."""
    if n_features > MOST_FEATURES:
        raise ValueError(
            f"{type(owner).__name__} would make {int(n_features):,} features, "
            f"and the limit is {MOST_FEATURES:,}: use the kernel itself"
        )


@dataclass(eq=False, repr=False)
class PolynomialMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The map of `Polynomial`: (√gamma x, √coef0) to the tensor power `degree`, with equal entries merged.

    Feature m is `weights_[m]` times the monomial with the exponents `monomials_.powers_[m]`.
    """

    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle gamma and the monomials on X, of shape (n, features)."""
        checks.whole_number("degree", self.degree, 1, owner=self)
        checks.number("coef0", self.coef0, least=0, owner=self)
        X = _checked(self, X, reset=True)
        gamma, degree = float(Polynomial(self.degree, self.gamma, self.coef0).fitted(X).gamma), self.degree
        check_feature_count(self, comb(X.shape[1] + (self.coef0 > 0) + degree - 1, degree))
        degrees = (0 if self.coef0 else degree, degree)
        self.monomials_ = PolynomialFeatures(degrees, include_bias=bool(self.coef0)).fit(X)  # pyright: ignore
        powers = self.monomials_.powers_
        order, factorials = powers.sum(axis=1), factorial(np.arange(degree + 1))
        orderings = factorials[degree] / factorials[degree - order] / factorials[powers].prod(axis=1)
        self.weights_ = np.sqrt(orderings * gamma**order * float(self.coef0) ** (degree - order))
        self._n_features_out = len(self.weights_)
        self.monomials_.set_output(transform="default")
        return self

    def transform(self, X: Any) -> np.ndarray:
        """φ of each row: shape (n, monomials)."""
        check_is_fitted(self)
        return self.monomials_.transform(_checked(self, X, reset=False)) * self.weights_


@dataclass(eq=False, repr=False)
class UnaryMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The thermometer code: the map of `HistogramIntersection`.

    Each feature is cut at the values that `fit` saw, or at multiples of `step` up to the largest. A piece of
    width w gives (how much of it x fills)/√w, so `step=1` turns whole numbers into plain ones and zeros.
    φ(x)·φ(s) = Σ min(x, s) for every x, provided that s lies on the cuts.
    """

    step: float | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cut each column of X, of shape (n, features), into pieces."""
        X = HistogramIntersection().samples(_checked(self, X, reset=True))
        if self.step is None:
            cuts = [np.union1d(0.0, feature) for feature in X.T]
        else:
            checks.number("step", self.step, above=0, owner=self)
            pieces = np.ceil(X.max(axis=0) / self.step)
            check_feature_count(self, pieces.sum())
            cuts = [self.step * np.arange(count + 1) for count in pieces]
        self.columns_ = np.repeat(np.arange(len(cuts)), [len(c) - 1 for c in cuts])
        self.starts_ = np.concatenate([c[:-1] for c in cuts])
        self.widths_ = np.concatenate([np.diff(c) for c in cuts])
        self._n_features_out = len(self.columns_)
        check_feature_count(self, self._n_features_out)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """φ of each row: shape (n, pieces)."""
        check_is_fitted(self)
        X = HistogramIntersection().samples(_checked(self, X, reset=False))
        return np.clip(X[:, self.columns_] - self.starts_, 0, self.widths_) / np.sqrt(self.widths_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _checked(transformer: BaseEstimator, X: Any, *, reset: bool) -> np.ndarray:
    return np.asarray(validate_data(transformer, X, reset=reset, dtype=np.float64))
