"""Taking rows a block at a time, or only some of them, to bound memory and time."""

import numpy as np

_BLOCK_VALUES = 2**21


def blocks(n_rows: int, values_per_row: int) -> list[slice]:
    """Slices of rows, each small enough that its kernel values stay in a few megabytes."""
    size = max(16, _BLOCK_VALUES // max(1, values_per_row))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows, evenly spaced."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
