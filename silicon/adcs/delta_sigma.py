"""A first-order modulator that integrates the line, and then resamples its residue."""

import numpy as np

from ..spec.parts import Conditions, Key
from .adc import Adc, Displacement, Draws, Events, Schedule
from .converters import Law, follows


class DeltaSigma(Adc, name="delta_sigma"):
    leak = Key(
        "adc.integrator_leak", 0.0, "share", "delta-sigma: what the integrator loses a cycle", ge=0, lt=1
    )
    sigma = Key(
        "adc.residue_gain_sigma", 0.0, "relative", "delta-sigma: spread of the residue's gain", ge=0, le=1
    )

    def conditions(self) -> Conditions:
        yield "cost.adc_clock_mhz", False, 'an adc.type other than "delta_sigma"'
        yield from super().conditions()

    def timing(self, unary_bits: int) -> tuple[int, int]:
        if unary_bits > (bits := self.chip.adc.bits):
            raise ValueError(
                f"adc.bits = {bits} is too few for a delta-sigma ADC on unary inputs of {unary_bits} bits, "
                f"whose {2**unary_bits} cycles give {unary_bits} bits already"
            )
        integrate = 2 ** max((bits + 1) // 2, unary_bits)
        return integrate, self.levels // integrate

    def draw(self, normal: Draws) -> np.ndarray:
        gain = 1 + self.sigma * normal(1)
        return np.vstack([gain, np.full_like(gain, 1 - self.leak)])

    @follows(Law.MODULATE)
    def convert(self, x: np.ndarray, drawn: np.ndarray, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
        stream, overloaded = self.modulate(x, drawn, schedule)
        codes = stream[..., : schedule.integrate].sum(-1) * schedule.resample
        codes += stream[..., schedule.integrate :].sum(-1)
        return np.minimum(codes, self.levels - 1), overloaded | (codes >= self.levels)

    def modulate(self, x: np.ndarray, drawn: np.ndarray, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
        """The modulator, cycle by cycle: its bits (..., lines, cycles), and where it overloaded.

        It counts full scales in the sum of its inputs. It then does the same to the residue, held as its
        input. The integrator starts half an output LSB up, so that the result rounds to the nearest.
        """
        (gain, retained), scale, stream = drawn, np.float32(self.levels), []

        def integrate(level: np.ndarray, inputs: list[np.ndarray]) -> np.ndarray:
            for value in inputs:
                level = level * retained + value
                stream.append(level >= scale)
                level = level - scale * stream[-1]
            return level

        empty = np.zeros_like(x[..., 0, :])
        residue = integrate(empty + schedule.integrate / 2, list(np.moveaxis(x, -2, 0)))
        integrate(empty, [residue * gain] * schedule.resample)
        return np.stack(stream, axis=-1), (residue < 0) | (residue >= scale)

    def moments(self, code: np.ndarray, scatter: np.ndarray, schedule: Schedule) -> Displacement:
        """The integrator is half full on average. A line keeps the error of its uniform residue's mean."""
        residue = (self.sigma * schedule.resample) ** 2
        return self.leak * self.levels / 2, residue / 4, residue / 12

    def events(self, schedule: Schedule) -> Events:
        """It runs on the array's clock. Its capacitors sample, feed back, integrate and hold the residue."""
        cycles = schedule.integrate + schedule.resample
        return Events(0, cycles, 2 * cycles, 1, 4)
