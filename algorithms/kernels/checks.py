"""Checks of kernel parameters and values, each with one clear message."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np


def number(
    owner: Any, name: str, *, above: float = -math.inf, least: float = -math.inf, most: float = math.inf
) -> None:
    """Require `owner.name` to be a finite number within the given bounds."""
    value = getattr(owner, name)
    if not (
        isinstance(value, Real)
        and math.isfinite(value)
        and above < float(value)
        and least <= float(value) <= most
    ):
        bounds = (("above", above), ("at least", least), ("at most", most))
        wanted = " and".join(f" {words} {bound:g}" for words, bound in bounds if math.isfinite(bound))
        raise ValueError(f"{type(owner).__name__}: {name} must be a finite number{wanted}, not {value!r}")


def whole(owner: Any, name: str, *, least: int = 1) -> None:
    """Require `owner.name` to be a whole number of at least `least`."""
    value = getattr(owner, name)
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(
            f"{type(owner).__name__}: {name} must be a whole number from {least} up, not {value!r}"
        )


def one_of(owner: Any, name: str, *choices: Any) -> None:
    """Require `owner.name` to be one of the choices."""
    if (value := getattr(owner, name)) not in choices:
        wanted = " or ".join(map(repr, choices))
        raise ValueError(f"{type(owner).__name__}: {name} must be {wanted}, not {value!r}")


def finite(owner: Any, values: np.ndarray) -> np.ndarray:
    """Pass kernel values through, unless they have overflowed."""
    if not np.isfinite(values).all():
        raise ValueError(f"{type(owner).__name__}: the kernel's values overflow; scale the features down")
    return values
