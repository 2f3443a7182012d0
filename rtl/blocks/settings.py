"""The numbers that a stage takes from its model: constants, or writable state in a reloadable core."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from amaranth import Const, Module, Shape, Signal, Value
from amaranth.utils import ceil_log2

from ...silicon.fixed.integers import Span
from .cells import Ram, ram
from .pipeline import span_of

READ_LATENCY = Ram.LATENCY


@dataclass(frozen=True)
class Setting:
    """A register, or a memory if `depth` is over 1, and the `values` that one model puts in it."""

    name: str
    shape: Shape
    values: Sequence[int]
    depth: int = 1

    def words(self) -> list[int]:
        """The values in two's complement, refused if they do not fit."""
        what = self.name.replace("_", " ")
        if len(self.values) > self.depth:
            raise ValueError(f"{what} has {len(self.values)} entries, and the core holds {self.depth}")
        check_fits(what, Span(min(self.values), max(self.values)), self.shape)
        return [value % (1 << self.shape.width) for value in self.values]


class LoadPort:
    """Writes `data` to entry `addr` of a setting, in each cycle in which `en` is high."""

    def __init__(self, setting: Setting) -> None:
        self.addr = Signal(max(ceil_log2(setting.depth), 1), name=f"{setting.name}_load_addr")
        self.data = Signal(setting.shape.width, name=f"{setting.name}_load_data")
        self.en = Signal(name=f"{setting.name}_load_en")


Loads = dict[str, LoadPort]
"""The port of each setting that can be written, by its name."""


class Bank:
    """Settings in hardware. Those with a port in `loads` can be written, and outlast a reset."""

    def __init__(self, m: Module, settings: Iterable[Setting], loads: Loads) -> None:
        self._m, self._loads = m, loads
        self._settings = {setting.name: setting for setting in settings}

    def value(self, name: str) -> Value:
        """Build the register or constant `name`."""
        setting = self._settings[name]
        if name not in self._loads:
            return Const(setting.values[0])
        held = Signal(setting.shape, init=setting.values[0], reset_less=True, name=name)
        with self._m.If(self._loads[name].en):
            self._m.d.sync += held.eq(self._loads[name].data)
        return held

    def read(self, name: str, address: Value) -> Value:
        """Build the memory `name`, and give its entry at `address` after READ_LATENCY cycles."""
        m, setting = self._m, self._settings[name]
        if setting.depth == 1:
            return self.value(name)
        word = ram(
            m, name, setting.shape.width, setting.depth, address, setting.words(), self._loads.get(name)
        )
        return word.as_signed() if setting.shape.signed else word


def check_fits(what: str, span: Span, shape: Shape) -> None:
    """Refuse values that a signal of this shape cannot hold."""
    low, high = span_of(shape)
    if span.low < low or span.high > high:
        raise ValueError(f"{what} runs from {span.low} to {span.high}, and the core holds {low} to {high}")
