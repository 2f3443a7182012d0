"""The part of a model that lies in a memory outside the core."""

from dataclasses import dataclass
from typing import Any

BURST_BEATS, ADDRESS_BITS = 32, 32
LATENCY_ALLOWANCE = 64
"""A core keeps its rate if the memory answers within so many cycles, and then gives a beat a cycle."""


@dataclass(frozen=True)
class Image:
    """The `data` that a core reads from `base_address` on, over a bus of `bus_bits`."""

    data: bytes
    bus_bits: int
    base_address: int

    def __post_init__(self) -> None:
        if self.base_address + len(self.data) > 2**ADDRESS_BITS:
            raise ValueError(
                f"the memory image has {len(self.data):,} bytes, and from {self.base_address:#x} on they "
                f"would pass the end of the bus's {ADDRESS_BITS}-bit addresses"
            )

    @property
    def beats(self) -> int:
        return len(self.data) * 8 // self.bus_bits

    def described(self) -> dict[str, Any]:
        """For the manifest."""
        return {
            "bytes": len(self.data),
            "base_address": self.base_address,
            "data_bits": self.bus_bits,
            "address_bits": ADDRESS_BITS,
            "burst_beats": BURST_BEATS,
            "latency_allowance": LATENCY_ALLOWANCE,
        }


def image_file(name: str) -> str:
    return f"{name}_memory.bin"
