"""What a user chooses about a core."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from .plan import MAX_LANES
from .verilog import check_name

Output = Literal["scores", "decision", "kernel"]

DEFAULT_LANES = 8


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `generate`, checked."""

    name: str = "kernsil_core"
    lanes: int | None = None
    throughput: float | None = None
    clock_mhz: float = 100.0
    output: Output = "scores"
    reloadable: bool = False
    capacity: int | None = None
    logic_bits: int = 6

    def __post_init__(self) -> None:
        check_name(self.name)
        if self.output not in get_args(Output):
            raise ValueError(f"output must be one of {', '.join(get_args(Output))}, not {self.output!r}")
        if self.lanes is not None and self.throughput is not None:
            raise ValueError("give lanes or a throughput, not both")
        if self.capacity is not None and not self.reloadable:
            raise ValueError("capacity applies to a reloadable core only")
        for field, low, high in (("lanes", 1, MAX_LANES), ("capacity", 1, 2**24), ("logic_bits", 0, 64)):
            if (value := getattr(self, field)) is not None:
                if not (isinstance(value, Integral) and low <= int(value) <= high):
                    raise ValueError(f"{field} must be a whole number from {low} to {high}, not {value!r}")
                object.__setattr__(self, field, int(value))
        for field in ("throughput", "clock_mhz"):
            if (value := getattr(self, field)) is not None:
                if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                    raise ValueError(f"{field} must be a positive number, not {value!r}")
                object.__setattr__(self, field, float(value))
