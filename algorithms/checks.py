"""Checks that an argument is in its range."""

from typing import Any

import numpy as np


def whole_number(name: str, value: Any, low: int = 0, high: int = 2**63 - 1) -> int:
    """`value` as an int, if it is one from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        limit = f"from {low} to {high}" if high < 2**62 else f"from {low} up, below 2^63"
        raise ValueError(f"{name} must be a whole number {limit}, not {value!r}")
    return int(value)
