"""From a FixedMachine's scores to its probabilities and its class."""

from .readout import Readout, ReadoutPlan

__all__ = ["Readout", "ReadoutPlan"]
