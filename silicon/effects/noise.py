"""Gaussian noise on a row line, fresh in every cycle."""

import math
from typing import Any

from scipy.constants import Boltzmann

from ..spec.keys import MAX_CHARGE
from ..spec.parts import Conditions, Key
from .effect import Cycles, Effect
from .statistics import Variances


class _WhiteNoise(Effect):
    sigma: Any

    def on_cycles(self, cycles: Cycles) -> None:
        cycles.add_noise(self.sigma)

    def moments(self, line: Variances) -> None:
        line.noise_variance += self.sigma**2

    margin = moments


class ReadNoise(_WhiteNoise, name="read noise"):
    sigma = Key("noise.read_sigma", 0.0, "cells", "read noise, given directly", ge=0, le=MAX_CHARGE)


class ThermalNoise(_WhiteNoise, name="kT/C noise"):
    capacitance_ff = Key(
        "noise.line_capacitance_ff", 0.0, "fF", "capacitance that sets kT/C noise; 0 is none", ge=0, le=1e9
    )
    temperature_k = Key("noise.temperature_k", 300.0, "K", "temperature, for kT/C noise", gt=0, le=1e4)
    cell_charge_fc = Key("noise.cell_charge_fc", 1.0, "fC", "one cell's charge, for kT/C noise", ge=1e-6)

    @property
    def sigma(self) -> float:
        coulombs = math.sqrt(Boltzmann * self.temperature_k * self.capacitance_ff * 1e-15)
        return coulombs / (self.cell_charge_fc * 1e-15)

    def conditions(self) -> Conditions:
        return ((key, self.capacitance_ff > 0, "noise.line_capacitance_ff above 0") for key in self.keys)
