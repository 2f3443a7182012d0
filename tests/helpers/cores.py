"""Running the testbench of a generated folder as a user would, and checking a core in every way."""

import os
import subprocess

from kernsil.rtl import generate
from kernsil.sim import verify

EXAMPLES = int(os.environ.get("KERNSIL_RTL_EXAMPLES", 14))


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def icarus(folder, *plusargs, name="kernsil_core", standard="2005"):
    """The lines that the folder's own testbench prints."""
    run(folder, "iverilog", f"-g{standard}", "-o", "tb", f"{name}_tb.v", f"{name}.v")
    return run(folder, "vvp", "-n", "tb", *plusargs).splitlines()


def packets(lines, bits):
    """The signed values of each packet, from the lines of a run with +trace."""
    found = [[]]
    for line in lines:
        if line.startswith("beat"):
            beat = int(line.split()[2], 16)
            found[-1].append((beat + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1))
            if beat >> bits & 1:
                found.append([])
    return found[:-1]


def check(folder, fixed, X, **options):
    """The plan of a core that equals `fixed`, keeps its declared times, bears stalls and passes lint."""
    core = generate(fixed, folder, **options)
    lengths = [1, len(X) - 3, 2] if core.manifest["input"]["tuser"] else None
    result = verify(folder, X, "icarus", lengths)
    assert result.passed, str(result)
    assert (result.cycles_per_vector, result.latency_cycles) == (core.cycles_per_vector, core.latency_cycles)
    assert icarus(folder, "+stall=60", standard="2012")[-1].startswith("PASS")
    assert run(folder, "verilator", "--lint-only", "-Wall", "kernsil_core.v") == ""
    return core.manifest["plan"]
