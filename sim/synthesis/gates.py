"""A core's own testbench on its iCE40 netlist, which shows that synthesis kept every bit."""

import shutil
import tempfile
from pathlib import Path

from ...algorithms.files import StrPath
from ...rtl.manifest import read_manifest
from ...rtl.targets.devices import TARGETS
from ..verification.simulators import run_testbench
from . import steps, tools


def gate_level_verdict(folder: StrPath, simulator: str) -> str:
    """The line that starts with PASS or FAIL, in "icarus" or "verilator"."""
    manifest = read_manifest(folder)
    name, files = manifest["options"]["name"], manifest["files"]
    tools.require("yosys")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for file in [f"{name}.v", f"{name}_tb.v", *files["memories"], *files["vectors"]]:
            shutil.copyfile(Path(folder) / file, work / Path(file).name)
        steps.map_to_cells(work, [f"{name}.v"], name, TARGETS["ice40-up5k"])
        sources = [*steps.netlist_as_verilog(work)[::-1], f"{name}_tb.v"]
        printed = run_testbench(
            work, sources, f"{name}_tb", simulator, flags=["-DNO_ICE40_DEFAULT_ASSIGNMENTS"]
        )
    return next(
        (line for line in printed.splitlines() if line.startswith(("PASS", "FAIL"))), "FAIL: no verdict"
    )
