"""The chip's digital side, as Verilog, against a die with noise and mismatch."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.preprocessing import minmax_scale
from zoo import designs, random_machine

from kernsil.algorithms import FDKM, SVC, SVR, GiniSVM, kernels
from kernsil.rtl import generate_digital_side
from kernsil.silicon import Chip, quantize
from kernsil.silicon.device.array import Array
from kernsil.sim import cosimulate

pytestmark = pytest.mark.filterwarnings("ignore:.*:kernsil.silicon.QuantizationWarning")

NOISY = {
    "array.columns": 8,
    "adc.bits": 5,
    "mismatch.cell_sigma": 0.05,
    "mismatch.row_gain_sigma": 0.03,
    "mismatch.row_offset_sigma": 0.3,
    "noise.read_sigma": 0.5,
}
CHIPS = {
    "binary planes": {},
    "calibrated flash": {"adc.type": "flash", "adc.range": "calibrated", "adc.comparator_sigma": 0.2},
    "trimmed sar": {"adc.type": "sar", "adc.capacitor_sigma": 0.02, "trim.patterns": 64},
    "unary planes": {"input.coding": "unary"},
    "modulated xor": {"array.cell": "xor", "input.modulation_bits": 2},
    "delta-sigma": {"adc.type": "delta_sigma", "adc.integrator_leak": 0.01, "adc.range": [0, 3]},
    "unary delta-sigma": {"adc.type": "delta_sigma", "input.coding": "unary", "adc.residue_gain_sigma": 0.02},
    "one-bit delta-sigma": {"adc.type": "delta_sigma", "adc.bits": 1},
    "four copies": {"array.columns": 64, "array.copies": "auto", "adc.range": "optimal"},
    "three xor copies": {
        "array.columns": 40,
        "array.copies": 3,
        "array.cell": "xor",
        "input.modulation_bits": 1,
    },
    "copies of unary planes": {
        "array.columns": 70,
        "array.copies": 5,
        "input.coding": "unary",
        "trim.patterns": 16,
    },
}
X, Y = load_wine(return_X_y=True)
X, Y = minmax_scale(X)[::8], Y[::8]
GAUSSIAN = kernels.Gaussian(gamma=0.5)


def deployed(model, chip="binary planes", X=X, **widths):
    die = Chip.load("typical").replace(NOISY | CHIPS[chip]).fabricate(seed=3)
    return die.deploy(quantize(model, X, **({"bits": 3} | widths)), X)


@pytest.fixture(scope="module", autouse=True)
def _icarus(need):
    need("iverilog")


def check(deployment, X=X[::6], **arguments):
    assert (deployment.scores(X) != deployment.fixed.scores(X)).any(), "the die must have errors to follow"
    result = cosimulate(deployment, X, "icarus", **arguments)
    assert (result.vectors, result.mismatches) == (len(X), 0)


@pytest.mark.parametrize("chip", CHIPS)
def test_every_converter_and_coding(chip):
    check(deployed(SVC(kernel=GAUSSIAN).fit(X, Y), chip), first=1000)


@pytest.mark.parametrize(
    ("kernel", "chip", "widths"),
    [
        (kernels.Linear(), "modulated xor", {}),
        (kernels.Polynomial(degree=2), "binary planes", {"support_bits": 5}),
        (GAUSSIAN, "binary planes", {"support_bits": 5}),
        (kernels.HistogramIntersection(), "modulated xor", {"bits": 2, "support_bits": 3}),
        (kernels.Laplacian(gamma=0.3, norm=1), "unary delta-sigma", {"bits": 2}),
        (kernels.ChiSquare(), "binary planes", {"bits": 2}),
        (GAUSSIAN * kernels.HistogramIntersection() + kernels.Linear(), "unary planes", {"bits": 2}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_reduction(kernel, chip, widths):
    iris, labels = (part[::12] for part in load_iris(return_X_y=True))
    iris = minmax_scale(iris)
    check(deployed(SVC(kernel=kernel).fit(iris, labels), chip, iris, **widths), iris[::4])


def test_values_probabilities_and_sequences():
    check(deployed(SVR(kernel=GAUSSIAN).fit(X[:, :1], X[:, 1]), X=X[:, :1]), X[::6, :1])
    check(deployed(GiniSVM(kernel=GAUSSIAN).fit(X, Y)))
    check(deployed(FDKM(kernel=GAUSSIAN).fit(X, Y > 0)), lengths=[1, 3])


@pytest.mark.parametrize("method", ["codes", "applied"])
def test_a_wrong_code_or_plane_is_noticed(monkeypatch, method):
    deployment, right = deployed(SVC(kernel=GAUSSIAN).fit(X, Y)), getattr(Array, method)
    scores = deployment.scores(X[:3])
    monkeypatch.setattr(type(deployment), "scores", lambda *_: scores)
    monkeypatch.setattr(Array, method, lambda *arguments: right(*arguments) ^ 1)
    result = cosimulate(deployment, X[:3], "icarus")
    assert not result
    assert str(result).startswith("FAIL: 3 of 3")


def test_the_folder_passes_lint_and_its_own_testbench(tmp_path, need):
    need("verilator")
    top = generate_digital_side(
        deployed(SVC(kernel=GAUSSIAN).fit(X, Y), "delta-sigma"), tmp_path, X[:2], name="ds"
    )
    subprocess.run(["verilator", "--lint-only", "-Wall", top.name], cwd=tmp_path, check=True)
    command = next(
        line[2:] for line in (tmp_path / "ds_replay_tb.v").read_text().splitlines() if "vvp" in line
    )
    printed = subprocess.run(
        command, shell=True, cwd=tmp_path, check=True, capture_output=True, text=True
    ).stdout
    assert "PASS: 2 packets" in printed


def test_what_is_no_deployment_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"made from die\.deploy"):
        generate_digital_side(quantize(SVC().fit(X, Y), X), tmp_path, X)


@settings(max_examples=6)
@given(designs(most_bits=4), st.sampled_from(list(CHIPS)))
def test_random_machines_on_random_chips(design, chip):
    fixed, rows = random_machine(**design)
    die = (
        Chip.load("typical")
        .replace(
            NOISY | CHIPS[chip] | {"array.copies": "auto" if "copies" in chip else 1, "array.columns": 32}
        )
        .fabricate(seed=1)
    )
    assert cosimulate(die.deploy(fixed, rows), rows[11:14], "icarus")
