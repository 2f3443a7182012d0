"""The ADCs of a column of row lines, with their own static errors, in plain NumPy.

An ADC's input `x` is in LSB above its range's low end, so that the ideal code is floor(x + ½).
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from ..numerics.draws import Kind, derive, normals
from ..spec.schedule import Schedule

if TYPE_CHECKING:
    from ..spec.chip import Chip


class Law(IntEnum):
    """How codes come about, and what an ADC's `parameters` then are."""

    ROUND = 0  # none
    THRESHOLDS = 1  # its comparators' thresholds, in rising order
    APPROXIMATE = 2  # its capacitors' weights, the largest first
    MODULATE = 3  # the gain on its residue


@dataclass(frozen=True, eq=False)
class Converters:
    """One ADC for each row line. `parameters` has a column for each."""

    law: Law
    bits: int
    parameters: np.ndarray
    retained: np.float32
    """The share of its value that an integrator keeps from one cycle to the next."""

    @classmethod
    def draw(cls, chip: "Chip", key: np.ndarray, places: np.ndarray) -> "Converters":
        """`places` numbers the lines in a list of measured ones."""
        adc, lines = chip.adc, len(places)

        def draws(count: int) -> np.ndarray:
            return normals(derive(key, Kind.ADC, np.arange(count)), lines)

        if measured := chip.measured.adc_thresholds:
            law, parameters = Law.THRESHOLDS, np.sort(measured)[places % len(measured)].T
        elif adc.comparator_sigma:
            # The encoder counts the comparators that fire, so their order does not matter.
            nominal = np.arange(2**adc.bits - 1)[:, None] + 0.5
            law, parameters = Law.THRESHOLDS, np.sort(nominal + adc.comparator_sigma * draws(len(nominal)), 0)
        elif adc.capacitor_sigma:
            units = np.append(2.0 ** np.arange(adc.bits)[::-1], 1)[:, None]  # the last one terminates
            capacitors = units + adc.capacitor_sigma * np.sqrt(units) * draws(len(units))
            law, parameters = Law.APPROXIMATE, capacitors[:-1] * 2**adc.bits / capacitors.sum(axis=0)
        elif adc.type == "delta_sigma":
            law, parameters = Law.MODULATE, 1 + adc.residue_gain_sigma * draws(1)
        else:
            law, parameters = Law.ROUND, np.empty((0, lines))
        return cls(law, adc.bits, parameters.astype(np.float32), np.float32(1 - adc.integrator_leak))

    def convert(self, x: np.ndarray, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
        """Codes (..., lines) of float32 inputs (..., integrate, lines), and which of them clipped."""
        top = 2**self.bits - 1
        if self.law == Law.MODULATE:
            stream, overloaded = self.modulate(x, schedule)
            codes = stream[..., : schedule.integrate].sum(-1) * schedule.resample
            codes += stream[..., schedule.integrate :].sum(-1)
            return np.minimum(codes, top), overloaded | (codes > top)
        x = x[..., 0, :]
        rest = x + 0.5
        clipped = (rest < 0) | (rest >= top + 1)
        codes = np.zeros(x.shape, np.int64)
        if self.law == Law.THRESHOLDS:
            for threshold in self.parameters:
                codes += x >= threshold
        elif self.law == Law.APPROXIMATE:
            for weight in self.parameters:
                keep = rest >= weight
                codes, rest = 2 * codes + keep, rest - weight * keep
        else:
            codes = np.clip(np.floor(rest), 0, top).astype(np.int64)
        return codes, clipped

    def modulate(self, x: np.ndarray, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
        """The delta-sigma modulator, cycle by cycle: its bits (..., lines, cycles), and where it overloaded.

        It counts full scales in the sum of its inputs. It then does the same to the residue, held as its
        input. The integrator starts half an output LSB up, so that the result rounds to the nearest.
        """
        scale, stream = np.float32(2**self.bits), []

        def integrate(level: np.ndarray, inputs: list[np.ndarray]) -> np.ndarray:
            for value in inputs:
                level = level * self.retained + value
                stream.append(level >= scale)
                level = level - scale * stream[-1]
            return level

        empty = np.zeros_like(x[..., 0, :])
        residue = integrate(empty + schedule.integrate / 2, list(np.moveaxis(x, -2, 0)))
        integrate(empty, [residue * self.parameters[0]] * schedule.resample)
        return np.stack(stream, axis=-1), (residue < 0) | (residue >= scale)
