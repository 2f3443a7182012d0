"""scikit-learn's kernel machines as Expansions."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.validation import check_is_fitted

from ..expansion import Expansion
from ..groups import Groups
from ..kernels import Linear
from ..kernels.base import Kernel
from ..readouts import Argmax, Sign, Value, Vote
from .scikit_kernels import kernel_of, process_kernel


def machine_of(model: Any) -> Expansion:
    """The Expansion of one bare scikit-learn model."""
    for kinds, convert in _CONVERTERS.items():
        if isinstance(model, kinds):
            check_fitted(model)
            return convert(model)
    known = ", ".join(kind.__name__ for kinds in _CONVERTERS for kind in kinds)
    raise ValueError(f"{type(model).__name__} cannot be mapped: give one of kernsil's machines, or {known}")


def check_fitted(model: Any) -> None:
    """Refuse an estimator that has not been fitted, by name."""
    try:
        check_is_fitted(model)
        fitted = not isinstance(model, GaussianProcessRegressor) or hasattr(model, "alpha_")  # not its prior
    except NotFittedError:
        fitted = False
    if not fitted:
        raise NotFittedError(f"this {type(model).__name__} is not fitted: call fit(X, y) first")


def column_names(model: Any) -> tuple[str, ...] | None:
    """The column names that a model saw when it was fitted on a DataFrame."""
    names = getattr(model, "feature_names_in_", None)
    return None if names is None else tuple(names)


def _classifier(model: Any) -> Expansion:
    if len(model.classes_) == 2:
        return _dual(model, readout=Sign(), classes=model.classes_)
    if model.break_ties:
        raise ValueError(
            f"{type(model).__name__} with break_ties=True cannot be mapped: ties go to the first class"
        )
    return _dual(model, readout=Vote(), classes=model.classes_, groups=Groups.one_vs_one(model.n_support_))


def _one_class(model: Any) -> Expansion:
    return _dual(model, readout=Sign(strict=True), classes=np.array([-1, 1]))


def _dual(model: Any, **parts: Any) -> Expansion:
    """A model that LIBSVM solved. `_gamma` is the only record of what "scale" and "auto" came to."""
    kernel = kernel_of(model, model._gamma)
    return _expansion(model, kernel, model.support_vectors_, model.dual_coef_.T, model.intercept_, **parts)


def _linear(model: Any) -> Expansion:
    """Each weight vector stands as the one support vector of its score."""
    weights = np.atleast_2d(_dense(model.coef_))
    parts: dict[str, Any] = {"groups": Groups.one_each(len(weights))}
    if isinstance(model, LinearSVC):
        parts |= {"readout": Sign(strict=True) if len(weights) == 1 else Argmax(), "classes": model.classes_}
    return _expansion(model, Linear(), weights, np.ones(len(weights)), model.intercept_, **parts)


def _ridge(model: Any) -> Expansion:
    return _expansion(model, kernel_of(model, model.gamma), model.X_fit_, model.dual_coef_, 0.0)


def _principal_components(model: Any) -> Expansion:
    """Centring a row of kernel values is affine in them, so it folds into the coefficients and biases."""
    lengths = np.sqrt(model.eigenvalues_)
    axes = model.eigenvectors_ / np.where(lengths > 0, lengths, np.inf)
    bias = (model._centerer.K_fit_all_ - model._centerer.K_fit_rows_) @ axes
    return _expansion(model, kernel_of(model, model.gamma_), model.X_fit_, axes - axes.mean(axis=0), bias)


def _process(model: Any) -> Expansion:
    """The posterior mean. The kernel's outer factor and constant fold into the coefficients and biases."""
    kernel, factor, constant, scaling = process_kernel(model.kernel_)
    alpha = model.alpha_.reshape(len(model.alpha_), -1) * model._y_train_std
    bias = model._y_train_mean + constant * alpha.sum(axis=0)
    support = model.X_train_ if scaling is None else scaling(model.X_train_)
    return _expansion(model, kernel, support, factor * alpha, bias, scaling=scaling)


def _expansion(model: Any, kernel: Kernel, support: Any, coef: Any, bias: Any, **parts: Any) -> Expansion:
    coef = _dense(coef)
    coef = coef[:, None] if coef.ndim == 1 else coef
    parts = {"groups": Groups.dense(*coef.shape), "readout": Value()} | parts
    bias = np.zeros(parts["groups"].n_scores) + bias
    names = column_names(model)
    return Expansion(
        kernel=kernel, support=_dense(support), coef=coef, bias=bias, feature_names=names, **parts
    )


def _dense(matrix: Any) -> np.ndarray:
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, float, order="C")


_CONVERTERS = {
    (SVC, NuSVC): _classifier,
    (SVR, NuSVR): _dual,
    (OneClassSVM,): _one_class,
    (LinearSVC, LinearSVR): _linear,
    (KernelRidge,): _ridge,
    (KernelPCA,): _principal_components,
    (GaussianProcessRegressor,): _process,
}
