"""Every kernel and every read-out on all three back ends, and the manual's table of them."""

import re
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from zoo import KERNELS, READOUTS, coarsely, extreme_inputs, random_model

from kernsil.algorithms import SVC, Expansion, kernels
from kernsil.algorithms.kernels.form import Op, reductions
from kernsil.rtl import generate
from kernsil.silicon import Chip, quantize
from kernsil.sim import verify

PAGE = (Path(__file__).parents[1] / "docs" / "fixed-point.md").read_text(encoding="utf-8")
CASES = [*zip(KERNELS, cycle(READOUTS)), *(("Gaussian", readout) for readout in READOUTS)]

_rng = np.random.default_rng(0)
_graphs = [np.triu(edges, 1) + np.triu(edges, 1).T for edges in _rng.integers(0, 2, (6, 5, 5))]
REFUSED = {
    "Subsequence": (kernels.Subsequence(2), ["cat", "car", "bat", "bar", "cart", "barn"]),
    "RandomWalk": (kernels.RandomWalk(0.01), _graphs),
    "Graphlet": (kernels.Graphlet(3), _graphs),
    "Precomputed": (kernels.Precomputed(), np.eye(6)),
}


@pytest.mark.parametrize(("kernel", "readout"), dict.fromkeys(CASES))
def test_float_fixed_die_and_verilog_agree(kernel, readout, need, tmp_path):
    model, X = random_model(kernel, readout)
    lengths = [25, 15] if readout.startswith("forward") else None
    fixed = coarsely(model, X, bits=8)
    assert fixed.decision_function(X) == pytest.approx(model.decision_function(X), abs=0.06)
    if fixed.probabilities is not None:
        expected = model.predict_proba(X, lengths=lengths)
        assert fixed.predict_proba(X, lengths=lengths) == pytest.approx(expected, abs=0.02)
    if readout != "value":
        assert np.mean(fixed.predict(X, lengths=lengths) == model.predict(X, lengths=lengths)) >= 0.9

    X = np.vstack([X[:28], extreme_inputs(X)])
    assert np.array_equal(Chip.load("ideal").fabricate().deploy(fixed).scores(X), fixed.scores(X))

    need("iverilog")
    generate(fixed, tmp_path, lanes=2)
    result = verify(tmp_path, X, "icarus", lengths)
    assert (result.vectors, result.mismatches) == (40, 0)


@pytest.mark.parametrize("name", REFUSED)
def test_what_has_no_reduction_is_refused_by_name(name):
    kernel, X = REFUSED[name]
    model = Expansion.of(SVC(kernel=kernel).fit(X, [0, 1] * 3))
    with pytest.raises(ValueError, match=name):
        quantize(model, X)


def documented(heading):
    """The first cell of each row in the table under `heading`, with the names in its second."""
    section = PAGE.split(f"### {heading}\n")[1].split("\n#")[0]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("|")][2:]
    return {first.strip(): set(re.findall(r"`(\w+)", second)) for first, second in rows}


def test_the_manual_lists_each_kernel_under_its_reduction():
    expected = {"those of their parts": set(), "none: refused": {*REFUSED}}
    for name in KERNELS:
        kernel, kind = random_model(name)[0].kernel, name.split(",")[0]
        if hasattr(kernel, "kernel") or hasattr(kernel, "kernels"):
            expected["those of their parts"].add(kind)
        else:
            (reduction,) = reductions(kernel.form((0, 1, 2, 3)))
            expected.setdefault(reduction.g if isinstance(reduction.g, Op) else "pair table", set()).add(kind)
    assert documented("Kernels") == expected

    exported = {name for name in kernels.__all__ if isinstance(getattr(kernels, name), type)}
    concrete = {
        n for n in exported if issubclass(getattr(kernels, n), kernels.Kernel) and not n.endswith("Kernel")
    }
    assert concrete == set().union(*expected.values())


def test_the_manual_lists_each_read_out():
    assert set(documented("Read-outs")) == {name.split(",")[0] for name in READOUTS}
