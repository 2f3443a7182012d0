"""Does the chip's digital side, fed with a Die's ADC codes, equal that die in software?"""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..rtl.architectures.digital_side.export import generate_digital_side
from ..silicon.device.deployment import Deployment
from .verification.simulators import compile_testbench, find_simulator
from .verification.trace import traced

_NAME, _BENCH = "chip", "chip_replay"
_STALL_PERCENT = 20


@dataclass(frozen=True)
class Cosimulation:
    """What `cosimulate` found. It is true if there are no `mismatches`.

    Attributes:
        simulator: "verilator" or "icarus".
        vectors: How many vectors were run.
        mismatches: The vectors whose packet was missing or differed from the die's in any bit.
    """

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
    """Simulate the Verilog of `generate_digital_side`, and compare every output bit with the die.

    Args:
        deployment: A machine on one die, from `die.deploy(...)`.
        X: Raw rows, shape (n, features).
        simulator: "verilator" or "icarus"; by default, the first that is installed.
        first: The number of the first row, which fixes its noise.
        lengths: For forward decoding, the rows of each sequence in `X`.
    """
    chosen = find_simulator(simulator)
    if chosen == "amaranth":
        raise ValueError("the digital side is simulated as Verilog, which needs Verilator or Icarus")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate_digital_side(deployment, folder, X, name=_NAME, first=first, lengths=lengths)
        expected = [int(beat, 16) for beat in (folder / f"{_BENCH}_expected.hex").read_text().split()]
        vectors, sources = len(deployment.encode(X)), [f"{_BENCH}_tb.v", f"{_BENCH}.v", f"{_NAME}.v"]
        command = [*compile_testbench(folder, sources, f"{_BENCH}_tb", chosen), f"+stall={_STALL_PERCENT}"]
        trace = traced(folder, command, chosen, vectors, packet_beats := len(expected) // vectors)
    return Cosimulation(chosen, vectors, trace.wrong_vectors(expected, packet_beats, vectors))
