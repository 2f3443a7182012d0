"""How far a FixedMachine is from its float model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...algorithms.files import Saved

_MINOR = 0.05


class QuantizationWarning(UserWarning):
    """A FixedMachine is far from its float model, or will be on new inputs."""


@dataclass(frozen=True, repr=False)
class Report(Saved):
    """A FixedMachine against its float model, on `rows` inputs. Errors are in the float model's units.

    `relative_error` is the RMS error over the float scores' standard deviation, for the worst score. A
    classifier's scores count as spreading at least a twentieth as far as its widest.
    `agreement` is the share of equal decisions, and None for a model that gives values.
    `in_encode` says what `encode` does for a step that could not be folded into the model.
    """

    rows: int
    rms_error: float
    max_error: float
    relative_error: float
    agreement: float | None
    saturated_inputs: float
    saturated_tables: float
    in_encode: str | None = None

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        reference: np.ndarray,
        *,
        agrees: np.ndarray | None,
        saturated_inputs: float,
        saturated_tables: float,
        in_encode: str | None = None,
    ) -> Self:
        errors = scores - reference
        rms = np.sqrt((errors**2).mean(axis=0))
        # A score that does not vary is measured against the largest score instead.
        size = np.abs(reference).max() or 1.0
        spread = np.where(reference.std(axis=0) > 1e-9 * size, reference.std(axis=0), size)
        if agrees is not None:  # a score that barely varies beside the others decides nothing
            spread = np.maximum(spread, _MINOR * reference.std(axis=0).max())
        return cls(
            rows=len(errors),
            rms_error=float(np.sqrt((rms**2).mean())),
            max_error=float(np.abs(errors).max()),
            relative_error=float((rms / spread).max()),
            agreement=None if agrees is None else float(agrees.mean()),
            saturated_inputs=saturated_inputs,
            saturated_tables=saturated_tables,
            in_encode=in_encode,
        )

    @property
    def far(self) -> bool:
        """Whether the error is large enough to warn of. Decisions bear more score error than values do."""
        if self.agreement is None:
            return self.relative_error > 0.1
        return self.relative_error > 0.25 or self.agreement < 0.98

    @property
    def near(self) -> bool:
        """Whether the error is at most half of what is `far`."""
        if self.agreement is None:
            return self.relative_error <= 0.05
        return self.relative_error <= 0.125 and self.agreement >= 0.99

    @property
    def very_far(self) -> bool:
        """Whether the error is large enough to warn of even where the vectors are meant to be few."""
        return self.relative_error > 0.3 if self.agreement is None else self.agreement < 0.85

    def __repr__(self) -> str:
        agreement = "" if self.agreement is None else f"{self.agreement:.2%} of decisions agree with float; "
        step = f" A linear step runs in encode, outside the hardware and its cost: it {self.in_encode}."
        return (
            f"On {self.rows} rows, {agreement}score error {self.rms_error:.3g} RMS "
            f"(up to {self.relative_error:.2%} of a score's spread) and {self.max_error:.3g} at most; "
            f"{self.saturated_inputs:.2%} of inputs and {self.saturated_tables:.2%} of look-ups saturate."
            + step
            * bool(self.in_encode)
        )
