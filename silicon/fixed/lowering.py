"""From a kernel's form to integer stages. Whatever rests on a single reduction collapses into one table."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...algorithms.kernels.form import Add, Form, Map, Multiply, Reduce, evaluate, reductions
from . import compiled
from .integers import Scale, Span
from .stages import LookUp, Multiplication, Stage, WeightedSum
from .tabulate import probes, tabulate

_HEADROOM = 1.5
"""How far a table's values may reach beyond those seen, on either side, as a multiple of their range."""
_FINEST = 2.0**-28
"""The smallest step of a table, as a share of its values, so that two signals can always be multiplied."""
_IDLE_BITS = 4
"""A product that would leave more bits than this unused on the calibration data saturates instead."""


class Signal(NamedTuple):
    """A numbered integer signal, and what it stands for."""

    number: int
    scale: Scale


class Lowering:
    """Collects stages, each with `bits` of output, and runs a sample of calibration data through them."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.stages: list[Stage] = []
        self.samples: list[np.ndarray] = []
        self._spans: list[Span] = []
        self._reduced: dict[Reduce, Signal] = {}
        self._lowered: dict[Form, Signal] = {}

    def add_reduction(self, node: Reduce, scale: Scale, span: Span, sample: np.ndarray) -> Signal:
        """Declare a reduction. All of them come before the first stage."""
        self._reduced[node] = Signal(len(self._spans), scale)
        self._spans.append(span.checked("a reduction"))
        self.samples.append(sample)
        return self._reduced[node]

    def lower(self, form: Form) -> Signal:
        """The signal that stands for `form`."""
        if form not in self._lowered:
            self._lowered[form] = self._lower(form)
        return self._lowered[form]

    def _lower(self, form: Form) -> Signal:
        if len(roots := reductions(form)) == 1:
            return self._look_up(self._reduced[roots[0]], lambda r: evaluate(form, lambda _: r))
        if isinstance(form, Map):
            return self._look_up(self.lower(form.source), form.f)
        if isinstance(form, Multiply):
            parts = _by_reduction([(factor, 1.0) for factor in _factors(form)])
            merged = [factors[0] if len(factors) == 1 else Multiply(factors) for factors, _ in parts]
            return reduce(self._multiply, map(self.lower, merged))
        terms, constant = _terms(form)
        parts = _by_reduction(terms)
        merged = [(forms[0], ws[0]) if len(forms) == 1 else (Add(forms, ws), 1.0) for forms, ws in parts]
        return self.sum([(self.lower(term), weight) for term, weight in merged], constant)

    def sum(self, terms: Sequence[tuple[Signal, float]], constant: float = 0.0) -> Signal:
        """constant + Σ weight · signal, spread over the unsigned codes."""
        spans = [self._spans[signal.number] for signal, _ in terms]
        widths = [span.high - span.low for span in spans]
        gains = [weight * signal.scale.step for signal, weight in terms]
        step = float(np.abs(gains) @ widths) / (2**self.bits - 1) or 1.0
        shift = max(widths).bit_length() + 1
        # Weights round towards zero, so that the sum cannot outgrow its codes.
        weights = [int(g / step * 2**shift) if width else 0 for g, width in zip(gains, widths, strict=True)]
        lowest = [span.low if gain >= 0 else span.high for span, gain in zip(spans, gains, strict=True)]
        stage = WeightedSum(
            tuple(signal.number for signal, _ in terms),
            tuple(weights),
            -sum(weight * end for weight, end in zip(weights, lowest, strict=True)),
            shift,
        )
        offset = constant + sum(w * s.scale(np.array(end)) for (s, w), end in zip(terms, lowest, strict=True))
        return self._append(stage, Scale(step, float(offset)))

    def narrowed(self, signal: Signal) -> Signal:
        """`signal` within `bits`, by an offset and a shift alone."""
        span = self._spans[signal.number]
        if span.bits <= self.bits:
            return signal
        shift = (max(span.high - span.low - 1, 0) // (2**self.bits - 1)).bit_length()
        scale = Scale(signal.scale.step * 2**shift, float(signal.scale(np.array(span.low))))
        return self._append(WeightedSum((signal.number,), (1,), -span.low, shift), scale)

    def _multiply(self, left: Signal, right: Signal) -> Signal:
        left, right = self._without_offset(left), self._without_offset(right)
        full = Multiplication(left.number, right.number, 0).span(self._spans)
        reachable = (full.high - full.low).bit_length()
        seen = int(np.ptp(self.samples[left.number] * self.samples[right.number])).bit_length()
        # Factors that are never large together, as in a normalised kernel, leave most of the span unused.
        saturates = 0 < seen < reachable - _IDLE_BITS and reachable > self.bits
        shift = max((seen if saturates else reachable) - self.bits, 0)
        scale = Scale(left.scale.step * right.scale.step * 2**shift)
        product = self._append(Multiplication(left.number, right.number, shift), scale)
        return self._look_up(product, lambda value: value) if saturates else self.narrowed(product)

    def _without_offset(self, signal: Signal) -> Signal:
        step, offset = signal.scale
        if zero := round(offset / step):
            return self._append(WeightedSum((signal.number,), (1,), zero, 0), Scale(step))
        return signal

    def _look_up(self, source: Signal, f: Callable[[np.ndarray], np.ndarray]) -> Signal:
        def mapped(codes: np.ndarray) -> np.ndarray:
            with np.errstate(all="ignore"):
                return f(source.scale(codes))

        sample, top = self.samples[source.number], 2**self.bits - 1
        least, most = int(sample.min()), int(sample.max())
        seen = Span(int(sample.min(where=sample > least, initial=most)), most)
        faithful, low, high = _domain(mapped, least, seen, self._spans[source.number])
        step = max((high - low) / top, max(abs(low), abs(high)) * _FINEST) or 1.0
        gap = np.array([min(least, faithful.low), faithful.low])  # a straight line bridges a pole

        def entries(codes: np.ndarray) -> np.ndarray:
            values = np.where(codes < faithful.low, np.interp(codes, gap, mapped(gap)), mapped(codes))
            return np.clip((values - low) / step, 0, top)

        table = tabulate(entries, Span(int(gap[0]), faithful.high))
        return self._append(LookUp(source.number, table, (faithful.low, faithful.high)), Scale(step, low))

    def _append(self, stage: Stage, scale: Scale) -> Signal:
        self.stages.append(stage)
        self._spans.append(stage.span(self._spans))
        self.samples.append(compiled.apply(stage, self.samples))
        return Signal(len(self._spans) - 1, scale)


def _domain(
    f: Callable[[np.ndarray], np.ndarray], least: int, seen: Span, reachable: Span
) -> tuple[Span, float, float]:
    """The inputs on which a table follows f, and the table's least and greatest value.

    That is every reachable input, unless f grows so far past the values seen that it uses up the codes.
    The `least` input stands apart from the others `seen`, as a pole may lie between: 1/√d is 0 at d = 0.
    """
    points = np.unique(np.concatenate([probes(seen), probes(Span(least, seen.high)), probes(reachable)]))
    values = f(points)
    alone, first, last = np.searchsorted(points, [least, *seen])
    inside = np.append(values[first : last + 1], values[alone])
    if not np.isfinite(inside).all():
        raise ValueError("the kernel is not finite over the range of the calibration data")
    room = _HEADROOM * np.ptp(inside) or np.inf
    fine = np.isfinite(values) & (values >= inside.min() - room) & (values <= inside.max() + room)
    beyond = np.flatnonzero(~fine)
    start, stop = beyond[beyond < first].max(initial=-1) + 1, beyond[beyond > last].min(initial=len(points))
    covered = np.append(values[start:stop], values[alone])
    return Span(int(points[start]), int(points[stop - 1])), float(covered.min()), float(covered.max())


def _terms(form: Form, weight: float = 1.0) -> tuple[list[tuple[Form, float]], float]:
    """Nested sums as one list of weighted terms, and their constant."""
    if not isinstance(form, Add):
        return [(form, weight)], 0.0
    nested = [_terms(term, weight * w) for term, w in zip(form.terms, form.weights, strict=True)]
    return [term for terms, _ in nested for term in terms], weight * form.constant + sum(c for _, c in nested)


def _factors(form: Form) -> Iterator[Form]:
    """Nested products as one run of factors."""
    if isinstance(form, Multiply):
        for factor in form.factors:
            yield from _factors(factor)
    else:
        yield form


def _by_reduction(terms: list[tuple[Form, float]]) -> list[tuple[tuple[Form, ...], tuple[float, ...]]]:
    """The forms and their weights, gathered where they rest on the same single reduction."""
    parts: dict[Reduce | int, list[tuple[Form, float]]] = {}
    for position, (form, weight) in enumerate(terms):
        roots = reductions(form)
        parts.setdefault(roots[0] if len(roots) == 1 else position, []).append((form, weight))
    return [(tuple(form for form, _ in part), tuple(weight for _, weight in part)) for part in parts.values()]
