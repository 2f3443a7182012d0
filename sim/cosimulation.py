"""Does the chip's digital side, fed with a Die's ADC codes, equal that die in software?"""

import re
import tempfile
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..rtl.array.export import generate_digital_side
from ..silicon.device.deployment import Deployment
from .verification.simulators import find_simulator, run_testbench

_NAME, _BENCH = "chip", "chip_replay"
_STALL_PERCENT = 20


@dataclass(frozen=True)
class Cosimulation:
    """`mismatches` counts the vectors whose packet was missing or differed. It is true if none did."""

    simulator: str
    vectors: int
    mismatches: int

    def __bool__(self) -> bool:
        return self.mismatches == 0

    def __str__(self) -> str:
        if self:
            return f"PASS: all {self.vectors:,} vectors equal the die in every bit ({self.simulator})"
        return f"FAIL: {self.mismatches:,} of {self.vectors:,} vectors differ from the die ({self.simulator})"


def cosimulate(
    deployment: Deployment, X: Any, simulator: str | None = None, *, first: int = 0, lengths: Any = None
) -> Cosimulation:
    """Run the Verilog of `generate_digital_side` on the rows of X, in "verilator" or "icarus"."""
    chosen = find_simulator(simulator)
    if chosen == "amaranth":
        raise ValueError("the digital side is simulated as Verilog, which needs Verilator or Icarus")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate_digital_side(deployment, folder, X, name=_NAME, first=first, lengths=lengths)
        sources, plusargs = (
            [f"{_BENCH}_tb.v", f"{_BENCH}.v", f"{_NAME}.v"],
            ["+trace", f"+stall={_STALL_PERCENT}"],
        )
        printed = run_testbench(folder, sources, f"{_BENCH}_tb", chosen, plusargs)
        expected = (folder / f"{_BENCH}_expected.hex").read_text().split()
    vectors = len(deployment.encode(X))
    beats = zip_longest(re.findall(r"^beat \d+ (\w+)$", printed, re.MULTILINE), expected)
    wrong = {
        min(i * vectors // len(expected), vectors - 1) for i, (got, due) in enumerate(beats) if got != due
    }
    return Cosimulation(chosen, vectors, len(wrong))
