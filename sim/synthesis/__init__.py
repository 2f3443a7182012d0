"""What a generated core costs on an FPGA, by open tools, and its bitstream for a board."""

from .flow import Synthesis, estimate, synthesize

__all__ = ["Synthesis", "estimate", "synthesize"]
