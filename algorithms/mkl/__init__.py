"""Multiple kernel learning: support vector classifiers that also learn how to combine their kernels."""

from .machines import MKL, DeepMKL

__all__ = ["MKL", "DeepMKL"]
