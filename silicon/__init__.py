"""Kernel machines in integers, and the charge-mode array that computes their reductions."""

from .array.chip import Chip
from .array.die import Die
from .costs import cost, matrix_cost
from .fixed.certify import certify
from .fixed.machine import FixedMachine
from .fixed.narrowest import narrowest
from .fixed.quantize import QuantizationWarning, quantize

__all__ = [
    "Chip",
    "Die",
    "FixedMachine",
    "QuantizationWarning",
    "certify",
    "cost",
    "matrix_cost",
    "narrowest",
    "quantize",
]
