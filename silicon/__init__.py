"""Kernel machines in integers, and the charge-mode array that computes their reductions."""

from .costs import matrix_cost, model_cost
from .device.die import Die
from .fixed.certify import certify
from .fixed.machine import FixedMachine
from .fixed.narrowest import narrowest
from .fixed.quantize import quantize
from .fixed.report import QuantizationWarning
from .spec.chip import Chip

__all__ = [
    "Chip",
    "Die",
    "FixedMachine",
    "QuantizationWarning",
    "certify",
    "matrix_cost",
    "model_cost",
    "narrowest",
    "quantize",
]
