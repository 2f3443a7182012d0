"""The folder that drops into an FPGA project, and the writes that reload its core."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..algorithms.files import StrPath, atomic
from ..silicon.fixed.machine import FixedMachine
from . import testbench
from .core import Core
from .design import Design
from .documents import c_header, data_sheet
from .manifest import MANIFEST, MODEL, manifest_of, read_design, read_manifest
from .options import Options, Output
from .registers import CONTROL, RegisterMap
from .verilog import emit, memories_of


@dataclass(frozen=True)
class Generated:
    """A core's folder, with its `manifest`."""

    directory: Path
    manifest: dict[str, Any]

    @property
    def top(self) -> Path:
        return self.directory / self.manifest["top"]

    @property
    def lanes(self) -> int:
        return self.manifest["plan"]["lanes"]

    @property
    def cycles_per_vector(self) -> int:
        return self.manifest["cycles_per_vector"]

    @property
    def latency_cycles(self) -> int:
        return self.manifest["latency_cycles"]

    def __fspath__(self) -> str:
        return str(self.directory)

    def __repr__(self) -> str:
        return (
            f"{self.top}: {self.lanes} lane{'s' * (self.lanes > 1)}, "
            f"{self.cycles_per_vector:,} cycles a vector, latency {self.latency_cycles:,} cycles"
        )


def generate(
    fixed: FixedMachine,
    directory: StrPath,
    lanes: int | None = None,
    *,
    throughput: float | None = None,
    clock_mhz: float = Options.clock_mhz,
    name: str = Options.name,
    output: Output = Options.output,
    reloadable: bool = False,
    capacity: int | None = None,
    logic_bits: int = Options.logic_bits,
    X: Any = None,
    lengths: Any = None,
) -> Generated:
    """Write the Verilog of `fixed` to `directory`, with its memories, manifest, testbench and documents.

    The core is the quickest with at most `lanes` (8 by default), or the smallest that takes `throughput`
    vectors a second at `clock_mhz`. Its `output` is the "scores" followed by any decision, the "decision"
    alone, or the "kernel" values. A `reloadable` core has room for `capacity` support vectors, by default a
    quarter more than `fixed` has. Products with an operand of at most `logic_bits` take no DSP block.
    The testbench checks the rows of `X`, or without them some support vectors and the extreme codes.
    """
    options = Options(
        name=name,
        lanes=lanes,
        throughput=throughput,
        clock_mhz=clock_mhz,
        output=output,
        reloadable=reloadable,
        capacity=capacity,
        logic_bits=logic_bits,
    )
    design, directory = Design(fixed, options), Path(directory)
    earlier = _earlier_files(directory)
    vectors = testbench.vectors(design, fixed, testbench.codes_to_test(fixed, X), lengths)
    emitted = emit(Core(design), name)
    manifest = manifest_of(design, emitted.memories)
    texts = emitted.files | dict(zip(manifest["files"]["vectors"], vectors, strict=True))
    texts[manifest["files"]["testbench"]] = testbench.testbench(design)
    texts[manifest["files"]["header"]] = c_header(manifest, fixed)
    texts[manifest["files"]["data_sheet"]] = data_sheet(manifest, fixed)

    texts[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    fixed.save(directory / MODEL)
    for file, text in texts.items():
        with atomic(directory / file) as scratch:
            scratch.write_bytes(text.encode())
    for path in earlier:
        if path.name not in texts and path.name != MODEL:
            path.unlink()
    return Generated(directory, manifest)


def describe(fixed: FixedMachine, lanes: int | None = None, **options: Any) -> dict[str, Any]:
    """The manifest that `generate` would write for these arguments, without writing anything."""
    design = Design(fixed, Options(lanes=lanes, **options))
    return manifest_of(design, memories_of(Core(design), design.options.name))


def reload_writes(directory: StrPath, fixed: FixedMachine) -> list[tuple[int, int]]:
    """The AXI4-Lite writes, as (address, value), that make the reloadable core in `directory` run `fixed`.

    The first holds the core and the last releases it. After the first, wait until bit 0 of STATUS is set.
    A model that does not fit is refused with the reason.
    """
    design = read_design(directory)
    contents, registers = design.contents(fixed), RegisterMap.of(design)
    if registers.id != read_manifest(directory)["registers"]["id"]:
        raise ValueError(
            f"{directory}: another version of kernsil laid out this core's registers; reload with that one"
        )
    return [(CONTROL, 1), *registers.writes(contents), (CONTROL, 0)]


def _earlier_files(directory: Path) -> list[Path]:
    """The files of the core that this one replaces. A manifest or model that is no core's is refused."""
    if not (directory / MANIFEST).exists():
        if (directory / MODEL).exists():
            raise ValueError(
                f"{directory / MODEL} would be overwritten, and is no core's: choose another folder"
            )
        return []
    listed = read_manifest(directory)["files"].values()
    names = {name for entry in listed for name in ([entry] if isinstance(entry, str) else entry)}
    return [path for path in directory.iterdir() if path.name in names]
