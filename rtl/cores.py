"""Cores for FPGAs, in the architecture that the options choose: write one, describe it, reload it."""

from pathlib import Path
from typing import Any

from ..algorithms.files import StrPath
from ..silicon.fixed.machine import FixedMachine
from .architectures import ARCHITECTURES
from .export.folder import Generated, write_core
from .export.verilog import inventory_of
from .shell.design import CoreDesign, Top
from .shell.manifest import MODEL, blaming_manifest, manifest_of, read_manifest
from .shell.options import Options, Output
from .shell.registers import CONTROL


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
    architecture: str = Options.architecture,
    X: Any = None,
    lengths: Any = None,
) -> Generated:
    """Write a core's Verilog, with its memories, manifest, testbench, C header and data sheet.

    Args:
        fixed: The machine that the core equals in every bit.
        directory: The folder to write. A core that it already holds is replaced.
        lanes: The most terms g(x, s) a cycle, 8 by default. The core is the quickest within that.
        throughput: Vectors a second, instead of `lanes`. The core is the smallest that reaches it.
        clock_mhz: The clock that `throughput` and the data sheet assume.
        name: The top module, and the prefix of the other modules and files.
        output: The "scores" followed by any decision, the "decision" alone, or the "kernel" values.
        reloadable: Whether an AXI4-Lite port can load another model.
        capacity: The support vectors that a reloadable core holds; by default a quarter more than `fixed`.
        logic_bits: A product with an operand of at most this many bits takes no DSP block.
        architecture: How the core is built. There is one way, "folded".
        X: Raw rows for the testbench, shape (n, features); by default support vectors and extreme codes.
        lengths: For forward decoding, the rows of each sequence in `X`.

    Returns:
        The folder, with the core's lanes, cycles a vector and latency.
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
        architecture=architecture,
    )
    return write_core(_design(fixed, options), Path(directory), X, lengths)


def describe(fixed: FixedMachine, lanes: int | None = None, **options: Any) -> dict[str, Any]:
    """The manifest that `generate` would write, without writing anything.

    Args:
        fixed: The machine.
        lanes: The most terms g(x, s) a cycle, 8 by default.
        **options: The other arguments of `generate`, except `directory`, `X` and `lengths`.
    """
    return _described(_design(fixed, Options(lanes=lanes, **options)))


def complete_manifest(directory: StrPath) -> dict[str, Any]:
    """The manifest in `directory`, with the keys that an earlier release did not write."""
    manifest = read_manifest(directory)
    return manifest if "logic" in manifest else _described(read_design(directory))


def reload_writes(directory: StrPath, fixed: FixedMachine) -> list[tuple[int, int]]:
    """The AXI4-Lite writes that make a reloadable core run another model.

    Args:
        directory: The core's folder.
        fixed: The new model. One that does not fit is refused with the reason.

    Returns:
        Pairs of a byte address and a 32-bit value. The first holds the core and the last releases it.
            After the first, wait until bit 0 of STATUS is set.
    """
    design = read_design(directory)
    if design.registers is None:
        raise ValueError("this core is not reloadable: generate a reloadable one")
    try:
        contents = design.contents(fixed)
    except ValueError as error:
        raise ValueError(f"the model does not fit the core: {error}") from error
    if design.registers.id != read_manifest(directory)["registers"]["id"]:
        raise ValueError(
            f"{directory}: another version of kernsil laid out this core's registers; reload with that one"
        )
    return [(CONTROL, 1), *design.registers.writes(contents), (CONTROL, 0)]


def read_design(directory: StrPath) -> CoreDesign:
    """The design of the core in `directory`, from its manifest and its saved model."""
    manifest, fixed = read_manifest(directory), FixedMachine.load(Path(directory) / MODEL)
    with blaming_manifest(directory):
        return _design(fixed, Options(**manifest["options"]), manifest["plan"])


def _described(design: CoreDesign) -> dict[str, Any]:
    return manifest_of(design, inventory_of(Top(design), design.name))


def _design(fixed: FixedMachine, options: Options, saved: dict[str, Any] | None = None) -> CoreDesign:
    if (chosen := options.architecture) not in ARCHITECTURES:
        raise ValueError(f"architecture must be one of {', '.join(ARCHITECTURES)}, not {chosen!r}")
    design = ARCHITECTURES[chosen](fixed, options, saved)
    if options.reloadable and design.registers is None:
        raise ValueError(f"the {chosen} architecture cannot be reloadable")
    return design
