"""Digital calibration of row lines, measured values in place of drawn ones, and calibrated ADC ranges."""

import pickle

import numpy as np
import pytest

from kernsil.silicon import Chip

IDEAL = Chip.load("ideal")
rng = np.random.default_rng(0)
W, V = rng.integers(0, 16, (64, 512)), rng.integers(0, 16, (300, 512))
ROWS = {"mismatch.row_gain_sigma": 0.1, "mismatch.row_offset_sigma": 2}


def rms_error(chip):
    return np.sqrt(np.mean((chip.fabricate().program(W, 4, 4, calibrate=V).matmul(V) - V @ W.T) ** 2))


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"adc.bits": 6, "adc.range": "calibrated"},
        {"array.cell": "xor", "input.modulation_bits": 4},
        {"input.coding": "unary", "adc.type": "delta_sigma"},
        {"adc.type": "flash", "adc.bits": 7, "adc.comparator_sigma": 0.2, "array.reference_row": True},
    ],
    ids=str,
)
def test_trimming_removes_row_gain_and_offset(design):
    clean = IDEAL.replace({"noise.read_sigma": 0.5} | design)
    mismatched, trimmed = clean.replace(ROWS), clean.replace(ROWS | {"trim.patterns": 512})
    assert rms_error(trimmed) < 0.15 * rms_error(mismatched)
    assert rms_error(trimmed) < 2.2 * rms_error(clean)


def test_trimming_finds_known_gains_through_the_dies_own_noise():
    gains, offsets = np.random.default_rng(1).normal([1, 0], [0.1, 2], (128, 2)).T
    known = IDEAL.replace(
        {"measured.row_gains": gains, "measured.row_offsets": offsets, "noise.read_sigma": 2}
    )
    errors = []
    for patterns in 64, 1024:
        gain, offset = known.replace({"trim.patterns": patterns}).fabricate().program(W[:32, :256], 4, 4).trim
        errors.append(np.std(gain.ravel() - gains))
        # A line fitted with weights w to points u has a slope error of σ √(Σ w² u²) / Σ w u².
        u = np.linspace(-128, 128, patterns)
        w = (128**2 - u**2) ** 1.5
        assert errors[-1] == pytest.approx(2 * np.linalg.norm(w * u) / (w @ u**2), rel=0.25)
    assert offset.ravel() == pytest.approx(offsets, abs=0.6)


@pytest.mark.parametrize(("bits", "ends", "noise"), [(3, (0, 60), 0), (4, (40, 90), 2)])
def test_a_coarse_adc_does_not_bias_the_trim(bits, ends, noise):
    coarse = {"adc.bits": bits, "adc.range": ends, "noise.read_sigma": noise, "trim.patterns": 256}
    gains = np.linspace(0.9, 1.1, 128)
    gain, offset = IDEAL.replace(coarse | {"measured.row_gains": gains}).fabricate().program(W, 4, 4).trim
    assert gain.mean() == pytest.approx(gains.mean(), abs=0.003)
    assert offset.mean() == pytest.approx(0, abs=0.15)


def test_trimming_leaves_a_perfect_die_exact():
    assert rms_error(IDEAL.replace({"trim.patterns": 64})) == 0


def test_measured_rows_replace_drawn_ones_and_repeat_over_arrays():
    gains, offsets = np.array([1, 2, 1.5, 0.5]), np.array([0, 3, 1, 7])
    chip = IDEAL.replace(
        {"array.rows": 2, "array.columns": 8, "measured.row_gains": gains, "measured.row_offsets": offsets}
    )
    codes = chip.fabricate(9).program(np.ones((2, 24), int), 1, 1).codes(np.ones((1, 24), int))
    assert codes[0, :, :, 0, 0].T.ravel().tolist() == [8, 19, 13, 11, 8, 19]


def test_each_tile_starts_on_a_new_arrays_measured_rows():
    chip = IDEAL.replace({"array.rows": 4, "array.columns": 1, "measured.row_offsets": np.arange(8)})
    codes = chip.fabricate().program(np.zeros((3, 2)), 1, 1).codes([[0, 0]])
    assert codes.reshape(3, 2).T.tolist() == [[0, 1, 2], [4, 5, 6]]


def test_measured_thresholds_set_each_adcs_codes():
    thresholds = [[0.5, 1.5, 2.5], [1.25, 1.3, 2.9]]
    changes = {"array.rows": 2, "adc.bits": 2, "adc.range": (0, 12), "measured.adc_thresholds": thresholds}
    die, charges = IDEAL.replace(changes).fabricate(), np.arange(14)
    codes = die.program(np.ones((2, 13), int), 1, 1).codes(charges[:, None] > np.arange(13))
    for line in range(2):
        assert np.array_equal(codes[:, line].ravel(), np.searchsorted(thresholds[line], charges / 4, "right"))
        assert die.adc(line).thresholds == pytest.approx(thresholds[line], abs=1e-3)


def test_a_calibrated_range_spans_each_plane_pairs_partial_sums():
    array = (
        IDEAL.replace({"adc.bits": 4, "adc.range": "calibrated"}).fabricate().program(W, 4, 4, calibrate=V)
    )
    w, v = (values.reshape(len(values), 2, 256, 1) >> np.arange(4) & 1 for values in (W, V))
    sums = np.einsum("rtci,ntcj->nrtij", w, v, optimize=True)
    assert np.array_equal(array.partial_sums(V), sums)
    assert np.array_equal(array.ranges.lo, sums.min(axis=(0, 1, 2)))
    assert np.array_equal(array.ranges.hi, sums.max(axis=(0, 1, 2)))


@pytest.mark.parametrize("cell", ["and", "xor"])
@pytest.mark.parametrize(
    "error",
    [
        {"noise.read_sigma": 10},
        {"mismatch.row_gain_sigma": 0.2},
        {"mismatch.stuck_at_one": 0.3},
        {"mismatch.stuck_at_zero": 0.3},
        {"line.feedthrough": 0.2},
        {"line.feedthrough": -0.2},
        {"line.compression": 0.004},
        {"retention.leakage_per_ms": 400, "retention.refresh_us": 1},
        {"retention.decay_per_ms": 900, "retention.refresh_us": 1},
        {"measured.row_offsets": [30] * 128},
    ],
    ids=str,
)
def test_a_calibrated_range_leaves_room_for_the_designs_errors(error, cell):
    design = IDEAL.replace({"adc.bits": 4, "adc.range": "calibrated", "array.cell": cell})
    die = design.replace(error).fabricate()
    roomy, tight = (
        die.program(W, 4, 4, calibrate=given).run(V)
        for given in (V, design.fabricate().program(W, 4, 4, calibrate=V).ranges)
    )
    assert roomy.clipped < 1e-4 * roomy.conversions
    assert roomy.clipped <= tight.clipped


def range_for(ones, settings):
    """The calibrated range of lines that hold these numbers of ones, under 64 active inputs."""
    die = IDEAL.replace({"adc.bits": 2, "adc.range": "calibrated"} | settings).fabricate()
    ranges = die.program(np.arange(64) < np.c_[ones], 1, 1, calibrate=np.ones((1, 64))).ranges
    return ranges.lo.item(), ranges.hi.item()


REFERENCE = {"array.reference_row": True}
FED = {"line.feedthrough": 0.5, "mismatch.row_gain_sigma": 0.05}  # 32 more cells on every line


@pytest.mark.parametrize(
    ("settings", "means", "sigmas"),
    [
        ({"noise.read_sigma": 2}, (0, 64), 2),
        ({"noise.read_sigma": 2} | REFERENCE, (0, 64), np.hypot(2, 2)),
        ({"mismatch.row_offset_sigma": 2} | REFERENCE, (0, 64), np.hypot(2, 2)),
        (FED, (32, 96), 0.05 * np.array([32, 96])),
        (FED | REFERENCE, (0, 64), 0.05 * np.hypot([32, 96], 32)),
        ({"mismatch.cell_sigma": 0.1}, (0, 64), (0, 0.8)),
        ({"mismatch.stuck_at_zero": 1 / 16}, (0, 64), (0, 2)),
        ({"measured.row_gains": [1, 1.5] * 64}, (0, 96), 0),
    ],
)
def test_a_calibrated_range_is_three_sigmas_beyond_the_mean_charges(settings, means, sigmas):
    assert range_for([0, 64], settings) == pytest.approx(means + np.multiply((-3, 3), sigmas))


@pytest.mark.parametrize(("ones", "ends"), [([20, 31], (10, 41)), ([3, 14], (0, 31))])
def test_spare_codes_are_headroom_at_both_ends_but_not_below_zero(ones, ends):
    assert range_for(ones, {"adc.bits": 5}) == ends


def test_a_line_too_weak_to_measure_is_not_trimmed():
    chip = IDEAL.replace({"array.rows": 2, "measured.row_gains": [0.05, 0.5], "trim.patterns": 64})
    gain, offset = (each.ravel() for each in chip.fabricate().program([[1], [1]], 1, 1).trim)
    assert (gain[0], offset[0]) == (1, 0) and gain[1] == pytest.approx(0.5, rel=0.01)


def test_trimming_learns_none_of_the_noise_of_inference():
    chip = IDEAL.replace({"noise.read_sigma": 4, "trim.patterns": 8, "adc.range": (-128, 383)})
    array = chip.fabricate().program(np.ones((2000, 1)), 1, 1)
    middle = (128 * array.trim[0] + array.trim[1]).ravel()
    noises = [array.codes(np.zeros((8, 1)), stream=stream).mean(axis=0).ravel() for stream in (0, 1)]
    inference, trimming = np.corrcoef([middle, *noises])[0, 1:]
    assert abs(inference) < 0.1 and trimming > 0.5


def test_dies_of_a_design_share_one_calibration():
    chip = Chip.load("typical").replace({"adc.bits": 5, "adc.range": "calibrated"})
    ranges = pickle.loads(pickle.dumps(chip.fabricate(0).program(W, 4, 4, calibrate=V).ranges))
    own, given = (chip.fabricate(1).program(W, 4, 4, calibrate=each).matmul(V) for each in (V, ranges))
    assert np.array_equal(own, given)
