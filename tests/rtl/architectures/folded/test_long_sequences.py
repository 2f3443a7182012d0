"""Forward decoding in Verilog, over more frames than rounding needs to wear a state down."""

import numpy as np
import pytest
from cores import packets
from zoo import coarsely

from kernsil.algorithms import FDKM
from kernsil.rtl import generate
from kernsil.sim.verification.simulators import compile_testbench, output_lines


def frames(n, seed):
    """Three sticky states, seen through so much noise that one frame alone often misleads."""
    rng = np.random.default_rng(seed)
    states = np.cumsum(rng.random(n) < 0.05) % 3
    return np.eye(3)[states] + 0.5 * rng.standard_normal((n, 3)), states


@pytest.mark.parametrize("machine", ["gini", "logistic"])
def test_ten_thousand_frames(need, tmp_path, machine):
    need("verilator")
    (X, y), (X_test, _) = frames(300, 0), frames(10_000, 1)
    model = FDKM(machine=machine, epochs=1).fit(X, y)
    fixed = coarsely(model, np.vstack([X, X_test]))
    core = generate(fixed, tmp_path, lanes=3, output="decision", X=X_test)
    sources = ["kernsil_core_tb.v", "kernsil_core.v"]
    command = compile_testbench(tmp_path, sources, "kernsil_core_tb", "verilator")
    lines = [line.strip() for line in output_lines(tmp_path, [*command, "+trace"])]
    assert "PASS: 10000 packets" in lines

    sent = np.array(packets(lines, core.manifest["output"]["tdata_bits"]))
    alpha, classes = sent[:, :3] / 2**fixed.probabilities.bits, sent[:, 3]
    assert np.array_equal(alpha, fixed.predict_proba(X_test))
    assert alpha.sum(axis=1).min() > 0.999
    assert (classes == model.predict(X_test))[-1000:].mean() > 0.99
