"""Verilog that equals a FixedMachine bit for bit.

Imports point only down this list: `cores`, `architectures`, `export`, `shell` and `targets`, `blocks`.
"""

from .architectures.digital_side.export import generate_digital_side
from .cores import describe, generate, reload_writes
from .export.host import Host

__all__ = ["Host", "describe", "generate", "generate_digital_side", "reload_writes"]
