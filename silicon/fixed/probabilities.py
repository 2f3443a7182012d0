"""The read-outs that give probabilities, in integers. A probability p stands for p / 2^bits.

The read-outs that only compare (sign, vote, argmax) need no integer version.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algorithms.files import Saved
from ...algorithms.readouts import per_class, sequence_starts
from .integers import round_shift
from .stages import Table


@dataclass(frozen=True, eq=False)
class FixedLogistic(Saved):
    """Each class's score goes through the `sigmoid` table, whose values are at least 1, and is normalised."""

    sigmoid: Table
    bits: int

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return normalise(self.sigmoid(per_class(scores)), self.bits)


@dataclass(frozen=True)
class FixedGini(Saved):
    """Reverse water-filling to a depth of 2^depth_bits score units, which is at least 2^bits.

    The level Z is the largest integer with Σ max(f_c − Z, 0) ≥ 2^depth_bits, and p_c is max(f_c − Z, 0),
    rounded half up to `bits` fraction bits. Hardware can find Z by bisection, without dividing.
    """

    depth_bits: int
    bits: int

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        depth = 1 << self.depth_bits
        f = per_class(scores)
        f = np.maximum(f - f.max(axis=1, keepdims=True), -depth)
        levels = (np.cumsum(-np.sort(-f), axis=1) - depth) // np.arange(1, f.shape[1] + 1)
        above = np.maximum(f - levels.max(axis=1, keepdims=True), 0)
        return round_shift(above, self.depth_bits - self.bits)


@dataclass(frozen=True, eq=False)
class FixedForward(Saved):
    """α[n] = normalise(α[n − 1] @ P[n]), from `initial` before each sequence.

    Rounding loses a little of α in every frame. Normalising puts it back, so the state cannot decay.
    """

    transition: FixedLogistic | FixedGini
    initial: np.ndarray

    @property
    def bits(self) -> int:
        return self.transition.bits

    def __call__(self, scores: np.ndarray, lengths: Any = None) -> np.ndarray:
        states = len(self.initial)
        blocks = scores.reshape(len(scores) * states, scores.shape[1] // states)
        steps = self.transition(blocks).reshape(-1, states, states)
        alphas = np.empty((len(scores), states), np.int64)
        starts, alpha = sequence_starts(len(scores), lengths), self.initial
        for n, step in enumerate(steps):
            alphas[n] = alpha = normalise((self.initial if starts[n] else alpha) @ step, self.bits)
        return alphas


Probabilities = FixedLogistic | FixedGini | FixedForward


def normalise(weights: np.ndarray, bits: int) -> np.ndarray:
    """⌊weight · 2^bits / Σ weights⌋ along the last axis. The sum is never zero."""
    return (weights << bits) // weights.sum(axis=-1, keepdims=True)
