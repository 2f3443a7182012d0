"""Rounding a float model to a FixedMachine of given widths."""

from typing import Any, NamedTuple, Self

import numpy as np

from ...algorithms.batching import spaced
from ...algorithms.checks import whole_number
from ...algorithms.expansion import Expansion
from ...algorithms.kernels.form import reductions
from . import grids
from .coefficients import round_coefficients
from .encoder import Encoder
from .lowering import Lowering
from .machine import FixedMachine
from .stored import stored_model

WIDTHS = {"bits": (1, 16), "support_bits": (1, 16), "kernel_bits": (1, 24), "coef_bits": (2, 24)}
_SAMPLE_VALUES = 2**21


class Widths(NamedTuple):
    bits: int
    support_bits: int
    kernel_bits: int
    coef_bits: int

    @classmethod
    def of(cls, bits: Any = 8, support_bits: Any = None, kernel_bits: Any = 16, coef_bits: Any = 16) -> Self:
        """`quantize`'s arguments, checked."""
        given = bits, bits if support_bits is None else support_bits, kernel_bits, coef_bits
        return cls(*map(check_width, WIDTHS, given))


def check_width(name: str, value: Any) -> int:
    return whole_number(name, value, *WIDTHS[name])


def calibration_inputs(source: Expansion, X: Any) -> np.ndarray:
    """X as the kernel sees it."""
    stored_model(source)  # a kernel that hardware cannot run is refused before X is looked at
    Z = source.inputs(X)
    if not len(Z):
        raise ValueError("X is empty, but its rows are needed to set the ranges")
    return Z


def build(source: Expansion, Z: np.ndarray, widths: Widths, encoder: Encoder | None = None) -> FixedMachine:
    """The FixedMachine of these widths, calibrated on the kernel's inputs Z. An `encoder` may be given."""
    bits, support_bits, kernel_bits, coef_bits = widths
    form, rows, coef, groups, bias, folded = stored_model(source)
    if folded:  # each row of weights gets the whole range of the codes, and its coefficient carries the size
        size = np.abs(rows * np.ptp(Z, axis=0)).max(axis=1, keepdims=True)
        size[size == 0] = 1
        rows, coef = rows / size, size
    sums = reductions(form)
    encoder = encoder or grids.choose_encoder(sums, Z, rows, bits, support_bits, folded=folded)

    n_sample = max(64, _SAMPLE_VALUES // (len(rows) * len(sums)))
    typical = spaced(Z, n_sample)
    extreme = _outliers(Z) if folded else np.vstack([_outliers(Z), _outliers(rows)])
    sample = encoder(np.vstack([typical, extreme]))

    lowering, reduced, signal, mean = Lowering(kernel_bits), [], None, Z.mean(axis=0)
    for r in sums:
        if folded:
            reduction, scale, offsets = grids.dot_product(r, encoder, rows, support_bits, mean, folded=True)
            bias = bias + coef[:, 0] * scale.step * offsets
        else:
            reduction, scale = grids.reduction(r, encoder, rows, support_bits, kernel_bits, mean)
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
