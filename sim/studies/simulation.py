"""Monte Carlo over the dies of one design."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.progress import track
from ...silicon.costs import Cost, model_cost
from ...silicon.fixed.machine import FixedMachine
from ...silicon.spec.chip import Chip
from . import recovery
from .lots import ChipLike, Lot, checked_dies, run_over_a_period
from .printing import Printed, aligned
from .provenance import versions
from .task import Task, formatted
from .yields import DEFAULT_LOSS, Yield, checked_threshold

_PER_DIE = ("agreement", "score_error", "clipped_conversions", "saturated_tables")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Simulation(Printed):
    """A model's `metric` in float, with exact integers (`fixed`) and on each of the `dies`.

    `table` has a row for each die. There, `agreement` is the share of decisions that are float's, and
    `score_error` the RMS difference from the exact integer scores, in the model's units.
    """

    chip: Chip
    seed: int
    metric: str
    float_score: float
    fixed: float
    threshold: float
    saturated_inputs: float
    table: pd.DataFrame
    cost: Cost

    @property
    def dies(self) -> np.ndarray:
        return self.table["score"].to_numpy()

    @property
    def mean(self) -> float:
        return float(self.dies.mean())

    @property
    def std(self) -> float:
        """The sample standard deviation over dies; NaN for a single die."""
        return float(self.dies.std(ddof=1)) if len(self.dies) > 1 else np.nan

    @property
    def agreement(self) -> np.ndarray | None:
        return None if self.metric == "r2" else self.table["agreement"].to_numpy()

    @property
    def score_error(self) -> np.ndarray:
        return self.table["score_error"].to_numpy()

    @property
    def clipped_conversions(self) -> float:
        return float(self.table["clipped_conversions"].to_numpy().mean())

    @property
    def saturated_tables(self) -> float:
        return float(self.table["saturated_tables"].to_numpy().mean())

    def yield_at(self, threshold: float | None = None, confidence: float = 0.95) -> Yield:
        """The share of dies that reach `threshold`, with its confidence interval."""
        return Yield.of(self.dies, self.threshold if threshold is None else threshold, confidence)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        passing = self.yield_at()
        return {
            "metric": self.metric,
            "float": self.float_score,
            "fixed": self.fixed,
            "dies": self.dies.tolist(),
            "mean": self.mean,
            "std": None if np.isnan(self.std) else self.std,
            "yield": {"share": passing.share, **asdict(passing)},
            "agreement": None if self.agreement is None else self.agreement.tolist(),
            "score_error": self.score_error.tolist(),
            "clipped_conversions": self.clipped_conversions,
            "saturated_inputs": self.saturated_inputs,
            "saturated_tables": self.saturated_tables,
            "cost": self.cost.as_dict(),
            "chip": self.chip.settings(),
            "seed": self.seed,
            "versions": versions(),
        }

    def __str__(self) -> str:
        scores = (self.mean, self.std, self.dies.min(), self.dies.max(), self.threshold)
        mean, std, worst, best, threshold = (formatted(score, self.metric) for score in scores)
        lines = {
            "float": formatted(self.float_score, self.metric),
            "exact integers": formatted(self.fixed, self.metric),
            "dies": f"{mean} ± {std}, from {worst} to {best}" if len(self.dies) > 1 else mean,
            f"yield at {threshold}": str(self.yield_at()),
            "agreement with float": "" if self.agreement is None else f"{self.agreement.mean():.2%}",
            "score error": f"{np.sqrt(np.mean(self.score_error**2)):.3g} RMS",
            "clipped conversions": f"{self.clipped_conversions:.3%}",
            "saturated inputs": f"{self.saturated_inputs:.3%}",
            "saturated tables": f"{self.saturated_tables:.3%}",
            "cost": self.cost.headline,
        }
        return aligned(f"{self.metric} on {self.chip.name}, lot {self.seed}", lines)


def simulate(
    fixed: FixedMachine,
    X: Any,
    y: Any = None,
    *,
    chip: ChipLike = "typical",
    calibrate: Any = None,
    dies: int = 20,
    seed: int = 0,
    metric: str | None = None,
    threshold: float | None = None,
    refit: bool = False,
    lengths: Any = None,
    engine: str = "cpu",
) -> Simulation:
    """Score `fixed` on dies 0 to `dies` − 1 of lot `seed` of `chip`: a Chip, a preset's name or a file.

    Args:
        X: Raw test inputs: shape (n, features). They never calibrate or refit anything.
        y: Their labels or values. Without them, the float model's answers are the truth.
        calibrate: Raw training inputs, for a calibrated ADC range and for `refit`.
        metric: "accuracy", "auc" or "r2"; by default the first, or the last for a model that gives values.
        threshold: The score at which a die passes; by default, 0.01 below the float model's.
        refit: Whether each die gets coefficients of its own.
        lengths: For forward decoding, the number of rows in each sequence of X.
        engine: "cpu", "cuda" or "reference". All give the same bits.
    """
    lot = Lot.of(fixed, chip, calibrate, seed, engine)
    task = Task.of(fixed.reference, X, y, metric, lengths)
    return simulate_lot(lot, task, dies, refit=refit, threshold=threshold)


def simulate_lot(
    lot: Lot, task: Task, dies: int, *, refit: bool = False, threshold: float | None = None
) -> Simulation:
    """`simulate`, for inputs that are checked already."""
    dies = checked_dies(dies)
    threshold = task.float_score - DEFAULT_LOSS if threshold is None else checked_threshold(threshold)
    fixed = lot.fixed
    exact = fixed.scores(task.X)
    rows = track(_dies(lot, task, fixed.units_of(exact), dies, refit), "Simulating dies", dies)
    return Simulation(
        chip=lot.chip,
        seed=lot.seed,
        metric=task.metric,
        float_score=task.float_score,
        fixed=task.assess(fixed, exact)[0],
        threshold=threshold,
        saturated_inputs=float(fixed.encoder.saturated(fixed.source.inputs(task.X)).mean()),
        table=pd.DataFrame(rows, columns=["die", "score", *_PER_DIE]),
        cost=model_cost(fixed, lot.chip, task.X),
    )


def _dies(lot: Lot, task: Task, exact: np.ndarray, dies: int, refit: bool) -> Iterator[tuple[float, ...]]:
    for index, deployment in enumerate(lot.deployments(dies)):
        if refit:
            deployment = recovery.refit(deployment, lot.calibrate)
        run = run_over_a_period(deployment, task.X)
        error = np.sqrt(np.mean((deployment.fixed.units_of(run.scores) - exact) ** 2))
        judged = task.assess(deployment.fixed, run.scores)
        yield index, *judged, error, run.clipped_conversions, run.saturated_tables
