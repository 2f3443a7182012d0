"""Does a generated core equal its FixedMachine?"""

import warnings
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ...algorithms.files import StrPath
from ...rtl.design import Design
from ...rtl.export import reload_writes
from ...rtl.manifest import read_design, read_manifest
from ...rtl.packets import fields, golden, input_beats, output_beats
from ...rtl.testbench import codes_to_test
from ...silicon.fixed.machine import FixedMachine
from .simulators import find_simulator
from .trace import Stimulus, Trace, run_amaranth, run_verilog

NOT_RUN = "the Verilog text itself was not run, only the Amaranth design that it was written from"


@dataclass(frozen=True)
class Verification:
    """True unless there are `mismatches`: vectors whose packet was missing or differed in any bit.

    The cycles are measured with streams that never stall, and are None if the core did not answer.
    """

    simulator: str
    vectors: int
    mismatches: int
    cycles_per_vector: int | None
    latency_cycles: int | None
    first_mismatch: str | None = None

    @property
    def passed(self) -> bool:
        return self.mismatches == 0

    @property
    def ran_verilog(self) -> bool:
        return self.simulator != "amaranth"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if self.passed:
            verdict = (
                f"PASS: all {self.vectors:,} vectors equal the fixed-point model in every bit; "
                f"{self.cycles_per_vector:,} cycles a vector, latency {self.latency_cycles:,} cycles"
            )
        else:
            verdict = f"FAIL: {self.mismatches:,} of {self.vectors:,} vectors differ; {self.first_mismatch}"
        return f"{verdict} ({self.simulator}{'' if self.ran_verilog else f': {NOT_RUN}'})"


def verify(
    directory: StrPath,
    X: Any = None,
    simulator: str | None = None,
    lengths: Any = None,
    *,
    reload: FixedMachine | None = None,
) -> Verification:
    """Run the core in `directory` on the raw rows X, and compare every output bit with its FixedMachine.

    `simulator` is "verilator", "icarus" or "amaranth"; by default, the first that is installed. Without X,
    the testbench's default vectors are used. `lengths` splits X into sequences for forward decoding. With
    `reload`, that model is first written to the core over AXI4-Lite, and is then the golden answer.
    """
    directory, chosen = Path(directory), find_simulator(simulator)
    manifest, design = read_manifest(directory), read_design(directory)
    fixed, writes = (design.fixed, []) if reload is None else (reload, reload_writes(directory, reload))
    codes = codes_to_test(fixed, X)
    n_vectors = len(codes)
    inputs, values = input_beats(design, codes, lengths), golden(design, fixed, codes, lengths)
    if n_vectors == 1:  # a rate is measured between two vectors
        inputs, values = inputs.repeat(2, axis=0), values.repeat(2, axis=0)
    stimulus = Stimulus(len(inputs), inputs.ravel().tolist(), output_beats(design, values), writes)
    if chosen != "amaranth":
        trace = run_verilog(directory, manifest, design, stimulus, chosen)
    else:
        if simulator is None:
            warnings.warn(f"neither Verilator nor Icarus is installed: {NOT_RUN}", stacklevel=2)
        trace = run_amaranth(directory, design, stimulus)

    per_packet = len(stimulus.expected) // stimulus.vectors
    wrong = [
        i for i, (a, b) in enumerate(zip_longest(trace.beats, stimulus.expected, fillvalue=-1)) if a != b
    ]
    mismatches = len({min(beat // per_packet, n_vectors - 1) for beat in wrong})
    first = _described(design, trace, stimulus, wrong[0]) if wrong else None
    if trace.refused_writes:
        mismatches, first = n_vectors, f"the core refused {trace.refused_writes} writes of the reload"
    ends = trace.cycles[per_packet - 1 :: per_packet]
    cycles = int(np.diff(ends).max()) if len(ends) > 1 else None
    return Verification(chosen, n_vectors, mismatches, cycles, ends[0] - trace.start if ends else None, first)


def _described(design: Design, trace: Trace, stimulus: Stimulus, index: int) -> str:
    """One wrong beat, in the terms of the packet's fields."""
    if index >= len(stimulus.expected):
        return "the core sent more beats than were due"
    vector, beat = divmod(index, len(stimulus.expected) // stimulus.vectors)
    if index >= len(trace.beats):
        return f"the core stopped at vector {vector}, beat {beat}"
    field = [field for field in fields(design) if field.first_beat <= beat][-1]
    got, expected, bits = trace.beats[index], stimulus.expected[index], design.field_bits
    if got is None:
        return f"vector {vector}, beat {beat} is undefined (X)"
    for place in range(design.values_per_beat):
        a, b = ((word >> place * bits) % (1 << bits) for word in (got, expected))
        if a != b:
            a, b = (value - (field.signed * value >> bits - 1 << bits) for value in (a, b))
            number = (beat - field.first_beat) * design.values_per_beat + place
            return f"vector {vector}, {field.name}[{number}] is {a}, and should be {b}"
    return f"vector {vector}, beat {beat} has the wrong tlast or tuser"
