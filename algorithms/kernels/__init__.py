"""Kernels on vectors, strings and graphs, and the algebra that combines them."""

from .algebra import Columns, Exp, Normalized, Power, Product, Scaled, Sum
from .base import Kernel
from .bayesian import Bayesian
from .context import ContextDependent, ContextGram
from .coordinatewise import ANOVA, ChiSquare, HistogramIntersection, Spline
from .graphlets import Graphlet
from .layered import Layered
from .precomputed import Precomputed
from .products import Linear, Polynomial, Sigmoid
from .radial import (
    Cauchy,
    Gaussian,
    InverseMultiquadric,
    Laplacian,
    Log,
    Matern,
    Multiquadric,
    RationalQuadratic,
    Triangular,
)
from .spectrum import Definiteness, definiteness
from .strings import Subsequence
from .vector import VectorKernel
from .walks import RandomWalk

__all__ = [
    "ANOVA",
    "Bayesian",
    "Cauchy",
    "ChiSquare",
    "Columns",
    "ContextDependent",
    "ContextGram",
    "Definiteness",
    "Exp",
    "Gaussian",
    "Graphlet",
    "HistogramIntersection",
    "InverseMultiquadric",
    "Kernel",
    "Laplacian",
    "Layered",
    "Linear",
    "Log",
    "Matern",
    "Multiquadric",
    "Normalized",
    "Polynomial",
    "Power",
    "Precomputed",
    "Product",
    "RandomWalk",
    "RationalQuadratic",
    "Scaled",
    "Sigmoid",
    "Spline",
    "Subsequence",
    "Sum",
    "Triangular",
    "VectorKernel",
    "definiteness",
]
