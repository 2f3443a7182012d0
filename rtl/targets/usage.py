"""What a core would take of an FPGA, from its manifest alone."""

from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass
from functools import cached_property
from math import ceil
from typing import Any, Self

from ...algorithms.wording import keyword, subject
from .devices import TARGETS, LutCosts, Target

Search = Callable[[], dict[str, Any] | None]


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
    cycles_per_vector: int | float
    multipliers: int
    memory_bits: int
    dsps: int
    brams: int
    luts: int
    search: InitVar[Search | None] = None

    def __post_init__(self, search: Search | None) -> None:
        self._search: Search | None
        object.__setattr__(self, "_search", search)

    @classmethod
    def of(cls, manifest: Mapping[str, Any], target: Target, search: Search | None = None) -> Self:
        """The estimate for `manifest` on `target`. `search` finds the `advice`."""
        family, multipliers, memories = target.family, manifest["multipliers"], manifest["memories"]
        return cls(
            target.name,
            manifest["cycles_per_vector"],
            multipliers=sum(count for _, _, count in multipliers),
            memory_bits=sum(memory["depth"] * memory["width"] for memory in memories),
            dsps=target.dsps_for(multipliers),
            brams=sum(
                memory.get("cells")
                or family.brams(memory["depth"], memory["varying_bits"], memory["writable"])
                for memory in memories
            ),
            luts=round(
                sum(n * cost for n, cost in zip(lut_demand(manifest, target), family.lut_costs, strict=True))
            ),
            search=search,
        )

    @property
    def fits(self) -> bool:
        """Whether the target has the LUTs, DSP blocks and block RAMs."""
        return not self._shortages(0)

    @cached_property
    def advice(self) -> dict[str, Any] | None:
        """Options of `generate` to change so that the core fits, or None. Finding them can take seconds."""
        return None if self.fits or self._search is None else self._search()

    def obstacle(self, margin: float = 0) -> str | None:
        """Why the core cannot fit, and what would help, if it needs over 1 + `margin` times what there is."""
        if (shortage := self.shortage(margin)) is None:
            return None
        remedy = "Use fewer support vectors, fewer bits or a larger chip"
        if self.advice:
            given = " and ".join(
                keyword(key, value) for key, value in self.advice.items() if value is not None
            )
            dropped = " or ".join(subject(key) for key, value in self.advice.items() if value is None)
            remedy = "It fits " + ", and ".join(
                [f"with {given}"] * bool(given) + [f"without {dropped}"] * bool(dropped)
            )
        return f"{shortage}. {remedy}"

    def shortage(self, margin: float = 0) -> str | None:
        """`obstacle` with the same `margin`, but at once: it does not look for what would help."""
        needs = ", and ".join(self._shortages(margin))
        return f"this core cannot fit {self.target}: it needs {needs}" if needs else None

    def _shortages(self, margin: float) -> list[str]:
        target = TARGETS[self.target]
        return [
            f"about {needed:,} {what}, and there are {held:,} ({needed - held:,} too few)"
            for what, needed, held in (
                ("LUTs", self.luts, target.luts),
                ("DSP blocks", self.dsps, target.dsps),
                ("block RAMs", self.brams, target.brams),
            )
            if needed > held * (1 + margin)
        ]

    def __str__(self) -> str:
        target = TARGETS[self.target]
        verdict = self.obstacle() or (
            f"on {self.target}: about {self.luts:,} of {target.luts:,} LUTs, "
            f"{self.dsps} of {target.dsps} DSP blocks and {self.brams} of {target.brams} block RAMs"
        )
        return (
            f"{self.cycles_per_vector:,} cycle{'s' * (self.cycles_per_vector != 1)} a vector, "
            f"{self.multipliers:,} multipliers, {self.memory_bits / 1024:,.1f} kbit of memory\n{verdict}"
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
