"""The files that put a core on a development board."""

from collections.abc import Mapping
from math import ceil
from typing import Any

from ..shell.uart import FRAME_BITS, PortWidths, SerialCore
from ..targets.boards import BAUD, Board
from .render import render
from .verilog import emit


def board_files(manifest: Mapping[str, Any], ports: PortWidths, board: Board) -> dict[str, str]:
    """The text of the wrapper's Verilog, the pin constraints and the host's script, by file name."""
    top, (suffix, constraints) = f"{manifest['name'][:59]}_uart", board.constraints()
    reply_s = manifest["output"]["beats"] * manifest["output"]["tdata_bits"] // 8 * FRAME_BITS / BAUD
    timeout = 2 + ceil(reply_s + manifest["latency_cycles"] / (board.clock_mhz * 1e6))
    return emit(SerialCore(manifest, ports, board.divisor, board.held_high), top).files | {
        f"{top}.{suffix}": constraints,
        "host.py": render("host.py.in", baud=BAUD, timeout=timeout),
    }
