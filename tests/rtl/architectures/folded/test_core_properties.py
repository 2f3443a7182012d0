"""Random models, widths, sizes and options: the emitted Verilog equals the FixedMachine, on time."""

import os
import tempfile

import pytest
from cores import icarus, run
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from zoo import designs, random_machine

from kernsil.rtl import generate
from kernsil.sim import verify

EXAMPLES = int(os.environ.get("KERNSIL_RTL_EXAMPLES", 14))


def check(folder, fixed, X, **options):
    core = generate(fixed, folder, **options)
    lengths = [1, len(X) - 3, 2] if core.manifest["input"]["tuser"] else None
    result = verify(folder, X, "icarus", lengths)
    assert result.passed, str(result)
    assert (result.cycles_per_vector, result.latency_cycles) == (core.cycles_per_vector, core.latency_cycles)
    assert icarus(folder, "+stall=60", standard="2012")[-1].startswith("PASS")
    assert run(folder, "verilator", "--lint-only", "-Wall", "kernsil_core.v") == ""
    return core.manifest["plan"]


@settings(max_examples=EXAMPLES, phases=[Phase.generate])  # at seconds an example, shrinking takes too long
@given(
    design=designs(),
    lanes=st.integers(1, 24),
    output=st.sampled_from(["scores", "scores", "decision", "kernel"]),
    reloadable=st.booleans(),
    logic_bits=st.sampled_from([0, 6, 10]),
    scale=st.sampled_from([1, 1, 9]),
)
def test_random_cores(need, design, lanes, output, reloadable, logic_bits, scale):
    need("iverilog", "verilator")
    fixed, X = random_machine(**design | {"n_support": design["n_support"] * scale})
    output = "scores" if output == "decision" and fixed.classes is None else output
    with tempfile.TemporaryDirectory() as folder:
        check(
            folder, fixed, X[6:18], lanes=lanes, output=output, reloadable=reloadable, logic_bits=logic_bits
        )


@pytest.mark.parametrize(
    ("kernel", "readout", "sizes", "options", "plan"),
    [
        ("Gaussian", "sign", (1, 1), {"lanes": 8}, (1, [1], 1, 1)),
        ("Laplacian, L1", "votes", (60, 5), {"lanes": 4}, (5, [1], 1, 4)),
        ("Polynomial", "votes", (150, 3), {"lanes": 9}, (1, [3], 3, 1)),
        ("Sigmoid", "value", (150, 5), {"lanes": 8}, (5, [1], 2, 4)),
        ("ChiSquare, conditional", "argmax", (9, 7), {"lanes": 4}, (2, [4], 1, 1)),
        ("Bayesian", "logistic", (90, 5), {"lanes": 3, "reloadable": True}, (5, [1], 1, 3)),
        ("Columns", "value", (40, 6), {"lanes": 4}, None),
        ("HistogramIntersection", "value", (51, 5), {"lanes": 8, "output": "kernel"}, (5, [1], 2, 4)),
    ],
)
def test_each_way_of_spreading_lanes(need, tmp_path, kernel, readout, sizes, options, plan):
    need("iverilog", "verilator")
    fixed, X = random_machine(kernel, readout, {"bits": 4}, n_support=sizes[0], n_features=sizes[1])
    found = check(tmp_path, fixed, X[9:15], **options)
    if plan:
        assert (found["steps"], found["widths"], found["channels"], found["rows_per_channel"]) == plan
