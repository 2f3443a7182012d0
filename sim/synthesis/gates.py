"""A core's own testbench on its iCE40 netlist, which shows that synthesis kept every bit."""

import tempfile
from pathlib import Path

from ...algorithms.files import StrPath
from ...rtl.export.folder import copy_core
from ...rtl.shell.manifest import read_manifest
from ...rtl.targets.devices import TARGETS
from ..verification.simulators import compile_testbench, output_lines
from . import steps, tools

_DEFINES = ["-DNO_ICE40_DEFAULT_ASSIGNMENTS"]


def gate_level_verdict(folder: StrPath, simulator: str) -> str:
    """The line that starts with PASS or FAIL, in "icarus" or "verilator"."""
    manifest = read_manifest(folder)
    name = manifest["options"]["name"]
    tools.require("yosys")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        copy_core(folder, work, f"{name}_tb.v", *manifest["files"]["vectors"])
        steps.map_to_cells(work, [f"{name}.v"], name, TARGETS["ice40-up5k"])
        sources = [*steps.netlist_as_verilog(work)[::-1], f"{name}_tb.v"]
        command = compile_testbench(work, sources, f"{name}_tb", simulator, _DEFINES)
        verdicts = [line.strip() for line in output_lines(work, command) if line.startswith(("PASS", "FAIL"))]
    return verdicts[0] if verdicts else "FAIL: no verdict"
