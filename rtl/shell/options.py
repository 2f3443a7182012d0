"""What a user chooses about a core."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from ...algorithms.checks import whole_number
from .names import check_name

Output = Literal["scores", "decision", "kernel"]

DEFAULT_LANES, MAX_LANES = 8, 4096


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
    architecture: str = "folded"

    def __post_init__(self) -> None:
        check_name(self.name)
        if self.output not in get_args(Output):
            raise ValueError(f"output must be one of {', '.join(get_args(Output))}, not {self.output!r}")
        if self.lanes is not None and self.throughput is not None:
            raise ValueError("give lanes= or throughput=, not both")
        if self.capacity is not None and not self.reloadable:
            raise ValueError("capacity= applies to a reloadable core only: add reloadable=True")
        for field, low, high in (("lanes", 1, MAX_LANES), ("capacity", 1, 2**24), ("logic_bits", 0, 64)):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, whole_number(field, value, low, high))
        for field in ("throughput", "clock_mhz"):
            if (value := getattr(self, field)) is not None:
                if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                    raise ValueError(f"{field} must be a positive number, not {value!r}")
                object.__setattr__(self, field, float(value))
