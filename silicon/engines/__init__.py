"""What runs a circuit. All engines give the same bits, and `reference` defines them."""

from ...algorithms.checks import one_of
from ..circuit import Circuit
from ..mapping.recombination import Recombination
from .cpu.engine import CpuEngine
from .reference import ReferenceEngine

Engine = CpuEngine | ReferenceEngine
ENGINES = {"cpu": CpuEngine, "reference": ReferenceEngine}


def checked_engine(name: str) -> str:
    one_of("engine", name, *ENGINES)
    return name


def prepare(name: str, circuit: Circuit, recombination: Recombination | None = None) -> Engine:
    """The engine of this name, ready to run `circuit`. Only a `recombination` lets it give products."""
    engine = ENGINES[checked_engine(name)]
    return (ReferenceEngine if circuit.adcs(0).law is None else engine)(circuit, recombination)
