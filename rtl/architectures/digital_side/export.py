"""The digital side of a deployed machine as a folder of Verilog."""

from pathlib import Path
from typing import Any

from ....algorithms.files import StrPath
from ....silicon.device.deployment import Deployment
from ...export.folder import write_files
from ...export.testbench import Stimulus, codes_to_test, testbench_files
from ...export.verilog import emit
from ...shell.design import Top
from .design import DigitalSide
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
    """Write the Verilog of all that surrounds a die's analog arrays, and a self-checking testbench.

    In the testbench, NAME_replay.v stands in for the arrays and plays back the die's own ADC codes, noise and
    all. The answers must equal `deployment.scores(X, first)`.

    Args:
        deployment: A machine on one die, from `die.deploy(...)`.
        directory: The folder to write.
        X: Raw rows for the testbench, shape (n, features).
        name: The top module, and the prefix of the other modules and files.
        first: The number of the first row, which fixes its noise.
        lengths: For forward decoding, the rows of each sequence in `X`.

    Returns:
        The top module's file.
    """
    design, wrapper = DigitalSide(deployment, name), f"{name}_replay"
    fixed, streams, top = design.fixed, design.streams, Top(design)
    texts, codes = emit(top, name).files, codes_to_test(fixed, X)
    inputs = streams.input_beats(codes, lengths)
    expected = streams.score_beats(fixed, deployment.scores(X, first), lengths)
    texts |= emit(Replay(name, top.signature, deployment, codes, first), wrapper).files
    texts |= testbench_files(design, Stimulus(len(codes), inputs, expected), wrapper)
    write_files(Path(directory), texts)
    return Path(directory) / f"{name}.v"
