"""An active input couples charge onto the row line, whatever its cell stores."""

from ..spec.parts import Key
from .effect import Cycles, Effect, Margin, Moments


class Feedthrough(Effect, name="feedthrough"):
    charge = Key("line.feedthrough", 0.0, "cells", "charge that each active input adds", ge=-1, le=1)

    def on_cycles(self, cycles: Cycles) -> None:
        cycles.charge += self.charge * cycles.active

    def margin(self, line: Margin) -> None:
        line.input_charge += self.charge, self.charge

    def moments(self, line: Moments) -> None:
        line.input_charge += self.charge
