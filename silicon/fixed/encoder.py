"""From scaled features to the unsigned codes that hardware takes."""

import warnings
from dataclasses import dataclass

import numpy as np

from ...algorithms.files import Saved
from .report import QuantizationWarning


@dataclass(frozen=True, eq=False)
class Encoder(Saved):
    """code = clip(floor((z − zero) / step + ½), 0, 2^bits − 1), for each feature z that the kernel sees."""

    zero: np.ndarray
    step: np.ndarray
    bits: int

    @property
    def top(self) -> int:
        return 2**self.bits - 1

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        return np.clip(self._unbounded(Z), 0, self.top).astype(np.int64)

    def checked(self, Z: np.ndarray) -> np.ndarray:
        """The codes, with a warning if over 1 % of values lie over a tenth of their range beyond them."""
        place = (Z - self.zero) / (self.step * (self.top + 1)) + 0.5 / (self.top + 1)
        if (share := np.count_nonzero(np.abs(place - 0.5) > 0.6) / max(Z.size, 1)) > 0.01:
            warnings.warn(
                f"inputs saturate: {share:.1%} of the values lie well beyond the calibrated ranges, so the "
                "scores differ from the float model's. Are they in the units of the calibration data?",
                QuantizationWarning,
                stacklevel=4,
            )
        return self(Z)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.zero + self.step * codes

    def saturated(self, Z: np.ndarray) -> np.ndarray:
        """Whether each value lies beyond the codes."""
        codes = self._unbounded(Z)
        return (codes < 0) | (codes > self.top)

    def _unbounded(self, Z: np.ndarray) -> np.ndarray:
        return np.floor((Z - self.zero) / self.step + 0.5)
