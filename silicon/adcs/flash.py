"""An ADC with a comparator for each threshold."""

import numpy as np

from ..spec.parts import Conditions, Key
from .adc import Adc, Draws, Events, Schedule

MAX_BITS = 10


class Flash(Adc, name="flash"):
    sigma = Key("adc.comparator_sigma", 0.0, "LSB", "flash: spread of comparator offsets", ge=0, le=1000)

    def conditions(self) -> Conditions:
        yield "adc.type", self.chip.adc.bits <= MAX_BITS, f"adc.bits ≤ {MAX_BITS}"
        yield from super().conditions()

    def draw(self, normal: Draws) -> np.ndarray | None:
        nominal = np.arange(self.levels - 1)[:, None] + 0.5
        return nominal + self.sigma * normal(len(nominal)) if self.sigma else None

    def moments(self, code: np.ndarray, schedule: Schedule) -> tuple[float, float]:
        return 0.0, self.sigma**2

    def events(self, schedule: Schedule) -> Events:
        return Events(1, self.levels - 1, self.levels, self.levels - 1, self.levels)
