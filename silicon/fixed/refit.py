"""Refitting a FixedMachine's coefficients to its float model, on the kernel values of the rounded vectors."""

import numpy as np

from ...algorithms.batching import spaced
from .least_squares import fit_coefficients
from .machine import FixedMachine

_MOST_VALUES, _MOST_ROWS, _HELD_ROWS = 2**24, 12_000, 1000
_ROWS_A_COEFFICIENT = 20
_NEGLIGIBLE = 1e-3
"""An error of this share of the scores' spread is not worth a refit."""
_CHANCE = 0.004
"""Agreement on the held rows can fall by this much through rows that lie on a boundary."""


def refitted(fixed: FixedMachine, Z: np.ndarray, *, always: bool) -> FixedMachine:
    """`fixed` with coefficients fitted on the kernel's inputs Z, and on mixtures of them.

    Unless `always`, it is `fixed` itself where that is as close to float on rows that the fit never saw.
    """
    rng = np.random.default_rng(0)
    Z = Z[rng.permutation(len(Z))]
    if always:
        return _fitted(fixed, Z, rng)
    held, kept = np.split(Z, [min(len(Z) // 4, _HELD_ROWS)])
    held = with_mixtures(held if len(held) else kept, _HELD_ROWS // 2, rng)
    reference = fixed.source.scores_of_inputs(held)
    if (before := fixed.compare_inputs(held, reference)).relative_error < _NEGLIGIBLE:
        return fixed
    try:
        candidate = _fitted(fixed, kept, rng)
    except ValueError:  # larger coefficients can leave too few bits for Gini's depth
        return fixed
    after = candidate.compare_inputs(held, reference)
    decides_worse = (after.agreement or 0) < (before.agreement or 0) - _CHANCE
    return candidate if after.rms_error < before.rms_error and not decides_worse else fixed


def _fitted(fixed: FixedMachine, Z: np.ndarray, rng: np.random.Generator) -> FixedMachine:
    most = int(np.clip(_MOST_VALUES // fixed.n_support, _MOST_ROWS // 4, _MOST_ROWS))
    rows = with_mixtures(spaced(Z, most), min(most, max(_ROWS_A_COEFFICIENT * fixed.n_support, 1000)), rng)
    values, codes = np.empty((len(rows), fixed.n_support), np.int32), fixed.encoder(rows)
    for block in fixed.blocks(len(rows)):
        values[block] = fixed.values_of(fixed.reduce(codes[block]))
    return fit_coefficients(fixed, fixed.source.scores_of_inputs(rows), values)


def with_mixtures(Z: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Z, and as many new rows as make `count`. Each lies up to half the way from one row of Z to another."""
    extra = max(count - len(Z), 0)
    return np.vstack([Z, moved(Z, np.arange(extra) % len(Z), rng.uniform(0, 0.5, (extra, 1)), rng)])


def moved(Z: np.ndarray, rows: np.ndarray, share: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
    """These rows, each moved a `share` of the way to a random other. Counts and bits stay whole."""
    gaps = np.diff(np.sort(spaced(Z, 1000), axis=0), axis=0)
    step = gaps.min(axis=0, where=gaps > 1e-9 * gaps.sum(axis=0), initial=np.ptp(Z) or 1.0)
    move = (Z[rng.integers(len(Z), size=len(rows))] - Z[rows]) * (share / step)
    return np.clip(Z[rows] + np.floor(move + rng.random(move.shape)) * step, Z.min(axis=0), Z.max(axis=0))
