"""Each cell's charge differs from the nominal one."""

from ..numerics.draws import Kind
from ..spec.parts import Key
from .effect import Cells, Effect
from .statistics import Variances


class CellMismatch(Effect, name="cell mismatch"):
    sigma = Key("mismatch.cell_sigma", 0.0, "relative", "spread of a cell's charge", ge=0, le=1)

    def on_cells(self, cells: Cells) -> None:
        cells.spread(self.sigma, Kind.CELL)

    def moments(self, line: Variances) -> None:
        line.cell_variance += self.sigma**2

    margin = moments
