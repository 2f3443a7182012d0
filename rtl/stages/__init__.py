"""From a FixedMachine's reductions to its kernel value, one value a cycle."""

from .kernel import KernelStages, StagePlan

__all__ = ["KernelStages", "StagePlan"]
