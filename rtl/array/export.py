# amaranth: UnusedElaboratable=no
"""The digital side of a deployed machine as a folder of Verilog."""

from pathlib import Path
from typing import Any

import numpy as np

from ...algorithms.files import StrPath, atomic
from ...algorithms.readouts import Forward, check_no_lengths, sequence_starts
from ...silicon.device.deployment import Deployment
from ..verilog import emit, hex_lines, template
from .digital import DigitalSide
from .replay import Replay


def generate_digital_side(
    deployment: Deployment,
    directory: StrPath,
    X: Any,
    *,
    name: str = "kernsil_chip",
    first: int = 0,
    lengths: Any = None,
) -> Path:
    """Write the module `name` and a self-checking testbench to `directory`, and give the module's file.

    The testbench, `name`_replay_tb.v, sends the rows of X. In place of the arrays, `name`_replay.v plays
    back the die's own ADC codes, noise and all. The answers must equal `deployment.scores(X, first)`.
    """
    bench = f"{name}_replay"
    side = DigitalSide(deployment)
    files = emit(side, name).files
    codes, input_bits, output_bits = deployment.encode(X), len(side.s_axis.tdata), len(side.m_axis.tdata)
    if not len(codes):
        raise ValueError("X has no rows, and the testbench needs at least one")
    inputs = codes.copy()
    inputs[:, -1] |= 1 << input_bits
    if sequences := isinstance(side.fixed.readout, Forward):
        inputs[sequence_starts(len(codes), lengths), 0] |= 2 << input_bits
    else:
        check_no_lengths(lengths)
    expected = _packets(deployment, X, first, lengths).astype(object) % (1 << output_bits)
    expected[:, -1] |= 1 << output_bits

    texts = files | emit(Replay(name, side.signature, deployment, codes, first), bench).files
    texts[f"{bench}_input.hex"] = hex_lines(inputs.ravel().tolist(), input_bits + 2)
    texts[f"{bench}_expected.hex"] = hex_lines(expected.ravel().tolist(), output_bits + 2)
    texts[f"{bench}_tb.v"] = template(
        "testbench.v",
        name=bench,
        input_bits=input_bits,
        output_bits=output_bits,
        patience=side.most_cycles(array_cycle=4),
        optional_ports="\n      .s_axis_tuser(s_beat[IN+1])," * sequences,
    ).replace(f"{bench}.v &&", f"{bench}.v {name}.v &&")
    for file, text in texts.items():
        with atomic(Path(directory) / file) as scratch:
            scratch.write_bytes(text.encode())
    return Path(directory) / f"{name}.v"


def _packets(deployment: Deployment, X: Any, first: int, lengths: Any) -> np.ndarray:
    fixed, scores = deployment.fixed, deployment.scores(X, first)
    fields = [scores]
    if fixed.probabilities is not None:
        fields.append(fixed.probabilities_of(scores, lengths))
    if fixed.classes is not None:
        fields.append(fixed.decisions_of(scores, lengths)[:, None])
    return np.hstack(fields)
