"""The machines of ONNX's domain `ai.onnx.ml`, from their attributes. They decide as onnxruntime does."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..expansion import Expansion
from ..groups import Groups
from ..kernels import Gaussian, Kernel, Linear, Polynomial, Sigmoid
from ..readouts import Argmax, Readout, Sign, Value, Vote

Attributes = dict[str, Any]


def linear(weights: np.ndarray, bias: Any, readout: Readout | None = None, classes: Any = None) -> Expansion:
    """The model with a row of `weights` for each score."""
    n = len(weights)
    parts = {"coef": np.ones((n, 1)), "groups": Groups.one_each(n), "bias": np.zeros(n) + bias}
    return Expansion(kernel=Linear(), support=weights, readout=readout or Value(), classes=classes, **parts)


def _svm_classifier(attributes: Attributes, width: int) -> Expansion:
    labels = _labels(attributes)
    if not np.sum(sizes := attributes.get("vectors_per_class", 0)):
        raise ValueError("it has no support vectors: export a linear model as a LinearClassifier")
    coef = attributes["coefficients"].reshape(len(labels) - 1, -1).T.copy()
    parts = {"groups": Groups.one_vs_one(sizes), "readout": Vote(), "classes": labels}
    if len(labels) == 2:  # a positive score votes for the first class
        parts = {"groups": Groups.dense(*coef.shape), "readout": Sign(), "classes": labels}
    sign, support = -1 if len(labels) == 2 else 1, attributes["support_vectors"].reshape(-1, width)
    return Expansion(
        kernel=_kernel(attributes), support=support, coef=sign * coef, bias=sign * attributes["rho"], **parts
    )


def _svm_regressor(attributes: Attributes, width: int) -> Expansion:
    _check_untransformed(attributes)
    coef, bias = attributes["coefficients"][:, None], attributes["rho"]
    if attributes.get("n_supports"):
        support, groups = attributes["support_vectors"].reshape(-1, width), Groups.dense(*coef.shape)
        model = Expansion(
            kernel=_kernel(attributes), support=support, coef=coef, groups=groups, bias=bias, readout=Value()
        )
    else:
        model = linear(coef.reshape(1, width), bias)
    return (
        replace(model, readout=Sign(strict=True), classes=np.array([-1, 1]))
        if attributes.get("one_class")
        else model
    )


def _linear_classifier(attributes: Attributes, width: int) -> Expansion:
    weights = attributes["coefficients"].reshape(-1, width)
    bias = np.zeros(len(weights)) + attributes.get("intercepts", 0)
    if len(weights) == 2:
        weights, bias = np.diff(weights, axis=0) / 2, np.diff(bias) / 2
    return linear(weights, bias, Argmax(), _labels(attributes))


def _linear_regressor(attributes: Attributes, width: int) -> Expansion:
    _check_untransformed(attributes)
    return linear(attributes["coefficients"].reshape(-1, width), attributes.get("intercepts", 0))


def _labels(attributes: Attributes) -> np.ndarray:
    strings = attributes.get("classlabels_strings", ())
    return np.array(strings) if len(strings) else attributes["classlabels_ints"]


def _check_untransformed(attributes: Attributes) -> None:
    if (transform := attributes.get("post_transform", "NONE")) != "NONE":
        raise ValueError(f"its post_transform {transform} cannot be mapped")


def _kernel(attributes: Attributes) -> Kernel:
    gamma, coef0, degree = map(float, attributes.get("kernel_params", (0, 0, 0)))
    match name := attributes.get("kernel_type", "LINEAR"):
        case "LINEAR":
            return Linear()
        case "POLY" if degree % 1 == 0:
            return Polynomial(int(degree), gamma, coef0)
        case "RBF":
            return Gaussian(gamma)
        case "SIGMOID":
            return Sigmoid(gamma, coef0)
    raise ValueError(f"its kernel {name} of degree {degree:g} cannot be mapped")


MACHINES = {
    "SVMClassifier": _svm_classifier,
    "SVMRegressor": _svm_regressor,
    "LinearClassifier": _linear_classifier,
    "LinearRegressor": _linear_regressor,
}
