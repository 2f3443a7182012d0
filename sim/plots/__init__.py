"""Plots. Each takes an optional `ax`, and returns the matplotlib axes that it drew on."""

from .sweeps import accuracy_bands, yield_bands

__all__ = ["accuracy_bands", "yield_bands"]
