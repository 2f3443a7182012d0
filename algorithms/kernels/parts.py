"""Parameter names for the members of a list of kernels."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator

from .base import Kernel


class Parts(BaseEstimator):
    """Names the members of `kernels` k1, k2, …, so that a search can reach `k2` or `k2__gamma`."""

    kernels: Any

    def _named(self) -> dict[str, Kernel]:
        members = self.kernels if isinstance(self.kernels, Sequence) else ()
        return {f"k{n}": kernel for n, kernel in enumerate(members, 1) if isinstance(kernel, Kernel)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        if deep:
            for name, kernel in self._named().items():
                params[name] = kernel
                params |= {f"{name}__{key}": value for key, value in kernel.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.kernels = params.pop("kernels", self.kernels)
        named = self._named()
        if named.keys() & params.keys():
            self.kernels = tuple(params.pop(name, kernel) for name, kernel in named.items())
        super().set_params(**params)
        return self


def check_kernels(owner: Any, kernels: Any) -> None:
    """Require a list of one or more kernels."""
    if not (isinstance(kernels, Sequence) and kernels and all(isinstance(k, Kernel) for k in kernels)):
        raise ValueError(f"{type(owner).__name__} is made of kernels, such as Gaussian(), not of {kernels!r}")
