"""Verilog that equals a FixedMachine bit for bit."""

from .array.export import generate_digital_side
from .boards.host import Host
from .export import describe, generate, reload_writes

__all__ = ["Host", "describe", "generate", "generate_digital_side", "reload_writes"]
