"""The plane sequencer, and the decimators of delta-sigma ADCs."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ....silicon.spec.schedule import Schedule
from ...blocks.pipeline import burst, count, index_shape, less, register


def array_port(
    schedule: Schedule, *, columns: int, rows: int, lines_a_row: int, adc_bits: int
) -> wiring.Signature:
    """The wires to one analog array. It keeps its own pace: each of its cycles lasts until it raises `done`.

    In a cycle with `drive`, it applies `plane` to its columns. A flash or SAR ADC then holds its code, and
    the `codes` of the lines of `row` follow a clock later. A delta-sigma modulator instead gives one of
    `bits` with each `done`, and also takes cycles with `resample`.
    """
    members = {"plane": Out(columns), "drive": Out(1), "done": In(1)}
    if schedule.resample:
        return wiring.Signature(members | {"resample": Out(1), "bits": In(rows * lines_a_row)})
    return wiring.Signature(members | {"row": Out(index_shape(rows)), "codes": In(lines_a_row * adc_bits)})


class Scan(NamedTuple):
    """After a conversion, the rows pass one a cycle while `valid`. Their `codes` follow a cycle later."""

    valid: Value
    row: Value
    last_row: Value
    codes: list[Value]


def convert(
    m: Module, port: Any, schedule: Schedule, rows: int, adc_bits: int, start: Value
) -> tuple[Scan, Value]:
    """One conversion of every line for each `start`. Also gives the array cycle within the conversion."""
    converting = Signal()
    step = converting & port.done
    cycle, last_cycle = count(m, schedule.integrate + schedule.resample - 1, step, "cycle")
    m.d.sync += converting.eq(start | converting & ~(step & last_cycle))
    m.d.comb += port.drive.eq(converting & less(cycle, schedule.integrate))
    scanning = burst(m, step & last_cycle, rows)
    row, last_row = count(m, rows - 1, scanning, "row")
    if schedule.resample:
        m.d.comb += port.resample.eq(converting & ~port.drive)
        codes = _decimate(m, port, step, scanning, schedule.resample, len(port.bits) // rows, adc_bits)
    else:
        m.d.comb += port.row.eq(row)
        codes = [port.codes[low : low + adc_bits] for low in range(0, len(port.codes), adc_bits)]
    return Scan(scanning, row, scanning & last_row, codes), cycle


def _decimate(
    m: Module, port: Any, step: Value, scanning: Value, resample: int, lines_a_row: int, adc_bits: int
) -> list[Value]:
    """min(ones while driven · resample + ones while resampling, full scale), with a counter on every line.

    Bit b of all the counters is one wide register. Scanning shifts them out by rows, which clears them.
    """
    digits = [Signal(len(port.bits), name=f"counters_bit{b}") for b in range(adc_bits + 1)]
    carry: Value = Mux(port.resample, port.bits, 0)
    for b, digit in enumerate(digits):
        if 1 << b == resample:
            carry = Mux(port.drive, port.bits, carry)
        with m.If(step):
            m.d.sync += digit.eq(digit ^ carry)
        with m.Elif(scanning):
            m.d.sync += digit.eq(digit[lines_a_row:])
        ripple = Signal.like(digit, name=f"carry{b + 1}")
        m.d.comb += ripple.eq(digit & carry)
        carry = ripple
    full_scale = Const(2**adc_bits - 1)
    return [
        register(m, Mux(digits[-1][line], full_scale, Cat(digit[line] for digit in digits[:-1])), "code")
        for line in range(lines_a_row)
    ]
