"""What a cell's charge does between refreshes. Its age is up to a period, and half that on average."""

from ..spec.parts import Conditions, Key
from .effect import Cycles, Effect, Margin, Moments


class _Ageing(Effect):
    per_ms: Key

    @property
    def per_period(self) -> float:
        return self.per_ms * self.chip.retention.refresh_us / 1000

    def conditions(self) -> Conditions:
        need = "a retention.refresh_us in which at most one cell's charge moves"
        yield type(self).per_ms.name, self.per_period <= 1, need


class Leakage(_Ageing, name="leakage"):
    per_ms = Key("retention.leakage_per_ms", 0.0, "cells/ms", "charge that any cell gains with age", ge=0)

    def on_cycles(self, cycles: Cycles) -> None:
        cycles.charge += self.per_period * cycles.ages

    def margin(self, line: Margin) -> None:
        line.input_charge += 0, self.per_period

    def moments(self, line: Moments) -> None:
        line.input_charge += self.per_period / 2


class Decay(_Ageing, name="decay"):
    per_ms = Key("retention.decay_per_ms", 0.0, "cells/ms", "charge that a stored one loses with age", ge=0)

    def on_cycles(self, cycles: Cycles) -> None:
        cycles.decay += self.per_period

    def margin(self, line: Margin) -> None:
        line.cell_charge *= 1 - self.per_period, 1

    def moments(self, line: Moments) -> None:
        line.cell_charge *= 1 - self.per_period / 2
