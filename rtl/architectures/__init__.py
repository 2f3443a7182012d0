"""The ways to build a machine, one folder each. Those that `generate` can choose are listed here."""

from ..shell.design import CoreDesign
from .batched.core import BatchedCore
from .folded.core import FoldedCore
from .unrolled.core import UnrolledCore

ARCHITECTURES: dict[str, type[CoreDesign]] = {
    "folded": FoldedCore,
    "unrolled": UnrolledCore,
    "batched": BatchedCore,
}
