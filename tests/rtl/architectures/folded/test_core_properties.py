"""Random models, widths, sizes and options: the emitted Verilog equals the FixedMachine, on time."""

import tempfile

import pytest
from cores import EXAMPLES, check
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from zoo import designs, random_machine

from kernsil.rtl import describe


@settings(max_examples=EXAMPLES, phases=[Phase.generate])  # at seconds an example, shrinking takes too long
@given(
    design=designs(),
    lanes=st.integers(1, 24),
    output=st.sampled_from(["scores", "scores", "decision", "kernel"]),
    reloadable=st.booleans(),
    logic_bits=st.sampled_from([0, 6, 10]),
    scale=st.sampled_from([1, 1, 9]),
    per_beat=st.sampled_from([None, None, 2, 3, 8]),
)
def test_random_cores(need, design, lanes, output, reloadable, logic_bits, scale, per_beat):
    need("iverilog", "verilator")
    fixed, X = random_machine(**design | {"n_support": design["n_support"] * scale})
    output = "scores" if output == "decision" and fixed.classes is None else output
    with tempfile.TemporaryDirectory() as folder:
        check(
            folder,
            fixed,
            X[6:18],
            lanes=lanes,
            output=output,
            reloadable=reloadable,
            logic_bits=logic_bits,
            features_per_beat=per_beat,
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


@pytest.mark.parametrize("kernel", ["Columns", "Bayesian", "ChiSquare", "Polynomial"])
def test_several_features_a_beat(need, tmp_path, kernel):
    need("iverilog", "verilator")
    fixed, X = random_machine(kernel, "value", {"bits": 3}, n_support=3, n_features=11)
    assert check(tmp_path, fixed, X[9:15], lanes=8, features_per_beat=4)["widths"][-1] % 4 == 0


def test_wide_beats_lift_the_limit_of_a_linear_model():
    fixed, _ = random_machine("Linear", "sign", {}, n_features=64)
    assert [describe(fixed, 8, features_per_beat=n)["cycles_per_vector"] for n in (1, 8)] == [64, 8]


def test_a_normalised_kernel_has_no_table_of_two_operands(need, tmp_path):
    need("iverilog", "verilator")
    fixed, X = random_machine("Normalized", "sign", {"bits": 8}, n_support=20)
    check(tmp_path, fixed, X[9:15])
    assert max(memory["depth"] for memory in describe(fixed)["memories"]) < 2**12
    assert sum(path.stat().st_size for path in tmp_path.glob("*.mem")) < 50_000
