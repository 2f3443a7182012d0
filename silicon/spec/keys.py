"""The keys of a chip design, section by section. Charges are in units of one cell's charge."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from .section import Section, key

MAX_CHARGE = 2**15
"""No ADC range reaches further from zero, so that float32 resolves a hundredth of a cell everywhere."""

_Charge = Annotated[float, Field(ge=-MAX_CHARGE, le=MAX_CHARGE, strict=True)]
_PAIR = TypeAdapter(tuple[_Charge, _Charge])


class AboutKeys(Section):
    """What the design is, and where its values come from. A value that is not listed is assumed."""

    name: str = key("custom", "", "the design's name in reports")
    description: str = key("", "", "one line on what it is")
    published: tuple[str, ...] = key((), "", "keys whose values stand in a publication")
    fitted: tuple[str, ...] = key((), "", "keys fitted to a published figure, which they cannot validate")


class ArrayKeys(Section):
    """One physical array. Larger matrices take several."""

    rows: int = key(128, "lines", "row lines, each with one ADC; an I-bit weight takes I", ge=1, le=2**20)
    columns: int = key(256, "cells", "cells on a row line; longer vectors are tiled", ge=1, le=2**14)
    cell: Literal["and", "xor"] = key("and", "", '"and" multiplies bits; "xor" pairs count agreements')
    reference_row: bool = key(False, "", "subtract a row of zeros ahead of the ADCs")
    clock_mhz: float = key(10.0, "MHz", "cycles, each of which applies one input plane", ge=1e-6, le=1e6)


class InputKeys(Section):
    """How an input is spread over cycles."""

    coding: Literal["binary", "unary"] = key("binary", "", '"binary": J planes; "unary": 2^J - 1')
    modulation_bits: int = key(0, "bits", "planes added by stochastic modulation (XOR, binary)", ge=0, le=8)


class MismatchKeys(Section):
    """Static errors, drawn once for each die."""

    cell_sigma: float = key(0.0, "relative", "spread of a cell's charge", ge=0, le=1)
    row_gain_sigma: float = key(0.0, "relative", "spread of a row line's gain", ge=0, le=1)
    row_offset_sigma: float = key(0.0, "cells", "spread of a row line's offset", ge=0, le=MAX_CHARGE)
    stuck_at_zero: float = key(0.0, "share", "cells that store 0 whatever is written", ge=0, le=1)
    stuck_at_one: float = key(0.0, "share", "cells that store 1 whatever is written", ge=0, le=1)


class LineKeys(Section):
    """What active inputs do to a row line, whatever is stored."""

    feedthrough: float = key(0.0, "cells", "charge that each active input adds", ge=-1, le=1)
    compression: float = key(0.0, "per cell", "gain is 1 / (1 + compression x active cells)", ge=0, le=1)


class RetentionKeys(Section):
    """What happens to a cell between refreshes."""

    refresh_us: float = key(1000.0, "µs", "time in which refresh sweeps all columns", ge=1e-3, le=1e12)
    leakage_per_ms: float = key(0.0, "cells/ms", "charge that any cell gains with age", ge=0)
    decay_per_ms: float = key(0.0, "cells/ms", "charge that a stored one loses with age", ge=0)


class NoiseKeys(Section):
    """Gaussian noise on a row line, fresh in every cycle. Both sources add as powers."""

    read_sigma: float = key(0.0, "cells", "read noise, given directly", ge=0, le=MAX_CHARGE)
    line_capacitance_ff: float = key(0.0, "fF", "capacitance that sets kT/C noise; 0 is none", ge=0, le=1e9)
    temperature_k: float = key(300.0, "K", "temperature, for kT/C noise", gt=0, le=1e4)
    cell_charge_fc: float = key(1.0, "fC", "one cell's charge, for kT/C noise", ge=1e-6)


class AdcKeys(Section):
    """The converter at the end of each row line."""

    type: Literal["ideal", "flash", "sar", "delta_sigma"] = key(
        "ideal", "", '"ideal", "flash", "sar" or "delta_sigma"'
    )
    bits: int = key(8, "bits", "resolution", ge=1, le=16)
    range: Literal["full", "calibrated"] | tuple[float, float] = key(
        "full", "cells", '"full", "calibrated" or [lo, hi]'
    )
    margin_sigmas: float = key(3.0, "σ", "room for random errors in a calibrated range", ge=0, le=100)
    comparator_sigma: float = key(0.0, "LSB", "flash: spread of comparator offsets", ge=0, le=1000)
    capacitor_sigma: float = key(0.0, "relative", "SAR: spread of a unit capacitor", ge=0, le=0.15)
    integrator_leak: float = key(0.0, "share", "delta-sigma: what the integrator loses a cycle", ge=0, lt=1)
    residue_gain_sigma: float = key(0.0, "relative", "delta-sigma: spread of the residue's gain", ge=0, le=1)

    @field_validator("range", mode="before")
    @classmethod
    def _check_range(cls, value: Any) -> Any:
        if value in ("full", "calibrated"):
            return value
        try:
            lo, hi = _PAIR.validate_python(value)
        except ValidationError:
            raise ValueError(f'must be "full", "calibrated" or [lo, hi] within ±{MAX_CHARGE}') from None
        if hi - lo < 0.01:
            raise ValueError("must have lo below hi, by 0.01 or more")
        return lo, hi


class TrimKeys(Section):
    """Digital correction of each row line's gain and offset, measured on each die."""

    patterns: int = key(0, "vectors", "test patterns run through each line; 0 is no trim", ge=0, le=2**16)


class MeasuredKeys(Section):
    """Values measured on a die, in place of drawn ones. Further arrays repeat them."""

    row_gains: tuple[Annotated[float, Field(gt=0, le=100)], ...] = key(
        (), "relative", "gain of each row line, 1 being nominal"
    )
    row_offsets: tuple[_Charge, ...] = key((), "cells", "offset of each row line")
    adc_thresholds: tuple[tuple[Annotated[float, Field(ge=-1e6, le=1e6)], ...], ...] = key(
        (), "LSB", "one list for all ADCs, or for each; nominally 0.5, 1.5, ..."
    )
