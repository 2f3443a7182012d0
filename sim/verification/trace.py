"""What a simulated core did, from its Verilog text or from the Amaranth design."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amaranth.hdl import Fragment
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from ...algorithms.progress import track
from ...rtl.core import Core
from ...rtl.design import Design
from ...rtl.testbench import patience, testbench
from ...rtl.verilog import MemoryFiles, hex_lines
from .simulators import compile_testbench, output_lines


@dataclass(frozen=True)
class Stimulus:
    """Input beats and expected beats as {tuser, tlast, tdata}, and the AXI4-Lite writes that come first."""

    vectors: int
    inputs: list[int]
    expected: list[int]
    writes: list[tuple[int, int]]


@dataclass
class Trace:
    """The cycle of the first input beat, and each output beat with its cycle. A beat with an X is None."""

    start: int = 0
    cycles: list[int] = field(default_factory=list)
    beats: list[int | None] = field(default_factory=list)
    refused_writes: int = 0


def run_verilog(
    directory: Path, manifest: dict[str, Any], design: Design, stimulus: Stimulus, simulator: str
) -> Trace:
    """Run the folder's Verilog and memory files in a scratch copy."""
    name, trace = design.options.name, Trace()
    with tempfile.TemporaryDirectory(prefix="kernsil-") as scratch:
        folder = Path(scratch)
        for file in (f"{name}.v", *manifest["files"]["memories"]):
            shutil.copyfile(directory / file, folder / Path(file).name)
        (folder / "bench.v").write_text(testbench(design))
        out_bits = design.field_bits * design.values_per_beat
        (folder / f"{name}_input.hex").write_text(hex_lines(stimulus.inputs, design.input_bits + 2))
        (folder / f"{name}_expected.hex").write_text(hex_lines(stimulus.expected, out_bits + 2))
        (folder / "writes.hex").write_text("".join(f"{a:x} {value:x}\n" for a, value in stimulus.writes))
        command = compile_testbench(folder, ["bench.v", f"./{name}.v"], f"{name}_tb", simulator)
        lines = output_lines(folder, [*command, "+trace", *["+writes=writes.hex"] * bool(stimulus.writes)])
        packets = _parse(lines, trace, len(stimulus.expected) // stimulus.vectors)
        for _ in track(packets, f"Simulating with {simulator}", stimulus.vectors):
            pass
    return trace


def _parse(lines: Iterable[str], trace: Trace, packet_beats: int) -> Iterator[None]:
    """Fill `trace` from the testbench's output, and yield at each packet."""
    ended, line = False, "it printed nothing"
    for line in lines:
        match line.split():
            case ["start", cycle]:
                trace.start = int(cycle)
            case ["beat", cycle, beat]:
                trace.cycles.append(int(cycle))
                trace.beats.append(None if set(beat) & set("xXzZ") else int(beat, 16))
                if len(trace.beats) % packet_beats == 0:
                    yield
            case ["the", "write", *_]:
                trace.refused_writes += 1
            case ["PASS:" | "FAIL:", *_]:
                ended = True
    if not ended:
        raise ValueError(f"the simulation ended before its testbench did: {line.strip()}")


class _Simulated(MemoryFiles):
    """Names the memories as the export does, but leaves them to Amaranth's simulator."""

    def replacement(self, memory: Memory) -> Fragment:
        return memory.elaborate(None)


def run_amaranth(directory: Path, design: Design, stimulus: Stimulus) -> Trace:
    """Run the design that the Verilog was written from, on the contents of the folder's memory files."""
    core, platform, trace = Core(design), _Simulated(design.options.name), Trace()
    top = Fragment.get(core, platform)
    changes = [
        (platform.memories[fragment].data[address], word)
        for fragment, info, words in platform.listed(top)
        if info.file is not None
        for address, word in enumerate(_words(directory / info.file, info.depth))
        if word != words[address] % (1 << info.width)
    ]

    async def drive(ctx: Any) -> None:
        for row, word in changes:
            ctx.set(row, word)
        await _write(ctx, core, stimulus.writes, trace)
        into, out, bits = core.s_axis, core.m_axis, design.input_bits
        ctx.set(out.tready, 1)
        sent = cycle = silent = 0
        for packet in track(range(1, stimulus.vectors + 1), "Simulating with amaranth"):
            while len(trace.beats) * stimulus.vectors < packet * len(stimulus.expected) and silent < patience(
                design
            ):
                ctx.set(into.tvalid, offered := sent < len(stimulus.inputs))
                if offered:
                    beat = stimulus.inputs[sent]
                    ctx.set(into.tdata, beat)
                    ctx.set(into.tlast, beat >> bits & 1)
                    if design.sequences:
                        ctx.set(into.tuser, beat >> bits + 1)
                sampled = ctx.tick().sample(into.tready, out.tvalid, out.tdata, out.tlast, out.tuser)
                _, _, ready, valid, data, last, user = await sampled
                if offered and ready:
                    trace.start, sent = trace.start if sent else cycle, sent + 1
                if valid:
                    trace.cycles.append(cycle)
                    trace.beats.append(data | (last | user << 1) << len(out.tdata))
                cycle, silent = cycle + 1, 0 if valid else silent + 1

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(drive)
    simulator.run()
    return trace


async def _write(ctx: Any, core: Core, writes: list[tuple[int, int]], trace: Trace) -> None:
    for address, value in writes:
        bus = core.s_axil
        for port, level in ((bus.awaddr, address), (bus.wdata, value), (bus.wstrb, 15), (bus.bready, 1)):
            ctx.set(port, level)
        for valid in (1, 0):
            ctx.set(bus.awvalid, valid)
            ctx.set(bus.wvalid, valid)
            (reply,) = await ctx.tick().sample(bus.bresp).until(bus.awready if valid else bus.bvalid)
        trace.refused_writes += reply != 0


def _words(path: Path, depth: int) -> list[int]:
    try:
        words = [int(word, 16) for word in path.read_text().split()]
    except ValueError as error:
        raise ValueError(f"{path}: not a file of hexadecimal words ({error})") from error
    if len(words) != depth:
        raise ValueError(f"{path}: has {len(words)} words, and its memory has {depth}")
    return words
