"""Each error of the array against the mean and variance that it should have, through `matmul`'s own codes."""

import numpy as np
import pytest

from kernsil.silicon import Chip

N, ONES, ACTIVE, BOTH = 256, 160, 100, 60
BITS = np.arange(N) < ONES
INPUT = (np.arange(N) >= ONES - BOTH) & (np.arange(N) < ONES - BOTH + ACTIVE)
AGREE = int((BITS == INPUT).sum())
FINE = Chip.load("ideal").replace({"adc.bits": 16, "adc.range": (-64, 192 - 1 / 256)})


def charges(changes, rows=1, vectors=1, first=0):
    """The charge (vectors, rows) that equal rows give under equal inputs."""
    array = FINE.replace(changes).fabricate(5).program(np.tile(BITS, (rows, 1)), 1, 1)
    return array.codes(np.tile(INPUT, (vectors, 1)), first)[:, :, 0, 0, 0] / 256 - 64


def assert_moments(sample, mean, variance):
    assert sample.mean() == pytest.approx(mean, abs=4 * np.sqrt(variance / sample.size) + 0.003)
    assert sample.var() == pytest.approx(variance, rel=4.5 * np.sqrt(2 / sample.size), abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "mean", "variance"),
    [
        ({"mismatch.cell_sigma": 0.1}, BOTH, BOTH * 0.1**2),
        ({"mismatch.cell_sigma": 0.002}, BOTH, BOTH * 0.002**2),
        ({"mismatch.cell_sigma": 0.1, "array.cell": "xor"}, AGREE, AGREE * 0.1**2),
        ({"mismatch.row_gain_sigma": 0.05}, BOTH, (BOTH * 0.05) ** 2),
        ({"mismatch.row_offset_sigma": 2}, BOTH, 4),
        ({"mismatch.stuck_at_zero": 0.1}, BOTH * 0.9, BOTH * 0.1 * 0.9),
        ({"mismatch.stuck_at_one": 0.2}, BOTH + (ACTIVE - BOTH) * 0.2, (ACTIVE - BOTH) * 0.2 * 0.8),
        ({"line.feedthrough": 0.03}, BOTH + 0.03 * ACTIVE, 0),
        ({"line.feedthrough": 0.03, "array.cell": "xor"}, AGREE + 0.03 * N, 0),
        ({"line.compression": 0.002}, BOTH / (1 + 0.002 * ACTIVE), 0),
        ({"line.compression": 0.002, "array.cell": "xor"}, AGREE / (1 + 0.002 * N), 0),
        ({"mismatch.row_offset_sigma": 2, "array.reference_row": True, "array.rows": 1}, BOTH, 8),
    ],
    ids=str,
)
def test_static_errors_vary_over_rows_and_not_over_time(changes, mean, variance):
    q = charges(changes, rows=2000 if "array.rows" in changes else 12000, vectors=2)
    assert np.array_equal(q[0], q[1])
    assert_moments(q[0], mean, variance)


KTC = {"noise.line_capacitance_ff": 500, "noise.temperature_k": 350, "noise.cell_charge_fc": 0.1}
KTC_VARIANCE = 1.380649e-23 * 350 * 500e-15 / 0.1e-15**2


@pytest.mark.parametrize(
    ("changes", "variance"),
    [
        ({"noise.read_sigma": 1.5}, 2.25),
        (KTC, KTC_VARIANCE),
        (KTC | {"noise.read_sigma": 0.5}, KTC_VARIANCE + 0.25),
        ({"noise.read_sigma": 1.5, "array.reference_row": True}, 4.5),
    ],
    ids=str,
)
def test_noise_varies_over_time(changes, variance):
    assert_moments(charges(changes, vectors=20000), BOTH, variance)


@pytest.mark.parametrize("cell", ["and", "xor"])
@pytest.mark.parametrize("error", ["leakage", "decay"])
def test_retention_follows_the_age_of_every_cell(error, cell):
    rate, period_ms, cycle_ms = 0.4, 0.5, 1 / 1999
    changes = {f"retention.{error}_per_ms": rate, "retention.refresh_us": 500, "array.clock_mhz": 1.999}
    time_ms = (7 + np.arange(1999)[:, None]) * cycle_ms
    ages = (time_ms - np.arange(N) / N * period_ms + 1e-12) % period_ms
    active, conducting = (INPUT, INPUT & BITS) if cell == "and" else (np.ones(N, bool), INPUT == BITS)
    effect = rate * active if error == "leakage" else -rate * conducting
    q = charges(changes | {"array.cell": cell}, vectors=1999, first=7)[:, 0]
    assert q == pytest.approx(conducting.sum() + ages @ effect, abs=0.01)
    # Two ages a share d of the period apart have the covariance T² (1/12 − d (1 − d) / 2).
    apart = np.abs(np.arange(N)[:, None] - np.arange(N)) / N
    variance = period_ms**2 * effect @ (1 / 12 - apart * (1 - apart) / 2) @ effect
    assert q.mean() == pytest.approx(conducting.sum() + effect.sum() * period_ms / 2, abs=0.01)
    assert q.var() == pytest.approx(variance, rel=0.01)


def rms_error(changes):
    rng = np.random.default_rng(0)
    W, V = rng.integers(0, 16, (60, 600)), rng.integers(0, 16, (200, 600))
    array = FINE.replace({"retention.refresh_us": 20} | changes).fabricate().program(W, 4, 4)
    return np.sqrt(np.mean((array.matmul(V) - V @ W.T) ** 2))


@pytest.mark.parametrize("cell", ["and", "xor"])
def test_the_reference_row_cancels_feedthrough_and_leakage(cell):
    errors = {"line.feedthrough": 0.02, "retention.leakage_per_ms": 1, "array.cell": cell}
    assert rms_error(errors) > 500
    assert rms_error(errors | {"array.reference_row": True}) == 0
    mismatched = errors | {"array.reference_row": True, "mismatch.row_gain_sigma": 0.0005}
    assert 0 < rms_error(mismatched) < 0.1 * rms_error(errors)


def test_the_reference_row_cannot_cancel_decay():
    decay = {"retention.decay_per_ms": 2}
    assert rms_error(decay | {"array.reference_row": True}) == rms_error(decay) > 500


def test_each_array_has_one_reference_row():
    q = charges({"noise.read_sigma": 1, "array.reference_row": True, "array.rows": 3}, rows=6, vectors=20000)
    expected = np.eye(6) + np.kron(np.eye(2), np.ones((3, 3)))
    assert np.cov(q.T) == pytest.approx(expected, abs=0.07)


def test_one_errors_draws_do_not_depend_on_the_others():
    errors = [{"mismatch.cell_sigma": 0.1}, {"mismatch.row_offset_sigma": 1}, {"noise.read_sigma": 1}]
    errors.append({"retention.decay_per_ms": 0.02})
    together = charges({key: value for error in errors for key, value in error.items()}, 300, 20) - BOTH
    assert together == pytest.approx(sum(charges(error, 300, 20) - BOTH for error in errors), abs=0.02)


def test_static_errors_belong_to_a_place():
    errors = {"mismatch.cell_sigma": 0.1, "mismatch.row_gain_sigma": 0.1, "mismatch.stuck_at_one": 0.1}
    assert np.array_equal(charges(errors, rows=300)[:, :70], charges(errors, rows=70))
