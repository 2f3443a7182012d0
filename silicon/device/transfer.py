"""One ADC on the bench: its transfer curve, its linearity and its effective bits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..adcs.converters import Converters


@dataclass(frozen=True, eq=False)
class Transfer:
    """What `Die.adc` returns. Inputs are held steady, free of the line's noise, and measured in LSB above
    the low end of the range, so an ideal ADC steps to code k at k − ½.
    """

    _adc: Converters

    def codes(self, x: Any) -> np.ndarray:
        """The transfer curve: the code of each input."""
        x = np.asarray(x, np.float32)
        if not np.isfinite(x).all():
            raise ValueError("an ADC's input must be finite")
        return self._adc.steady(x[..., None])[..., 0]

    @cached_property
    def thresholds(self) -> np.ndarray:
        """The input at which each code from 1 up is reached, found by bisection."""
        wanted = np.arange(1, self._adc.levels)
        below, width = wanted - 0.5 - 2.0**21, 2.0**22
        while width > 2**-14:
            width /= 2
            below += width * (self.codes(below + width) < wanted)
        return below + width

    @property
    def inl(self) -> np.ndarray:
        """Each threshold's distance from the least-squares line through all, in that line's LSB."""
        if len(self.thresholds) == 1:
            return np.zeros(1)
        ideal = np.arange(len(self.thresholds))
        step, start = np.polyfit(ideal, self.thresholds, 1)
        return (self.thresholds - start) / step - ideal

    @property
    def dnl(self) -> np.ndarray:
        """Each inner code's width less one LSB. A missing code has −1."""
        return np.diff(self.inl)

    @cached_property
    def enob(self) -> float:
        """The bits of an ideal ADC that has as much noise and distortion on a full-scale sine."""
        half = self._adc.levels // 2
        sine = np.cos(np.pi * (np.arange(2**16) + 0.5) / 2**16)
        codes = self.codes(half * (1 + sine) - 0.5)
        amplitude, middle = np.polyfit(sine, codes, 1)
        error = np.std(codes - amplitude * sine - middle)
        return float(np.log2(2 * amplitude / (error * np.sqrt(12)))) if error > 1e-9 else 0.0

    def __repr__(self) -> str:
        inl, dnl = (np.abs(each).max(initial=0) for each in (self.inl, self.dnl))
        bits = self._adc.levels.bit_length() - 1
        return f"Transfer({bits} bits, ENOB {self.enob:.2f}, INL {inl:.2f} LSB, DNL {dnl:.2f} LSB)"
