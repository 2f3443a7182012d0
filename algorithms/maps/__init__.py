"""Explicit feature maps φ with k(x, s) = φ(x)·φ(s), and the folding of a model into weight vectors."""

from .counts import GraphletCounts, SubsequenceCounts
from .features import FeatureMap
from .folding import Folded, fold
from .vectors import PolynomialMap, UnaryMap

__all__ = ["FeatureMap", "Folded", "GraphletCounts", "PolynomialMap", "SubsequenceCounts", "UnaryMap", "fold"]
