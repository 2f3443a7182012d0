import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.svm import SVC
from zoo import coarsely, designs, random_machine, random_model

from kernsil.algorithms import batching
from kernsil.silicon import Chip, quantize


@pytest.fixture(scope="module")
def fixed(digits):
    return quantize(SVC(gamma=0.1, C=10).fit(*digits[:2]), digits[0], bits=4)


@settings(max_examples=60)
@given(designs(most_bits=9))
def test_an_ideal_die_equals_the_fixed_machine(design):
    fixed, X = random_machine(**design)
    deployed = Chip.load("ideal").fabricate().deploy(fixed)
    assert np.array_equal(deployed.kernel_values(X), fixed.kernel_values(X))
    assert np.array_equal(deployed.scores(X), fixed.scores(X))
    assert np.array_equal(deployed.predict(X), fixed.predict(X))


def test_split_batches_give_the_whole_batchs_scores(fixed, digits, monkeypatch):
    X = digits[2]
    chip = Chip.load("typical").replace({"noise.read_sigma": 1.0, "retention.leakage_per_ms": 0.02})
    deployed = chip.fabricate(seed=3).deploy(fixed)
    whole = deployed.scores(X)
    assert np.array_equal(np.vstack([deployed.scores(X[:77]), deployed.scores(X[77:], first=77)]), whole)
    assert (deployed.scores(X, first=1) != whole).mean() > 0.9
    assert (deployed.scores(X, stream=2) != whole).mean() > 0.9
    monkeypatch.setattr(batching, "_BLOCK_VALUES", 1)
    assert np.array_equal(deployed.scores(X), whole)


def test_a_bad_first_is_named(fixed, digits):
    deployed = Chip.load("ideal").replace({"retention.leakage_per_ms": 0.1}).fabricate().deploy(fixed)
    for first in (None, -1, 2**60):
        with pytest.raises(ValueError, match="first"):
            deployed.scores(digits[2], first=first)


def test_a_calibrated_range_needs_data_and_serves_the_whole_design(fixed, digits):
    chip = Chip.load("typical").replace({"adc.range": "calibrated", "adc.bits": 4})
    with pytest.raises(ValueError, match="calibration data is needed"):
        chip.fabricate().deploy(fixed)
    first, other = chip.fabricate().deploy(fixed, digits[0]), chip.fabricate(index=1)
    assert np.array_equal(first.on(other).scores(digits[2]), other.deploy(fixed, digits[0]).scores(digits[2]))
    with pytest.raises(ValueError, match="another design"):
        first.on(Chip.load("ideal").fabricate())


def test_a_run_counts_what_clips_and_saturates(fixed, digits):
    X = np.vstack([digits[2][:9], np.full(64, 3.0)])
    chip = Chip.load("ideal").replace({"adc.bits": 3, "adc.range": [0, 7]})
    outcome = chip.fabricate().deploy(fixed).run(X)
    x, s = (codes[..., None] >> np.arange(4) & 1 for codes in (fixed.encode(X), fixed.reductions[0].support))
    sums = np.einsum("ndj,mdi->nmij", x, s)
    assert outcome.conversions == sums.size
    assert outcome.clipped_conversions == pytest.approx((sums > 7).mean())
    assert outcome.saturated_inputs == 0.1


def test_a_negative_squared_distance_saturates():
    model, X = random_model("Triangular")
    fixed = coarsely(model, X, 4)
    chip = Chip.load("ideal").replace({"adc.range": [100, 611]})  # every sum reads as 100 or more
    at_zero = fixed.values_of([np.zeros((1, 1), np.int64)])
    assert (chip.fabricate().deploy(fixed).kernel_values(X) == at_zero).all()


@pytest.fixture(scope="module")
def usps_4_bits(usps, usps_model):
    return quantize(usps_model, usps[0], bits=4, refit=False)


def accuracy(machine, usps):
    return 100 * np.mean(machine.predict(usps[2]) == usps[3])


def test_usps_in_float_and_at_4_and_2_bits(usps, usps_model, usps_4_bits):
    machines = (usps_model, usps_4_bits, coarsely(usps_model, usps[0], 2))
    assert [accuracy(machine, usps) for machine in machines] == pytest.approx([95.3, 95.4, 94.5], abs=0.3)


@pytest.mark.parametrize(
    ("top", "expected"), [(256, [62.2, 84.4, 93.8, 95.2]), (128, [82.8, 94.1, 95.1, 95.4])]
)
def test_usps_against_adc_bits(usps, usps_4_bits, top, expected):
    for bits, figure in zip((3, 4, 5, 6), expected, strict=True):
        die = Chip.load("ideal").replace({"adc.bits": bits, "adc.range": [0, top]}).fabricate()
        sampling_error = np.sqrt(figure * (100 - figure) / len(usps[3]))
        assert accuracy(die.deploy(usps_4_bits), usps) == pytest.approx(figure, abs=sampling_error)


@pytest.mark.parametrize("preset", ["ideal", "typical"])
def test_usps_on_a_calibrated_6_bit_adc(usps, usps_4_bits, preset):
    die = Chip.load(preset).replace({"adc.bits": 6, "adc.range": "calibrated"}).fabricate()
    assert accuracy(die.deploy(usps_4_bits, usps[0]), usps) >= 95.0
