"""One reduction on one analog array: apply the planes, recombine the ADC codes, add the digital terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Const, Module, Mux, Signal, Value, signed

from ....silicon.device.array import Array
from ....silicon.fixed.integers import Span
from ....silicon.fixed.reductions import Operands, Reduction
from ...blocks import memory
from ...blocks.pipeline import (
    adder_tree,
    burst,
    count,
    delay,
    less,
    narrowed,
    register,
    select,
    select_latency,
    shape_for,
    shape_of,
    tree_latency,
)
from ...blocks.settings import Setting
from .codings import coding_of, plane
from .sequencer import Scan, array_port, convert

MAX_WIRES = 2**16


class ArrayReducer:
    """The digital side of `array`, which holds the `operands` of `reduction`."""

    def __init__(self, reduction: Reduction, operands: Operands, array: Array) -> None:
        self._reduction, self._operands, self._array = reduction, operands, array
        self._coding, self._schedule = coding_of(reduction), array.schedule
        self._rows, columns = array.shape
        self._lines, self._adc_bits = array.tiles * array.weight_bits, array.chip.adc.bits
        self._modulation = np.zeros(columns, np.int64) + array.modulation
        self._dividing = int(array.chip.array.copies != 1)
        self.read_latency = memory.LATENCY + 4 + self._dividing
        """From a row's number to its reduction. It is the same for all arrays of a chip."""
        columns *= array.copies
        wires = max(columns, self._rows * self._lines * bool(self._schedule.resample))
        if wires > MAX_WIRES:
            raise ValueError(
                f"the digital side would need a port of {wires:,} wires, and the limit is {MAX_WIRES:,}: "
                "use fewer bits or fewer support vectors"
            )
        self.signature = array_port(
            self._schedule, columns=columns, rows=self._rows, lines_a_row=self._lines, adc_bits=self._adc_bits
        )

    def most_cycles(self, array_cycle: int) -> int:
        """A bound on the clock cycles from `start` until the vector is converted."""
        schedule, features = self._schedule, len(self._reduction.columns)
        scan = self._rows + tree_latency(self._lines) + memory.LATENCY + 4
        summing = features + select_latency(features) + memory.LATENCY + 2
        return max(schedule.cycles * array_cycle + schedule.conversions * scan, summing)

    def build(
        self, m: Module, port: Any, features: Sequence[Value], start: Value, row: Value
    ) -> tuple[Value, Value]:
        """Whether the vector begun by `start` is converted, and from then on the reduction of `row`."""
        codes = [features[column] for column in self._reduction.columns.tolist()]
        schedule, proceed = self._schedule, Signal()
        scan, cycle = convert(m, port, schedule, self._rows, self._adc_bits, start | proceed)
        stored = Signal()
        conversion, last = count(m, schedule.conversions - 1, stored, "conversion")
        number = cycle[: tree_latency(schedule.planes)] if schedule.planes_per_conversion > 1 else conversion
        inputs = plane(m, self._coding, codes, self._modulation, schedule, number)
        m.d.comb += [
            port.plane.eq(inputs.replicate(self._array.copies)),
            proceed.eq(stored & ~last),
        ]
        sums = self._recombine(m, scan, conversion, stored, row)
        summed, total, term = self._sum_inputs(m, codes, start)
        converted = _sticky(m, stored & last, until=start)
        return converted & summed, self._finish(m, sums, total, term, row)

    def _recombine(self, m: Module, scan: Scan, conversion: Value, stored: Signal, row: Value) -> Value:
        """Add each scan's weighted codes to the rows' sums, then pulse `stored`. Gives the sum of `row`."""
        form, array = self._array.recombination, self._array
        offsets = form.offsets.astype(object) + form.input_gain * array.copies * int(self._modulation.sum())
        steps = np.broadcast_to(form.steps, (len(form.steps), array.tiles, *form.steps.shape[2:]))
        shifts = self._schedule.shifts
        weights = 1 << np.arange(array.weight_bits)[:, None] + shifts
        most = int((steps.astype(object) * weights).sum(axis=(1, 2, 3)).max()) * (2**self._adc_bits - 1)
        shape = signed(shape_of(Span(min(offsets.min(), 0), max(offsets.max(), 0) + most)).width + 1)

        # A trimmed die has steps for every row, and they are read in the order of the scans.
        per_row = len(steps) > 1
        address = count(m, len(steps) * len(shifts) - 1, scan.valid, "step")[0] if per_row else conversion
        products = []
        for line, (tile, bit) in enumerate(np.ndindex(array.tiles, array.weight_bits)):
            step = read_constants(m, f"steps{line}", steps[:, tile, bit].T.ravel(), address)
            product = register(m, step * delay(m, scan.codes[line], memory.LATENCY - 1), "product")
            products.append(product.shift_left(bit))
        shift = Const(int(shifts[0])) if self._schedule.unary else conversion
        gain = narrowed(m, adder_tree(m, products, shape) << shift, shape, "gain")

        early = tree_latency(self._lines) + 2
        scanned, scanning = delay(m, scan.row, early), delay(m, scan.valid, early, reset=True)
        updated = Signal(shape, reset_less=True)
        late = memory.LATENCY + 1
        write = memory.Write(delay(m, scanned, late), updated, delay(m, scanning, late, reset=True))
        sums = memory.read(
            m, "sums", shape.width, self._rows, Mux(scanning, scanned, row), write=write
        ).as_signed()
        m.d.sync += updated.eq(
            Mux(conversion == 0, read_constants(m, "offsets", offsets, scanned), sums) + gain
        )
        m.d.comb += stored.eq(delay(m, scan.last_row, early + late, reset=True))
        return sums

    def _sum_inputs(self, m: Module, codes: list[Value], start: Value) -> tuple[Value, Value, Value]:
        """A pass over the features: whether it is over, the sum of the array's inputs, and `input_terms`."""
        running = burst(m, start, len(codes))
        feature, last = count(m, len(codes) - 1, running, "feature")
        wait = max(select_latency(len(codes)), memory.LATENCY)
        x = delay(m, select(m, codes, feature), wait - select_latency(len(codes)))
        constant = delay(
            m, read_constants(m, "constants", self._coding.constants, feature), wait - memory.LATENCY
        )
        valid, sums = delay(m, running, wait + 1, reset=True), []
        for name, function in (("total", self._coding.total), ("term", self._coding.term)):
            share = register(m, function(x, constant), f"{name}_share")
            sums.append(Signal(signed(len(share) + tree_latency(len(codes)) + 1), name=name, reset_less=True))
            with m.If(start):
                m.d.sync += sums[-1].eq(0)
            with m.Elif(valid):
                m.d.sync += sums[-1].eq(sums[-1] + share)
        return _sticky(m, delay(m, running & last, wait + 1, reset=True), until=start), sums[0], sums[1]

    def _finish(self, m: Module, sums: Value, total: Value, term: Value, row: Value) -> Value:
        """From a row's recombined sum to its reduction, which saturates to its span."""
        form, span, copies = self._array.recombination, self._reduction.span, self._array.copies
        common = register(m, total * int(form.input_gain * copies), "common")
        product = register(m, (sums + common).shift_right(int(form.fraction_bits)), "matrix_product")
        terms = register(m, read_constants(m, "row_terms", self._operands.row_terms, row) + term, "terms")
        if self._dividing:
            product, terms = register(m, _divided(product, copies), "one_copy"), delay(m, terms, 1)
        exact = register(m, product * int(self._operands.gain) + terms, "unbounded")
        under, over = register(m, less(exact, span.low), "under"), register(m, less(span.high, exact), "over")
        return narrowed(
            m, Mux(under, span.low, Mux(over, span.high, delay(m, exact, 1))), shape_of(span), "reduction"
        )


def read_constants(m: Module, name: str, values: np.ndarray, address: Value) -> Value:
    """values[address], after memory.LATENCY cycles."""
    entries = [int(value) for value in values]
    return memory.read_setting(m, Setting(name, shape_for(entries), entries, len(entries)), address, {})


def _divided(value: Value, divisor: int) -> Value:
    """floor(value / divisor) of a signed value, by a reciprocal that is exact for all of its width."""
    if divisor.bit_count() == 1:
        return value.shift_right(divisor.bit_length() - 1)
    raised = -(-(1 << len(value) - 1) // divisor)  # so that what is multiplied is not negative
    shift = (2 * raised * divisor).bit_length() + divisor.bit_length()
    return ((value + raised * divisor) * -(-(1 << shift) // divisor)).shift_right(shift) - raised


def _sticky(m: Module, event: Value, until: Value) -> Value:
    flag = Signal()
    m.d.sync += flag.eq(event | flag & ~until)
    return flag
