"""What a core would take of an FPGA, from its manifest alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .devices import TARGETS, Target


@dataclass(frozen=True)
class Estimate:
    """What a core would take of an FPGA.

    Attributes:
        target: The chip.
        cycles_per_vector: Clock cycles from one vector to the next. This figure is exact.
        multipliers: The products that are left to DSP blocks.
        memory_bits: The size of all memories, in bits.
        dsps: The DSP blocks that Yosys is predicted to use.
        brams: The block RAMs, likewise; on Xilinx chips, halves of 18 kbit.
    """

    target: str
    cycles_per_vector: int
    multipliers: int
    memory_bits: int
    dsps: int
    brams: int

    @classmethod
    def of(cls, manifest: Mapping[str, Any], target: Target) -> Self:
        family, multipliers, memories = target.family, manifest["multipliers"], manifest["memories"]
        return cls(
            target.name,
            manifest["cycles_per_vector"],
            multipliers=sum(count for _, _, count in multipliers),
            memory_bits=sum(memory["depth"] * memory["width"] for memory in memories),
            dsps=sum(family.dsps(a, b) * count for a, b, count in multipliers) if target.dsps else 0,
            brams=sum(
                family.brams(memory["depth"], memory["varying_bits"], memory["writable"])
                for memory in memories
            ),
        )

    @property
    def fits(self) -> bool:
        """Whether the target has the DSP blocks and block RAMs. Only synthesis counts the logic."""
        return self.obstacle() is None

    def obstacle(self, margin: float = 0) -> str | None:
        """Why the core cannot fit, and what would help, if it needs over 1 + `margin` times what there is."""
        target = TARGETS[self.target]
        shortages = [
            f"about {needed:,} {what}, and there are {held} ({remedy})"
            for what, needed, held, remedy in (
                ("DSP blocks", self.dsps, target.dsps, "use fewer lanes or fewer bits"),
                ("block RAMs", self.brams, target.brams, "use fewer support vectors or fewer bits"),
            )
            if needed > held * (1 + margin)
        ]
        return (
            f"this core cannot fit {self.target}: it needs {', and '.join(shortages)}" if shortages else None
        )

    def __str__(self) -> str:
        target = TARGETS[self.target]
        verdict = self.obstacle() or (
            f"on {self.target}: about {self.dsps} of {target.dsps} DSP blocks "
            f"and {self.brams} of {target.brams} block RAMs"
        )
        return (
            f"{self.cycles_per_vector:,} cycles a vector, {self.multipliers:,} multipliers, "
            f"{self.memory_bits / 1024:,.1f} kbit of memory\n{verdict}"
        )
