import numpy as np
import pytest
from scipy.special import ndtri

from kernsil.algorithms import SVC
from kernsil.algorithms.kernels import Gaussian, Linear, Polynomial
from kernsil.silicon import Chip, quantize
from kernsil.sim import predict_accuracy, simulate
from kernsil.sim.studies.adc_moments import code_moments
from kernsil.sim.studies.product_moments import ProductErrors

IDEAL = Chip.load("ideal")
FINE = {"adc.bits": 12, "adc.range": (-32, 96 - 1 / 32)}
NOISE = {"noise.read_sigma": 0.6}
XOR, UNARY = {"array.cell": "xor"}, {"input.coding": "unary"}


@pytest.mark.parametrize("sigma", [0, 0.05, 0.4, 3.9, 4.1, 20])
def test_code_moments_equal_a_numerical_integral(sigma):
    x, z = np.array([-9, -0.2, 0.45, 7.3, 30.6, 44]), ndtri((np.arange(200_000) + 0.5) / 200_000)
    codes = np.clip(np.floor(x[:, None] + sigma * z + 0.5), 0, 31)
    mean, variance, slope = code_moments(x, np.full(6, float(sigma)), 31).T
    assert mean == pytest.approx(codes.mean(axis=1), abs=0.005)
    assert variance == pytest.approx(codes.var(axis=1), rel=0.01, abs=0.02)
    assert sigma * slope == pytest.approx(np.mean(codes * z, axis=1), abs=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        NOISE | {"adc.bits": 3, "adc.range": (2, 16)},
        NOISE | {"adc.bits": 4, "adc.range": "calibrated"},
        NOISE | UNARY | {"adc.type": "delta_sigma", "adc.range": (0, 40)},
        NOISE | XOR | FINE | {"input.modulation_bits": 2, "line.feedthrough": 0.05},
        NOISE | FINE | {"line.feedthrough": 0.1, "line.compression": 0.01},
        NOISE
        | FINE
        | {"retention.leakage_per_ms": 0.2, "retention.decay_per_ms": 0.1, "retention.refresh_us": 1},
        NOISE
        | FINE
        | {"array.reference_row": True, "line.feedthrough": 0.1, "mismatch.row_offset_sigma": 0.3},
        FINE | {"mismatch.row_gain_sigma": 0.05},
        FINE | {"mismatch.row_gain_sigma": 0.1, "line.feedthrough": 0.5, "array.reference_row": True},
        FINE | UNARY | {"mismatch.row_offset_sigma": 0.5},
        FINE | {"mismatch.cell_sigma": 0.1},
        FINE | XOR | {"mismatch.cell_sigma": 0.1},
        FINE | {"mismatch.stuck_at_zero": 0.1, "mismatch.stuck_at_one": 0.03},
        FINE | XOR | {"mismatch.stuck_at_one": 0.1},
        {"adc.type": "flash", "adc.bits": 5, "adc.range": (0, 31), "adc.comparator_sigma": 0.5},
    ],
    ids=lambda settings: ",".join(key.split(".")[1] for key in settings),
)
def test_product_errors_have_the_moments_of_many_dies(settings, monkeypatch):
    monkeypatch.setattr("kernsil.silicon.effects.stuck_cells.MAX_MODELLED_AT_ONE", 0.03)
    rng, chip = np.random.default_rng(0), IDEAL.replace({"array.columns": 70} | settings)
    W, V = rng.integers(0, 8, (12, 110)), rng.integers(0, 8, (10, 110))
    arrays = [chip.fabricate(0, index).program(W, 3, 3, calibrate=V) for index in range(80)]
    errors = np.array([array.matmul(V) for array in arrays]) - V @ W.T
    bias, variance, shared = ProductErrors(arrays[0].placement, arrays[0].ranges, V)(V)
    spread = np.sqrt(errors.var(axis=0, ddof=1).mean())
    assert np.sqrt(np.mean(variance + shared**2)) == pytest.approx(spread, rel=0.15)
    assert np.sqrt(np.mean((bias - errors.mean(axis=0)) ** 2)) < 0.2 * spread


@pytest.mark.parametrize(
    "settings",
    [
        {"noise.read_sigma": 1.2},
        {"mismatch.row_gain_sigma": 0.04},
        {"adc.bits": 4, "adc.range": (0, 64)},
        {"array.reference_row": True, "noise.read_sigma": 0.6},
    ],
    ids=str,
)
def test_accuracy_and_score_error_are_those_of_monte_carlo(fixed, digits, settings):
    chip = IDEAL.replace(settings)
    measured, predicted = (run(fixed, *digits[2:], chip=chip) for run in (simulate, predict_accuracy))
    assert measured.fixed - measured.mean > 0.003
    assert predicted.expected == pytest.approx(measured.mean, abs=0.01)
    assert predicted.score_error == pytest.approx(np.sqrt(np.mean(measured.score_error**2)), rel=0.15)
    assert (predicted.systematic == 1) == (measured.std < 1e-9)


@pytest.mark.filterwarnings("ignore:the fixed-point")
@pytest.mark.parametrize(
    "kernel", [Linear(), Gaussian(gamma=0.1) + Polynomial(degree=2, gamma=0.02)], ids=repr
)
def test_folded_and_summed_kernels(digits, kernel):
    X, y, X_test, _ = digits
    fixed, chip = quantize(SVC(kernel=kernel).fit(X[:400], y[:400]), X, bits=4), IDEAL.replace(NOISE | FINE)
    measured = simulate(fixed, X_test, chip=chip, dies=2).score_error.mean()
    assert predict_accuracy(fixed, X_test, chip=chip).score_error == pytest.approx(measured, rel=0.1)


def test_r2(regressor):
    (fixed, _, X, y), chip = regressor, IDEAL.replace(FINE | {"noise.read_sigma": 0.05})
    measured, predicted = simulate(fixed, X, y, chip=chip), predict_accuracy(fixed, X, y, chip=chip)
    assert predicted.fixed - predicted.expected == pytest.approx(measured.fixed - measured.mean, rel=0.15)


@pytest.mark.parametrize("rows", [1, 50, 10**6])
def test_an_ideal_chip_loses_nothing(fixed, digits, rows):
    predicted = predict_accuracy(fixed, *digits[2:], chip="ideal", rows=rows)
    assert (predicted.expected, predicted.score_error) == (predicted.fixed, 0)


def test_what_it_does_not_cover_is_refused(fixed, digits):
    with pytest.raises(ValueError, match=r"does not cover mismatch\.stuck_at_one"):
        predict_accuracy(fixed, *digits[2:], chip=IDEAL.replace({"mismatch.stuck_at_one": 0.05}))
