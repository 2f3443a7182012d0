"""The self-checking testbench, and the vectors that it reads."""

from typing import Any

import numpy as np

from ..silicon.fixed.machine import FixedMachine
from .design import Design
from .packets import golden, input_beats, output_beats
from .registers import RegisterMap
from .verilog import hex_lines, template

SUPPORT_VECTORS = 5
"""How many of the model's own support vectors the default test takes."""


def testbench(design: Design) -> str:
    ports = {"s_axis_tuser": "s_beat[IN+1]"} if design.sequences else {}
    if design.options.reloadable:
        bits = RegisterMap.of(design).address_bits
        bus = {
            "awaddr": f"address[{bits - 1}:0]",
            "awvalid": "writing",
            "awready": "written",
            "wdata": "data",
        }
        bus |= {"wstrb": "4'hf", "wvalid": "writing", "bresp": "reply", "bvalid": "replied", "bready": "1'b1"}
        bus |= {"araddr": f"{bits}'d0", "arvalid": "1'b0", "rready": "1'b1"}
        bus |= dict.fromkeys(("wready", "arready", "rdata", "rresp", "rvalid"), "")
        ports |= {f"s_axil_{port}": signal for port, signal in bus.items()}
    return template(
        "testbench.v",
        name=design.options.name,
        input_bits=design.input_bits,
        output_bits=design.field_bits * design.values_per_beat,
        patience=patience(design),
        optional_ports="".join(f"\n      .{port}({signal})," for port, signal in ports.items()),
    )


def patience(design: Design) -> int:
    """More cycles than a working core is ever silent for, with any model that fits, under moderate stalls."""
    spare = design.blocks * design.plan.steps if design.options.reloadable else 0
    return design.latency(design.fixed) + spare + 200


def vectors(design: Design, fixed: FixedMachine, codes: np.ndarray, lengths: Any = None) -> tuple[str, str]:
    """The texts of the input file and of the expected output."""
    expected = output_beats(design, golden(design, fixed, codes, lengths))
    return (
        hex_lines(input_beats(design, codes, lengths).ravel().tolist(), design.input_bits + 2),
        hex_lines(expected, design.field_bits * design.values_per_beat + 2),
    )


def codes_to_test(fixed: FixedMachine, X: Any = None) -> np.ndarray:
    """The codes of X, or else of some support vectors, which reach a table's steep end, and the extremes."""
    if X is not None:
        if not len(codes := fixed.encode(X)):
            raise ValueError("X has no rows, so there is nothing to test with")
        return codes
    top, support = fixed.encoder.top, fixed.source.support
    extremes = np.array([[0], [1], [0]]) + np.array([[0], [0], [1]]) * (np.arange(fixed.n_features) % 2)
    rows = np.unique(np.linspace(0, len(support) - 1, min(SUPPORT_VECTORS, len(support))).astype(int))
    return np.vstack([fixed.encoder(support[rows]), top * extremes])
