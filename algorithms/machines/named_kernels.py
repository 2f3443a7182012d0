"""Kernels by name: scikit-learn's names, and every kernel class in lower case with underscores."""

import dataclasses
import re
from typing import Any

from .. import kernels
from ..kernels import Kernel


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Shorthands:
    """`gamma`, `degree` and `coef0` configure a kernel that is given by name, as in scikit-learn."""

    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0


SHORTHANDS = dataclasses.asdict(Shorthands())
_ALIASES = {"rbf": "gaussian", "poly": "polynomial"}
_SCIKIT_LEARNS = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def kernel_classes() -> dict[str, type[Kernel]]:
    """The kernels that can be made without arguments, by name."""
    return {
        re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower(): cls
        for name, cls in vars(kernels).items()
        if isinstance(cls, type)
        and issubclass(cls, Kernel)
        and dataclasses.is_dataclass(cls)
        and all(field.default is not dataclasses.MISSING for field in dataclasses.fields(cls) if field.init)
    }


def named_kernel(name: Any, **shorthands: Any) -> Kernel:
    """The kernel of that name. Only scikit-learn's names ignore the shorthands that they lack."""
    classes = kernel_classes()
    if not isinstance(name, str) or _ALIASES.get(name, name) not in classes:
        known = ", ".join(sorted([*classes, *_ALIASES]))
        raise ValueError(f"kernel must be a Kernel, such as Gaussian(), or one of {known}; not {name!r}")
    kernel = classes[_ALIASES.get(name, name)]()
    own = kernel.get_params()
    for key, value in shorthands.items():
        if key in own and value != "scale":
            kernel.set_params(**{key: value})
        elif value != SHORTHANDS[key] and name not in _SCIKIT_LEARNS:
            raise ValueError(f"the {name} kernel has no {key}; its parameters are {', '.join(own) or 'none'}")
    return kernel
