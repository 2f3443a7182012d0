"""How far a FixedMachine is from its float model."""

from dataclasses import dataclass

from ...algorithms.files import Saved


@dataclass(frozen=True)
class Report(Saved):
    """A FixedMachine against its float model, on `rows` inputs. Errors are in the float model's units.

    `relative_error` is the RMS error over the float scores' standard deviation, for the worst score.
    `agreement` is the share of equal decisions, and None for a model that gives values.
    """

    rows: int
    rms_error: float
    max_error: float
    relative_error: float
    agreement: float | None
    saturated_inputs: float
    saturated_reductions: float

    def __str__(self) -> str:
        agreement = "" if self.agreement is None else f"{self.agreement:.2%} of decisions agree with float; "
        return (
            f"On {self.rows} rows, {agreement}score error {self.rms_error:.3g} RMS, {self.max_error:.3g} at most "
            f"({self.relative_error:.2%} of the worst score's spread); {self.saturated_inputs:.2%} of inputs "
            f"and {self.saturated_reductions:.2%} of reductions saturate."
        )
