"""The tuned kernel against its NumPy specification, code for code, and both against exact products."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernsil.silicon import Chip
from kernsil.silicon.engines import reference as plain

IDEAL = Chip.load("ideal")
ERRORS = {
    "mismatch.cell_sigma": 0.05,
    "mismatch.row_gain_sigma": 0.03,
    "mismatch.row_offset_sigma": 0.5,
    "mismatch.stuck_at_zero": 0.02,
    "mismatch.stuck_at_one": 0.01,
    "line.feedthrough": 0.03,
    "line.compression": 0.001,
    "retention.leakage_per_ms": 4.0,
    "retention.decay_per_ms": 8.0,
    "noise.read_sigma": 0.5,
    "noise.line_capacitance_ff": 5e4,
    "array.reference_row": True,
    "trim.patterns": 32,
}
ADC_ERRORS = {
    "ideal": {},
    "flash": {"adc.comparator_sigma": 0.4},
    "sar": {"adc.capacitor_sigma": 0.05},
    "delta_sigma": {"adc.integrator_leak": 0.002, "adc.residue_gain_sigma": 0.05},
}
CODINGS = [
    ("and", "binary", 0),
    ("and", "unary", 0),
    ("xor", "binary", 0),
    ("xor", "unary", 0),
    ("xor", "binary", 3),
]
DESIGNS = [
    pytest.param(
        {"array.cell": cell, "input.coding": coding, "input.modulation_bits": extra, "adc.type": adc},
        id=f"{cell}-{coding}{'-modulated' * bool(extra)}-{adc}",
    )
    for (cell, coding, extra), adc in itertools.product(CODINGS, ADC_ERRORS)
]
SMALL = {"array.rows": 70, "array.columns": 150, "retention.refresh_us": 11.3, "adc.bits": 6}


def operands(rows, width, weight_bits, input_bits, signed, vectors=9, seed=0):
    rng = np.random.default_rng(seed)
    W, V = rng.integers(0, 2**weight_bits, (rows, width)), rng.integers(0, 2**input_bits, (vectors, width))
    W[0], V[0], V[-1] = 2**weight_bits - 1, 0, 2**input_bits - 1
    return W - signed * 2 ** (weight_bits - 1), V - signed * 2 ** (input_bits - 1)


def assert_equals_plain(chip, signed=True):
    W, V = operands(51, 333, 3, 3, signed)
    array = chip.fabricate(3, 1).program(W, 3, 3, signed, calibrate=V[1:4])
    codes, clipped = plain.convert(array.circuit, array.applied(V), 1234, 2)
    run = array.run(V, 1234, 2)
    assert np.array_equal(array.codes(V, 1234, 2), codes)
    assert np.array_equal(run.products, array.recombination(codes, array.applied(V)))
    assert np.array_equal(run.products, array.matmul(V, 1234, 2))
    assert (run.clipped, run.conversions) == (clipped, codes.size)
    assert len(np.unique(codes)) > 10
    return run


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("adc_range", ["calibrated", (4.5, 70)])
def test_every_design_with_every_error(design, adc_range):
    errors = ERRORS | ADC_ERRORS[design["adc.type"]]
    run = assert_equals_plain(IDEAL.replace(SMALL | design | errors | {"adc.range": adc_range}))
    assert run.clipped > 0 or adc_range == "calibrated"


@pytest.mark.parametrize("cell", ["and", "xor"])
@pytest.mark.parametrize("key", ERRORS)
def test_each_error_alone(key, cell):
    assert_equals_plain(IDEAL.replace(SMALL | {"array.cell": cell, key: ERRORS[key]}), signed=False)


@pytest.mark.parametrize("sigma", [0.05, 0.25, 2, 40])
def test_flash_thresholds_however_far_they_stray(sigma):
    flash = {"adc.type": "flash", "adc.comparator_sigma": sigma, "noise.read_sigma": 1, "adc.range": (10, 50)}
    assert_equals_plain(IDEAL.replace(SMALL | flash))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("adc_range", ["full", "calibrated"])
@pytest.mark.parametrize("signed", [False, True])
def test_every_design_is_exact_without_errors(design, adc_range, signed):
    W, V = operands(20, 250, 4, 3, signed)
    chip = IDEAL.replace(design | {"array.columns": 100, "adc.bits": 10, "adc.range": adc_range})
    run = chip.fabricate().program(W, 4, 3, signed, calibrate=V).run(V)
    assert np.array_equal(run.products, V @ W.T)
    assert run.clipped == 0


@settings(max_examples=150)
@given(
    st.integers(1, 40),
    st.integers(1, 1100),
    st.integers(1, 16),
    st.integers(1, 16),
    st.booleans(),
    st.integers(1, 9),
)
def test_ideal_is_the_integer_product(rows, width, weight_bits, input_bits, signed, vectors):
    W, V = operands(rows, width, weight_bits, input_bits, signed, vectors, seed=width)
    products = IDEAL.fabricate().program(W, weight_bits, input_bits, signed).matmul(V)
    assert products.dtype == np.int64
    assert np.array_equal(products, V @ W.T)


def test_a_cpu_without_vector_extensions_gives_the_same_bits(tmp_path):
    chip = IDEAL.replace(SMALL | ERRORS | {"adc.type": "flash"} | ADC_ERRORS["flash"])
    chip.save(tmp_path / "chip.toml")
    W, V = operands(51, 333, 3, 3, False)
    np.savez(tmp_path / "job.npz", W=W, V=V)
    script = (
        "import numpy as np; from kernsil.silicon import Chip; job = np.load('job.npz');"
        "np.save('y.npy', Chip.load('chip.toml').fabricate().program(job['W'], 3, 3).matmul(job['V']))"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=generic, check=True)
    assert np.array_equal(np.load(tmp_path / "y.npy"), chip.fabricate().program(W, 3, 3).matmul(V))
