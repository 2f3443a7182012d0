"""Checks that an argument is in its range. A refusal names it, after the class of its `owner` if any."""

from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

from .wording import subject


def whole_number(name: str, value: Any, low: int = 0, high: float = 2**63 - 1, *, owner: Any = None) -> int:
    """`value` as an int, if it is one from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limit = f"to {high}" if high < 2**62 else "up, below 2^63" if high < inf else "up"
        raise _refusal(owner, name, f"a whole number from {low} {limit}", value)
    return int(value)


def number(
    name: str,
    value: Any,
    *,
    above: float = -inf,
    least: float = -inf,
    below: float = inf,
    most: float = inf,
    finite: bool = True,
    owner: Any = None,
) -> float:
    """`value` as a float, if it is within the bounds. Unless it must be `finite`, it may also be +∞."""
    x = float(value) if isinstance(value, Real) else np.nan
    if not ((above < x < below and least <= x <= most) or (x == inf and not finite)):
        bounds = {"above": above, "at least": least, "below": below, "at most": most}
        limits = " and".join(f" {words} {bound:g}" for words, bound in bounds.items() if isfinite(bound))
        raise _refusal(owner, name, f"a {'finite ' * finite}number{limits}", value)
    return x


def one_of(name: str, value: Any, *choices: Any, owner: Any = None) -> None:
    """Refuse a `value` that is none of the choices."""
    if value not in choices:
        raise _refusal(owner, name, " or ".join(map(repr, choices)), value)


def no_overflow(kernel: Any, values: np.ndarray) -> np.ndarray:
    """Pass a kernel's values through, unless they have overflowed."""
    if not np.isfinite(values).all():
        raise ValueError(f"{type(kernel).__name__}: the kernel's values overflow; scale the features down")
    return values


def _refusal(owner: Any, name: str, wanted: str, value: Any) -> ValueError:
    whose = "" if owner is None else f"{type(owner).__name__}: "
    return ValueError(f"{whose}{subject(name)} must be {wanted}, not {value!r}")
