"""What a user chooses about a core."""

from dataclasses import dataclass
from typing import Literal, get_args

from ...algorithms.checks import number, one_of, whole_number
from ...algorithms.wording import keyword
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
        one_of("output", self.output, *get_args(Output))
        if self.lanes is not None and self.throughput is not None:
            raise ValueError(f"give {keyword('lanes')} or {keyword('throughput')}, not both")
        if self.capacity is not None and not self.reloadable:
            raise ValueError(f"{keyword('capacity')} applies only with {keyword('reloadable', True)}")
        for field, low, high in (("lanes", 1, MAX_LANES), ("capacity", 1, 2**24), ("logic_bits", 0, 64)):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, whole_number(field, value, low, high))
        for field in ("throughput", "clock_mhz"):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, number(field, value, above=0))
