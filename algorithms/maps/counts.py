"""Strings and graphs as vectors of counts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..batching import blocks
from ..kernels import Graphlet, Subsequence
from ..kernels.strings import letters
from .vectors import check_feature_count


@dataclass(eq=False, repr=False)
class SubsequenceCounts(TransformerMixin, BaseEstimator):
    """φ_u for each subsequence u that `fit` saw: the map of `Subsequence(length, decay)`.

    φ(x)·φ(s) is the kernel for every string x, provided that s was among those fitted.
    """

    length: int = 3
    decay: float = 0.5

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the subsequences that occur in the strings X."""
        self.kernel_ = Subsequence(self.length, self.decay)
        X = self.kernel_.samples(X)
        self.alphabet_ = letters(X)
        check_feature_count(self, width := len(self.alphabet_) ** int(self.length))
        self.seen_ = np.zeros(width, bool)
        for rows in blocks(len(X), width):
            self.seen_ |= self.kernel_.counts(X[rows], self.alphabet_).any(axis=0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """φ of each string: shape (n, subsequences seen)."""
        check_is_fitted(self)
        X = self.kernel_.samples(X)
        counts = np.empty((len(X), self.seen_.sum()))
        for rows in blocks(len(X), len(self.seen_)):
            counts[rows] = self.kernel_.counts(X[rows], self.alphabet_)[:, self.seen_]
        return counts

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The subsequences."""
        check_is_fitted(self)
        words = self.alphabet_[np.argwhere(self.seen_.reshape([len(self.alphabet_)] * self.kernel_.length))]
        return np.array(["".join(map(chr, word)) for word in words], object)


@dataclass(eq=False, repr=False)
class GraphletCounts(TransformerMixin, BaseEstimator):
    """The counts H of `Graphlet(size, connected, draws, random_state)`. `UnaryMap` completes its map."""

    size: int = 4
    connected: bool = False
    draws: int | None = None
    random_state: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the graphs X. There is nothing to learn."""
        self.kernel_ = Graphlet(**self.get_params())
        self.kernel_.samples(X)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """H of each graph: shape (n, shapes)."""
        check_is_fitted(self)
        return self.kernel_.counts(self.kernel_.samples(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each shape's edges, such as "0-1 0-2"."""
        check_is_fitted(self)
        edges = (np.argwhere(np.triu(shape)) for shape in self.kernel_.shapes())
        return np.array([" ".join(f"{i}-{j}" for i, j in pairs) or "no edges" for pairs in edges], object)
