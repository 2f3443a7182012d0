"""From a float model to a FixedMachine."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ...algorithms.batching import spaced
from ...algorithms.checks import whole_number
from ...algorithms.expansion import Expansion
from ...algorithms.kernels.form import Op, Pair, reductions
from ...algorithms.usefulness import warn_if_useless
from ...algorithms.wording import keyword
from . import grids
from .coefficients import round_coefficients
from .integers import round_half_up
from .lowering import Lowering
from .machine import FixedMachine
from .report import QuantizationWarning
from .stored import stored_model

WIDTHS = {"bits": (1, 16), "support_bits": (1, 16), "kernel_bits": (1, 24), "coef_bits": (2, 24)}
REPORT_ROWS = 2000
_SAMPLE_VALUES = 2**21
_BEYOND = 0.1


def quantize(
    model: Any,
    X: Any,
    bits: int = 8,
    *,
    support_bits: int | None = None,
    kernel_bits: int = 16,
    coef_bits: int = 16,
) -> FixedMachine:
    """The integer version of a float model.

    Args:
        model: Anything that `Expansion.of` takes.
        X: Raw inputs that set the ranges, of shape (n, features).
        bits: The width of an input code, 1 to 16.
        support_bits: The width of a support vector's entry, 1 to 16. By default it is `bits`.
        kernel_bits: The width of a kernel value, 1 to 24.
        coef_bits: The width of a coefficient with its sign, 2 to 24.

    Returns:
        A machine whose `report` compares it with float on up to 2000 evenly spaced rows of X. A large error
        raises a QuantizationWarning. So does an X that spans far less than the model's training data.
    """
    source = Expansion.of(model)
    stored_model(source)  # a kernel that hardware cannot run is refused before X is looked at
    Z = calibration_inputs(source, X)
    widths = {"bits": bits, "kernel_bits": kernel_bits, "coef_bits": coef_bits}
    fixed = build(source, Z, support_bits=bits if support_bits is None else support_bits, **widths)
    report = fixed.compare_inputs(spaced(Z, REPORT_ROWS))
    if report.far:
        advice = f"Use more bits ({keyword('support_bits')} helps most where coefficients are large)"
        advice += f", or let {keyword('bits', 'auto', python='narrowest()')} choose."
        warnings.warn(f"the fixed-point model is far from float. {report} {advice}", QuantizationWarning, 2)
    warn_of_narrow_ranges(fixed, Z)
    return replace(fixed, report=report)


def warn_of_narrow_ranges(fixed: FixedMachine, Z: np.ndarray) -> None:
    """No report on Z can show that Z's own ranges are too narrow. The support vectors can."""
    source = fixed.source
    if source.n_support > source.n_scores:  # so they are samples, and not a linear model's weights
        beyond = fixed.encoder.saturated(source.support).mean()
        narrow, evidence = beyond > _BEYOND, f"{beyond:.0%} of the support vectors' features lie beyond them"
    else:
        narrow, evidence = bool(source.n_support) and not np.ptp(Z, axis=0).any(), "no feature varies"
    if narrow:
        warnings.warn(
            f"new inputs will saturate: the {len(Z)} calibration rows set the ranges, and {evidence}. "
            "Calibrate on more rows, such as the training data",
            QuantizationWarning,
            3,
        )


def calibration_inputs(source: Expansion, X: Any) -> np.ndarray:
    """X as the kernel sees it."""
    Z = source.inputs(X)
    if not len(Z):
        raise ValueError("X is empty, but its rows are needed to set the ranges")
    warn_if_useless(source, Z)
    return Z


def build(
    source: Expansion, Z: np.ndarray, *, bits: int, support_bits: int, kernel_bits: int, coef_bits: int
) -> FixedMachine:
    """The FixedMachine of these widths, calibrated on the kernel's inputs Z."""
    bits, support_bits, kernel_bits, coef_bits = map(
        check_width, WIDTHS, (bits, support_bits, kernel_bits, coef_bits)
    )
    form, rows, coef, groups, bias, folded = stored_model(source)
    if folded:  # each row of weights gets the whole range of the codes, and its coefficient carries the size
        size = np.abs(rows * np.ptp(Z, axis=0)).max(axis=1, keepdims=True)
        size[size == 0] = 1
        rows, coef = rows / size, size
    sums = reductions(form)
    encoder = grids.choose_encoder(sums, Z, rows, bits, support_bits, folded=folded)

    n_sample = max(64, _SAMPLE_VALUES // (len(rows) * len(sums)))
    typical = spaced(Z, n_sample)
    extreme = _outliers(Z) if folded else np.vstack([_outliers(Z), _outliers(rows)])
    sample = encoder(np.vstack([typical, extreme]))

    lowering, reduced, signal = Lowering(kernel_bits), [], None
    for r in sums:
        if isinstance(r.g, Pair):
            reduction, scale = grids.pair_table(r, encoder, rows, support_bits, kernel_bits)
        elif r.g is not Op.PRODUCT:
            reduction, scale = grids.comparison(r, encoder, rows, support_bits)
        else:
            reduction, scale, offsets = grids.dot_product(
                r, encoder, rows, support_bits, Z.mean(axis=0), folded=folded
            )
            if folded:
                bias = bias + coef[:, 0] * scale.step * offsets
            else:
                reduction = replace(reduction, offsets=round_half_up(offsets - offsets.min()))
                scale = scale._replace(offset=scale.step * float(offsets.min()))
        reduced.append(reduction)
        signal = lowering.add_reduction(r, scale, reduction.span, reduction.reduce(sample))
    kernel = lowering.narrowed(signal) if folded and signal else lowering.lower(form)

    means = lowering.samples[-1][: len(typical)].mean(axis=0)
    return FixedMachine(
        source=source,
        encoder=encoder,
        reductions=tuple(reduced),
        stages=tuple(lowering.stages),
        kernel_bits=kernel_bits,
        kernel_step=kernel.scale.step,
        kernel_offset=kernel.scale.offset,
        kernel_means=means,
        groups=groups,
        coef_bits=coef_bits,
        **round_coefficients(coef, bias, groups, source.readout, kernel.scale, means, coef_bits)._asdict(),
    )


def _outliers(rows: np.ndarray) -> np.ndarray:
    """The rows at which reductions tend to be extreme: far from the mean, and far from or near zero."""
    by_spread = np.argsort(((rows - rows.mean(axis=0)) ** 2).sum(axis=1))
    by_norm = np.argsort((rows**2).sum(axis=1))
    return rows[np.concatenate([by_spread[-16:], by_norm[-16:], by_norm[:16]])]


def check_width(name: str, value: Any) -> int:
    return whole_number(name, value, *WIDTHS[name])
