"""The one-page data sheet of a core, in HTML."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from ...silicon.fixed.machine import FixedMachine
from ..targets.devices import TARGETS
from ..targets.usage import Estimate
from ..verilog import template

_SHOWN_TARGETS = ("ice40-up5k", "ecp5-25k", "ecp5-85k", "xc7a35t")
_MAX_TEXT = 240
_MEANINGS = {
    "scores": "in the steps that the C header gives",
    "kernel_values": "k stands for {kernel_offset:.6g} + {kernel_step:.6g} k",
    "probabilities": "{one} stands for 1",
    "class": "its place among the classes, from 0",
}


def data_sheet(manifest: Mapping[str, Any], fixed: FixedMachine) -> str:
    return template(
        "sheet.html",
        name=manifest["name"],
        model=_rows(_model(manifest, fixed)),
        timing=_rows(_timing(manifest)),
        ports=_rows(_ports(manifest), header=("Port", "Bits", "Use")),
        packet=_rows(_packet(manifest), header=("Field", "Beats", "Value", "Meaning")),
        resources=_rows(_resources(manifest), header=("Chip", "DSP blocks", "Block RAMs", "")),
    )


def _model(manifest: Mapping[str, Any], fixed: FixedMachine) -> Iterable[Sequence[object]]:
    model = manifest["model"]
    room = f", with room for {model['capacity']:,}" if manifest["registers"] else ""
    yield "Kernel", _shortened(repr(fixed.source.kernel))
    yield "Size", f"{fixed.n_support:,} support vectors{room}; {fixed.n_features:,} features"
    yield "Read-out", f"{model['readout']}, from {fixed.n_scores:,} score{'s' * (fixed.n_scores > 1)}"
    if fixed.classes is not None:
        yield "Classes", _shortened(", ".join(map(str, fixed.classes)))
    yield (
        "Bits",
        (
            f"inputs {fixed.bits}, support vectors {fixed.support_bits}, "
            f"kernel values {fixed.kernel_bits}, coefficients {fixed.coef_bits}"
        ),
    )
    if fixed.report is not None:
        yield "Against float", fixed.report


def _timing(manifest: Mapping[str, Any]) -> Iterable[Sequence[object]]:
    cycles, clock_mhz = manifest["cycles_per_vector"], manifest["options"]["clock_mhz"]
    size = Estimate.of(manifest, TARGETS[_SHOWN_TARGETS[0]])
    yield (
        "Rate",
        f"{cycles:,} cycles a vector: {clock_mhz * 1e6 / cycles:,.0f} a second at {clock_mhz:g} MHz",
    )
    yield "Latency", f"{manifest['latency_cycles']:,} cycles from the first beat in to the last beat out"
    yield (
        "Hardware",
        (
            f"lanes: {manifest['plan']['lanes']}; multipliers for DSP blocks: {size.multipliers}; "
            f"memory: {size.memory_bits / 1024:,.1f} kbit"
        ),
    )


def _ports(manifest: Mapping[str, Any]) -> Iterable[Sequence[object]]:
    source, sink = manifest["input"], manifest["output"]
    yield "clk, rst", 1, "One clock. The reset is synchronous and active high; memories keep their contents."
    yield (
        "s_axis_tdata",
        source["tdata_bits"],
        f"One unsigned code a beat, in the low {source['code_bits']} bits.",
    )
    yield "s_axis_tlast", 1, f"High on the last of a vector's {source['beats']:,} beats."
    if source["tuser"]:
        yield "s_axis_tuser", 1, "High on the first beat of a sequence."
    several = f", {sink['values_per_beat']} values a beat, lowest first" * (sink["values_per_beat"] > 1)
    yield "m_axis_tdata", sink["tdata_bits"], f"One packet a vector{several}."
    yield "m_axis_tlast", 1, f"High on the last of a packet's {sink['beats']:,} beats."
    yield "m_axis_tuser", 1, "High on a packet whose vector had the wrong length. Its values mean nothing."
    yield "*_tvalid, *_tready", 1, "AXI4-Stream handshakes. Either side may stall at any time."
    if registers := manifest["registers"]:
        use = f"AXI4-Lite with {registers['address_bits']} address bits, to load another model."
        yield "s_axil_*", 32, use


def _packet(manifest: Mapping[str, Any]) -> Iterable[Sequence[object]]:
    for field in manifest["output"]["fields"]:
        first = field["first_beat"]
        last = first + (field["count"] - 1) // manifest["output"]["values_per_beat"]
        yield (
            field["name"].replace("_", " "),
            f"{first} to {last}" if last > first else first,
            f"{field['bits']} bits, {'signed' if field['signed'] else 'unsigned'}",
            _MEANINGS[field["name"]].format(one=2 ** (field["bits"] - 1), **manifest["model"]),
        )


def _resources(manifest: Mapping[str, Any]) -> Iterable[Sequence[object]]:
    for name in _SHOWN_TARGETS:
        target = TARGETS[name]
        size = Estimate.of(manifest, target)
        yield (
            name,
            f"{size.dsps} of {target.dsps}",
            f"{size.brams} of {target.brams}",
            "" if size.fits else "does not fit",
        )


def _rows(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    """Table rows in which every cell is text. Without a header, the first cell names its row."""

    def cells(tag: str, values: Sequence[object]) -> str:
        return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for value in values)

    lines = [cells("th", header)] * bool(header)
    lines += [cells("td" if header else "th", row[:1]) + cells("td", row[1:]) for row in rows]
    return "\n".join(f"<tr>{line}</tr>" for line in lines)


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}…"
