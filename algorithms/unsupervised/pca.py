"""Kernel principal component analysis."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .. import checks
from ..kernels import Kernel
from ..machines.base import KernelMachine
from ..machines.named_kernels import Shorthands
from ..memory import check_gram_fits
from ..readouts import Value
from .spectrum import Spectrum


@dataclass(eq=False, repr=False)
class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Shorthands, KernelMachine):
    """Projects on the directions of most variance in feature space. The linear kernel gives plain PCA.

    With `scale_invariant`, the unit eigenvectors are divided by the first eigenvalue, and not each by the
    root of its own. Under the triangular kernel, scaling, rotating or moving the data then changes nothing.

    Each eigenvector's largest entry is positive. `n_components=None` keeps all of positive eigenvalue;
    components that are asked for beyond those are zero.
    """

    n_components: int | None = None
    _: KW_ONLY
    kernel: Kernel | str = "linear"
    scale_invariant: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of samples X. Only a kernel that is fitted on labels looks at y."""
        if self.n_components is not None:
            checks.whole_number("n_components", self.n_components, 1, owner=self)
        samples = self._fit_samples(X, None if y is None else np.asarray(y)).copy()
        few = 20 * (self.n_components or len(samples)) < len(samples)
        check_gram_fits(self, len(samples), 2 if few else 5)
        spectrum = Spectrum.of(self.kernel_.gram(samples, samples), self.n_components)
        values, vectors = spectrum.values, spectrum.vectors
        if not len(values):
            raise ValueError(
                f"X has no variance under this kernel, so no components (n_samples={len(samples)})"
            )
        self._n_features_out = self.n_components or len(values)
        missing = (0, self._n_features_out - len(values))
        coef = np.pad(vectors / (values[0] if self.scale_invariant else np.sqrt(values)), ((0, 0), missing))
        self.eigenvalues_, self.eigenvectors_ = np.pad(values, missing), np.pad(vectors, ((0, 0), missing))
        self.explained_variance_ratio_ = self.eigenvalues_ / max(spectrum.total, values.sum())
        # The coefficients of a component sum to zero, so centring leaves only this bias.
        self._keep(samples, coef, -spectrum.mean @ coef, Value())
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The projections: shape (n, components)."""
        return self.to_expansion().scores(self._samples(X))
