"""Layers of kernels: the kernel that deep multiple kernel learning trains."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from .algebra import Combination
from .base import Kernel
from .form import Add, Form, Map, ScalarFunction


class _Activation(NamedTuple):
    value: ScalarFunction
    slope: ScalarFunction  # in terms of the value


_ACTIVATIONS = {
    "exp": _Activation(lambda t: np.exp(t - 1), lambda k: k),
    "tanh": _Activation(np.tanh, lambda k: 1 - k * k),
    "identity": _Activation(lambda t: t, np.ones_like),
}


@dataclass(eq=False)
class Layered(Combination):
    """k_p ← σ(Σ_q w_qp k_q), layer after layer, from `kernels` to a single output.

    `weights` has a matrix of shape (inputs, outputs) for each layer. The `activation` σ is "tanh",
    "identity", or "exp", which is exp(t − 1) so that weights summing to 1 keep a unit diagonal. With weights
    of at least 0, "exp" keeps a kernel positive semi-definite, and "tanh" does not.
    """

    kernels: Sequence[Kernel]
    weights: Sequence[np.ndarray]
    activation: str = "exp"

    def samples(self, X: Any) -> np.ndarray:
        X = super().samples(X)
        checks.one_of("activation", self.activation, *_ACTIVATIONS, owner=self)
        shapes = [np.shape(w) for w in self.weights]
        widths = [len(self.kernels), *(shape[0] for shape in shapes[1:] if shape), 1]
        if shapes != list(pairwise(widths)):
            raise ValueError(f"weights of shapes {shapes} do not lead from {len(self.kernels)} kernels to 1")
        return X

    def combine(self, values: Iterable[np.ndarray]) -> np.ndarray:
        return self.layers(np.stack(list(values)))[-1][0]

    def layers(self, values: np.ndarray) -> list[np.ndarray]:
        """The members' `values`, stacked along the first axis, and then the outputs of each layer."""
        layers = [values]
        with np.errstate(over="ignore"):
            for w in self.weights:
                total = np.tensordot(np.transpose(w), layers[-1], 1)
                layers.append(checks.no_overflow(self, _ACTIVATIONS[self.activation].value(total)))
        return layers

    def gradient(self, values: np.ndarray, upstream: np.ndarray) -> list[np.ndarray]:
        """∂J/∂w for each layer by back-propagation, given the members' `values` and ∂J/∂K."""
        layers, delta, gradients = self.layers(values.reshape(len(values), -1)), upstream.reshape(1, -1), []
        for level in reversed(range(len(self.weights))):
            delta = delta * _ACTIVATIONS[self.activation].slope(layers[level + 1])
            gradients.insert(0, layers[level] @ delta.T)
            if level:
                delta = self.weights[level] @ delta
        return gradients

    def form(self, columns: tuple[int, ...]) -> Form:
        units = tuple(kernel.form(columns) for kernel in self.kernels)
        sigma = _ACTIVATIONS[self.activation].value
        for w in self.weights:
            units = tuple(Map(sigma, Add(units, tuple(column))) for column in np.transpose(w).tolist())
        return units[0]
