"""scikit-learn's kernels as ours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as gp

from .. import kernels
from ..inputs import Scaling
from ..kernels import Kernel


def kernel_of(model: Any, gamma: float | None) -> Kernel:
    """The kernel that a model names with `kernel=`, `degree=` and `coef0=`."""
    g = 1 / model.n_features_in_ if gamma is None else float(gamma)
    match model.kernel:
        case "linear":
            return kernels.Linear()
        case "poly" | "polynomial" if model.degree % 1 == 0:
            return kernels.Polynomial(degree=int(model.degree), gamma=g, coef0=float(model.coef0))
        case "rbf":
            return kernels.Gaussian(gamma=g)
        case "sigmoid":
            return kernels.Sigmoid(gamma=g, coef0=float(model.coef0))
        case "laplacian":
            return kernels.Laplacian(gamma=g, norm=1)
        case "cosine":
            return kernels.Normalized(kernels.Linear())
        case "chi2":
            return chi_square(g)
        case "poly" | "polynomial":
            what = f"degree={model.degree}"
        case other:
            what = f"kernel={getattr(other, '__name__', other)!r}"
    raise ValueError(f"{type(model).__name__} with {what} cannot be mapped to one of kernsil's kernels")


def chi_square(gamma: float) -> Kernel:
    """exp(−γ d) of the chi-square distance d, where the conditional chi-square kernel is 1 − 2 d."""
    power = kernels.Scaled(kernels.ChiSquare(conditional=True), gamma / 2)
    return kernels.Scaled(kernels.Exp(power), float(np.exp(-gamma / 2)))


@dataclass(frozen=True)
class _Terms:
    """constant + Σ weight · kernel."""

    terms: tuple[tuple[float, Kernel], ...] = ()
    constant: float = 0.0

    def whole(self) -> Kernel:
        weights, members = zip(*self.terms, strict=True)
        bare = weights == (1.0,) and not self.constant
        return members[0] if bare else kernels.Sum(members, weights, self.constant)

    def times(self, factor: float) -> "_Terms":
        return _Terms(tuple((factor * w, k) for w, k in self.terms if factor), factor * self.constant)


def process_kernel(kernel: Any) -> tuple[Kernel, float, float, Scaling | None]:
    """The kernel between new and training points, as factor · k(scaling(x), ·) + constant."""
    scales = [value for name, value in kernel.get_params().items() if name.endswith("length_scale")]
    lengths = next((np.asarray(scale, float) for scale in scales if np.size(scale) > 1), None)
    scaling = None if lengths is None else Scaling(1 / lengths, np.zeros_like(lengths))
    found = _terms(kernel, lengths)
    if len(found.terms) > 1:
        return _Terms(found.terms).whole(), 1.0, found.constant, scaling
    factor, single = found.terms[0] if found.terms else (0.0, kernels.Linear())
    return single, factor, found.constant, scaling


def _terms(kernel: Any, lengths: np.ndarray | None) -> _Terms:
    """`kernel`, on inputs that are divided by `lengths` already."""
    match kernel:
        case gp.WhiteKernel():
            return _Terms()
        case gp.ConstantKernel():
            return _Terms(constant=float(kernel.constant_value))
        case gp.Sum():
            a, b = _terms(kernel.k1, lengths), _terms(kernel.k2, lengths)
            return _Terms(a.terms + b.terms, a.constant + b.constant)
        case gp.Product():
            a, b = _terms(kernel.k1, lengths), _terms(kernel.k2, lengths)
            if a.terms and b.terms:
                return _Terms(((1.0, kernels.Product((a.whole(), b.whole()))),))
            return a.times(b.constant) if a.terms else b.times(a.constant)
        case gp.Exponentiation() if kernel.exponent >= 1 and kernel.exponent % 1 == 0:
            a = _terms(kernel.kernel, lengths)
            if not a.terms:
                return _Terms(constant=a.constant**kernel.exponent)
            return _Terms(((1.0, kernels.Power(a.whole(), int(kernel.exponent))),))
        case gp.DotProduct() if lengths is None:
            return _Terms(((1.0, kernels.Linear()),), float(kernel.sigma_0) ** 2)
        case gp.RBF() | gp.RationalQuadratic():
            scale = np.ravel(kernel.length_scale) / (1 if lengths is None else lengths)
            if np.allclose(scale, scale[0], rtol=1e-14, atol=0):
                return _Terms(((1.0, _radial(kernel, float(scale[0]))),))
    beside = "" if lengths is None else " beside a length scale for each feature"
    raise ValueError(f"GaussianProcessRegressor's kernel {kernel} cannot be mapped{beside}")


def _radial(kernel: Any, length: float) -> Kernel:
    if isinstance(kernel, gp.RationalQuadratic):
        return kernels.RationalQuadratic(c=float(2 * kernel.alpha * length**2), power=float(kernel.alpha))
    nu = getattr(kernel, "nu", np.inf)
    if nu == np.inf:
        return kernels.Gaussian(gamma=0.5 / length**2)
    return kernels.Laplacian(gamma=1 / length) if nu == 0.5 else kernels.Matern(gamma=1 / length, nu=nu)
