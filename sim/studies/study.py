"""What all points of a study share, and how one point's settings become a design."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...algorithms.checks import whole_number
from ...algorithms.expansion import Expansion
from ...algorithms.sparse.reduce import sparsify
from ...silicon.engines import checked_engine
from ...silicon.fixed.build import WIDTHS
from ...silicon.fixed.machine import FixedMachine
from ...silicon.fixed.quantize import QuantizationWarning, quantize
from ...silicon.spec.chip import Chip
from .grids import Settings
from .lots import ChipLike, checked_dies, chip_of
from .provenance import digest, versions
from .task import Task, needs_training_rows, raw_features

RECOVERIES = ("none", "refit", "noise_aware")
MODEL_KEYS = (*WIDTHS, "n_support")


@dataclass(frozen=True, eq=False)
class Study:
    """A model, a task and the chip that settings modify. Each sparse or quantised model is made once."""

    model: Expansion | FixedMachine
    task: Task
    calibrate: np.ndarray | None
    chip: Chip
    chips: Mapping[str, Chip]
    dies: int
    seed: int
    engine: str
    _sparse: dict[str, Expansion] = field(default_factory=dict)
    _fixed: dict[str, FixedMachine] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        model: Any,
        X: Any,
        y: Any,
        *,
        calibrate: Any,
        chip: ChipLike,
        dies: int,
        seed: int,
        metric: str | None,
        lengths: Any = None,
        chips: Mapping[str, Chip] | None = None,
        engine: str = "cpu",
    ) -> Self:
        dies, seed = checked_dies(dies), whole_number("seed", seed)
        model = model if isinstance(model, FixedMachine) else Expansion.of(model)
        source = model.reference if isinstance(model, FixedMachine) else model
        if calibrate is not None:
            calibrate = raw_features(source, calibrate, "the calibration data")
        elif model is source:
            raise needs_training_rows("quantising")
        task = Task.of(source, X, y, metric, lengths)
        return cls(model, task, calibrate, chip_of(chip), chips or {}, dies, seed, checked_engine(engine))

    @property
    def source(self) -> Expansion:
        return self.model.reference if isinstance(self.model, FixedMachine) else self.model

    def chip_at(self, settings: Settings) -> Chip:
        """A point's chip. Its other settings are checked too, as far as that takes no time."""
        if settings.get("recovery", "none") not in RECOVERIES:
            raise ValueError(f"recovery is one of {', '.join(RECOVERIES)}, not {settings['recovery']!r}")
        if isinstance(self.model, FixedMachine) and (keys := [key for key in MODEL_KEYS if key in settings]):
            raise ValueError(
                f"{keys[0]} cannot apply to a model that is quantised already: give the float one"
            )
        name = settings.get("chip")
        chip = self.chip if name is None else self.chips.get(name) or Chip.load(name)
        return chip.replace({k: v for k, v in settings.items() if k not in (*MODEL_KEYS, "recovery", "chip")})

    def fixed_at(self, settings: Settings) -> FixedMachine:
        """A point's model, before any recovery."""
        if isinstance(self.model, FixedMachine):
            return self.model
        budget = settings.get("n_support")
        widths = {key: settings[key] for key in WIDTHS if key in settings}
        if (sparse := repr(budget)) not in self._sparse:
            whole = budget is None
            self._sparse[sparse] = (
                self.model if whole else sparsify(self.model, self.calibrate, budget=budget)
            )
        if (name := repr((budget, widths))) not in self._fixed:
            with warnings.catch_warnings():  # coarse points are meant, and the table shows their loss
                warnings.simplefilter("ignore", QuantizationWarning)
                self._fixed[name] = quantize(self._sparse[sparse], self.calibrate, **widths)
        return self._fixed[name]

    def name_of(self, settings: Settings) -> str:
        """A digest of everything that a point's result depends on."""
        own = {key: settings.get(key) for key in (*MODEL_KEYS, "recovery")}
        return digest(self.name, self.chip_at(settings).settings(), own)

    @cached_property
    def name(self) -> str:
        task = self.task
        data = (task.X, task.y, task.lengths, task.metric, self.calibrate)
        return digest(self.model, data, self.dies, self.seed, versions())
