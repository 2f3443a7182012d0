"""Some cells, or XOR pairs, hold their bit whatever is written."""

import numpy as np
from scipy.special import ndtri

from ..numerics.draws import Kind
from ..spec.parts import Conditions, Key, NotCovered
from .effect import Cells, Effect, Margin, Moments

MAX_MODELLED_AT_ONE = 0.01
"""The analytic model overstates the variance that such AND cells add, which matters beyond this share."""


class StuckCells(Effect, name="stuck cells"):
    at_zero = Key(
        "mismatch.stuck_at_zero", 0.0, "share", "cells that store 0 whatever is written", ge=0, le=1
    )
    at_one = Key("mismatch.stuck_at_one", 0.0, "share", "cells that store 1 whatever is written", ge=0, le=1)

    def conditions(self) -> Conditions:
        need = "mismatch.stuck_at_zero to leave that share of cells"
        yield "mismatch.stuck_at_one", self.at_zero + self.at_one <= 1, need

    def on_cells(self, cells: Cells) -> None:
        z = cells.normal(Kind.STUCK)  # the two tails of one draw, so that no cell has both faults
        cells.stored &= z >= np.float32(ndtri(self.at_zero))
        cells.stored |= z > np.float32(-ndtri(self.at_one))

    def margin(self, line: Margin) -> None:
        lost, gained = self.at_zero, self.at_one
        if self.chip.array.cell == "xor":  # either fault can turn an agreement, or a disagreement
            lost = gained = max(lost, gained)
        line.cell_charge *= 1 - lost, 1
        line.cell_variance += lost
        line.strays += gained

    def moments(self, line: Moments) -> None:
        if self.chip.array.cell == "and" and self.at_one > MAX_MODELLED_AT_ONE:
            raise NotCovered.of(f"mismatch.stuck_at_one above {MAX_MODELLED_AT_ONE} on AND cells")
        line.stuck_at_zero += self.at_zero
        line.stuck_at_one += self.at_one
