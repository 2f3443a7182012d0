"""The ways to build a machine, one folder each. Those that `generate` can choose are listed here."""

from ..shell.design import CoreDesign
from .folded.core import FoldedCore

ARCHITECTURES: dict[str, type[CoreDesign]] = {"folded": FoldedCore}
