"""Active cells load the row line, which lowers its gain."""

from ..spec.parts import Key
from .effect import Cycles, Effect, Margin, Moments


class Compression(Effect, name="compression"):
    load = Key(
        "line.compression", 0.0, "per cell", "gain is 1 / (1 + compression x active cells)", ge=0, le=1
    )

    def on_cycles(self, cycles: Cycles) -> None:
        cycles.gain /= 1 + self.load * cycles.active

    def margin(self, line: Margin) -> None:
        line.gain *= 1 / (1 + self.load * line.active.most), 1 / (1 + self.load * line.active.least)

    def moments(self, line: Moments) -> None:
        line.compression += self.load
