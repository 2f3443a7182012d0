"""Co-simulation: the emitted Verilog against the FixedMachine, bit for bit."""

from .verify import Verification, verify

__all__ = ["Verification", "verify"]
