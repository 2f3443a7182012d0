"""What a core would take of an FPGA, from its manifest alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

from .devices import TARGETS, LutCosts, Target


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
        luts: The look-up tables, as `synthesize` counts them, to within a quarter.
    """

    target: str
    cycles_per_vector: int
    multipliers: int
    memory_bits: int
    dsps: int
    brams: int
    luts: int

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
            luts=round(
                sum(n * cost for n, cost in zip(lut_demand(manifest, target), family.lut_costs, strict=True))
            ),
        )

    @property
    def fits(self) -> bool:
        """Whether the target has the LUTs, DSP blocks and block RAMs."""
        return self.obstacle() is None

    def obstacle(self, margin: float = 0) -> str | None:
        """Why the core cannot fit, and what would help, if it needs over 1 + `margin` times what there is."""
        target = TARGETS[self.target]
        shortages = [
            f"about {needed:,} {what}, and there are {held:,} ({remedy})"
            for what, needed, held, remedy in (
                ("LUTs", self.luts, target.luts, "use fewer lanes or fewer bits"),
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
            f"on {self.target}: about {self.luts:,} of {target.luts:,} LUTs, "
            f"{self.dsps} of {target.dsps} DSP blocks and {self.brams} of {target.brams} block RAMs"
        )
        return (
            f"{self.cycles_per_vector:,} cycles a vector, {self.multipliers:,} multipliers, "
            f"{self.memory_bits / 1024:,.1f} kbit of memory\n{verdict}"
        )


def lut_demand(manifest: Mapping[str, Any], target: Target) -> LutCosts:
    """How many a core has of each thing that takes LUTs on this chip."""
    family, bits = target.family, {False: 0, True: 0}
    for memory in manifest["memories"]:
        depth, width, writable = memory["depth"], memory["varying_bits"], memory["writable"]
        if not family.brams(depth, width, writable):
            unit = family.lut_ram_depth if writable else family.lut_depth
            bits[writable] += ceil(depth / unit) * unit * width
    products = sum(
        a * b * n for a, b, n in manifest["multipliers"] if not (target.dsps and family.dsps(a, b))
    )
    return LutCosts(**manifest["logic"], product_bits=products, rom_bits=bits[False], ram_bits=bits[True])
