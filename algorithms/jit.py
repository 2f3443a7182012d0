"""Numba's `njit`, for installations in which nothing can be written."""

from collections.abc import Callable
from typing import Any

import numba


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile with `options`. Where Numba finds no folder for its cache, each process compiles anew."""

    def compile(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(**options)(function)
        except RuntimeError:
            uncached: dict[str, Any] = options | {"cache": False}
            return numba.njit(**uncached)(function)

    return compile
