"""From a command's arguments to the library's objects."""

from pathlib import Path

from ..algorithms.expansion import Expansion
from ..silicon.fixed.machine import FixedMachine
from ..sim.data import read_model
from .options import DataFlags


def any_model(
    path: Path, range_file: Path | None, data: str | None, layout: DataFlags
) -> Expansion | FixedMachine:
    same_indices = "first_index" not in layout  # then a LIBSVM model can take its width from the data
    return read_model(path, range_file, data=data if same_indices else None, features=layout.get("features"))


def float_model(path: Path, range_file: Path | None, data: str | None, layout: DataFlags) -> Expansion:
    """A float model, or the one that a fixed-point model was made from."""
    model = any_model(path, range_file, data, layout)
    return model.reference if isinstance(model, FixedMachine) else model


def fixed_model(path: Path) -> FixedMachine:
    if not isinstance(model := read_model(path), FixedMachine):
        raise ValueError(f"{path}: is a float model; make a fixed-point one with 'kernsil quantize' first")
    return model
