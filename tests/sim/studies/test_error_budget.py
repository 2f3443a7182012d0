import json

import numpy as np
import pytest

from kernsil.silicon import Chip
from kernsil.sim import error_budget, simulate

WIDE = Chip.load("ideal").replace({"adc.bits": 15, "adc.range": (-64, 192 - 2**-7)})


def rms(fixed, X, chip):
    return np.sqrt(np.mean(simulate(fixed, X, chip=chip, dies=2).score_error ** 2))


def test_each_source_is_what_a_chip_with_only_that_error_gives(fixed, digits):
    X, errors = (
        digits[2][:80],
        {"read noise": {"noise.read_sigma": 0.1}, "row gain": {"mismatch.row_gain_sigma": 0.05}},
    )
    chip = WIDE.replace(errors["read noise"] | errors["row gain"])
    budget = error_budget(fixed, X, chip=chip, dies=2)
    table = budget.table.set_index("source")
    assert list(table.index) == ["row gain", "read noise", "ADC quantisation"]
    for source, settings in errors.items():
        assert table.rms_error[source] == pytest.approx(rms(fixed, X, WIDE.replace(settings)), rel=0.01)
    assert table.without["row gain"] == pytest.approx(table.rms_error["read noise"], rel=0.01)
    assert budget.total == pytest.approx(rms(fixed, X, chip))
    assert abs(budget.interaction) < 0.05 and table.share.sum() == pytest.approx(1)
    assert "row gain" in str(budget)


def test_adc_mismatch_is_told_from_quantisation(detector):
    fixed, X, X_test, _ = detector
    perfect = Chip.load("ideal").replace({"adc.type": "flash", "adc.bits": 4, "adc.range": "calibrated"})
    small, large = (
        error_budget(
            fixed, X_test, chip=perfect.replace({"adc.comparator_sigma": sigma}), calibrate=X, dies=1
        )
        .table.set_index("source")
        .rms_error
        for sigma in (0.05, 1)
    )
    assert small["ADC quantisation"] == large["ADC quantisation"] > 0
    assert large["ADC mismatch"] > 2 * small["ADC mismatch"] > 0


def test_an_ideal_chip_has_only_its_fixed_point_error(regressor):
    fixed, _, X, _ = regressor
    budget = error_budget(fixed, X, chip="ideal", dies=1)
    assert budget.total == 0 and budget.table.rms_error.tolist() == [0]
    assert budget.fixed_point == pytest.approx(
        np.sqrt(np.mean((fixed.predict(X) - fixed.source.predict(X)) ** 2))
    )
    assert json.loads(json.dumps(budget.as_dict(), allow_nan=False))["sources"][0]["flipped"] is None


@pytest.mark.parametrize("coding", ["binary", "unary"])
def test_noise_counts_as_a_delta_sigma_adc_sees_it(detector, coding):
    fixed, _, X, _ = detector
    settings = {"adc.type": "delta_sigma", "adc.bits": 8, "adc.range": (-16, 47.75), "noise.read_sigma": 4}
    chip = WIDE.replace(settings | {"input.coding": coding, "adc.bits": 8 if coding == "binary" else 12})
    budget = error_budget(fixed, X[:100], chip=chip, dies=1)
    assert budget.table.source[0] == "read noise"
    assert budget.table.rms_error[0] == pytest.approx(budget.total, rel=0.25)


def test_a_calibrated_range_keeps_the_margin_of_the_whole_design(detector):
    fixed, X, X_test, _ = detector
    quiet = WIDE.replace({"adc.bits": 4, "adc.range": "calibrated"})
    narrow, wide = (
        error_budget(fixed, X_test, chip=chip, calibrate=X, dies=1).table.set_index("source").rms_error
        for chip in (quiet, quiet.replace({"noise.read_sigma": 5}))
    )
    assert wide["ADC quantisation"] > 1.5 * narrow["ADC quantisation"]
