"""An ADC that rounds."""

import numpy as np

from .adc import Adc, Displacement, Events, Schedule


class Ideal(Adc, name="ideal"):
    def moments(self, code: np.ndarray, scatter: np.ndarray, schedule: Schedule) -> Displacement:
        return 0.0, 0.0, 0.0

    def events(self, schedule: Schedule) -> Events:
        """It is priced as a SAR converter."""
        return Events(self.chip.adc.bits, self.chip.adc.bits, self.levels, 1, self.levels)
