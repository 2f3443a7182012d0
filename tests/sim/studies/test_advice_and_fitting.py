"""What a simulation says about its own loss, and the grid keys that fit a model to a chip."""

import re

import numpy as np
import pytest
from sklearn.svm import SVC
from zoo import coarsely

from kernsil.algorithms import Expansion
from kernsil.silicon import Chip, quantize
from kernsil.sim import error_budget, noise_aware, predict_accuracy, search, simulate, sweep
from kernsil.sim.studies.lots import run_over_a_period

IDEAL = Chip.load("ideal").replace({"array.columns": 64})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"array.columns": 256, "noise.read_sigma": 3}, "only 64 of 256 columns, so read noise drowns it"),
        ({"adc.bits": 2}, 'ADC quantisation, .* Set adc.range = "optimal"'),
        ({"mismatch.row_offset_sigma": 3, "noise.read_sigma": 0.3}, "the main cause is row offset"),
    ],
)
def test_a_large_loss_names_its_cause_and_the_remedy(fixed, digits, changes, words):
    text = str(simulate(fixed, *digits[2:], chip=IDEAL.replace(changes), dies=2))
    assert re.search(f"Advice: .*{words}.*compile_model", text)


def test_rounding_is_a_cause_and_a_small_loss_has_none(model, fixed, digits):
    coarse = coarsely(model, digits[0], 1, refit=False)
    assert "rounding to 1 bits" in simulate(coarse, *digits[2:], chip=IDEAL, dies=1).advice
    assert simulate(fixed, *digits[2:], chip=IDEAL, dies=1).advice is None


def test_how_much_is_used(fixed, digits):
    chip = Chip.load("ideal").replace({"array.copies": 2, "array.rows": 5 * fixed.n_support})
    result, sums = (
        simulate(fixed, digits[2][:60], chip=chip, dies=1),
        chip.fabricate().deploy(fixed).arrays[0],
    )
    assert result.array_use == 0.5
    assert result.adc_range_use == pytest.approx(
        np.ptp(sums.partial_sums(fixed.encode(digits[2][:60]))) / 511
    )


def test_the_spread_of_dies_is_told_from_noise(fixed, digits):
    X, y = digits[2:]
    noisy = IDEAL.replace({"noise.read_sigma": 2})
    runs = [run_over_a_period(noisy.fabricate().deploy(fixed), X, stream).scores for stream in range(40)]
    result = simulate(fixed, X, y, chip=noisy, dies=20)
    assert result.noise_std == pytest.approx(
        np.std([np.mean(fixed.predictions_of(s) == y) for s in runs]), rel=0.3
    )
    assert result.die_std < result.noise_std
    static = simulate(fixed, X, y, chip=IDEAL.replace({"mismatch.row_gain_sigma": 0.1}), dies=5)
    assert static.noise_std == 0 < static.die_std == static.std


def test_a_budget_warns_when_its_sources_interact(fixed, digits):
    chip = IDEAL.replace({"noise.read_sigma": 0.15})  # the ADC rounds nearly all of it away
    with pytest.warns(UserWarning, match="mask one another"):
        assert "Warning" in str(error_budget(fixed, digits[2], chip=chip, dies=1))
    assert error_budget(fixed, digits[2], chip=IDEAL.replace({"noise.read_sigma": 2}), dies=1).warning is None


@pytest.mark.parametrize(
    "changes",
    [
        {"trim.patterns": 64, "mismatch.row_gain_sigma": 0.1, "noise.read_sigma": 1},
        {"measured.row_gains": np.random.default_rng(0).normal(1, 0.08, 128), "noise.read_sigma": 0.3},
        {
            "measured.row_offsets": np.resize([1.0, -1, 2], 128),
            "noise.read_sigma": 0.6,
            "array.reference_row": True,
        },
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_trimmed_and_measured_chips_are_predicted_and_recovered(fixed, digits, changes):
    chip = IDEAL.replace(changes)
    measured, predicted = (run(fixed, *digits[2:], chip=chip) for run in (simulate, predict_accuracy))
    assert predicted.score_error == pytest.approx(np.sqrt(np.mean(measured.score_error**2)), rel=0.15)
    assert predicted.expected == pytest.approx(measured.mean, abs=0.015)
    assert (
        simulate(noise_aware(fixed, digits[0][:600], chip=chip), *digits[2:], chip=chip).mean > measured.mean
    )


@pytest.mark.parametrize("as_file", [False, True])
def test_c_and_gamma_train_the_model_again(digits, as_file):
    X, y, X_test, y_test = (part[:300] for part in digits)
    model = SVC(C=1, gamma=0.1).fit(X, y)
    grid = {"C": [0.1, 10], "gamma": [0.02, 1.0]}
    given = Expansion.of(model) if as_file else model
    table = sweep(given, X_test, y_test, grid, calibrate=(X, y), chip=IDEAL, dies=1, jobs=1)
    for row in table.itertuples():
        expected = SVC(C=row.C, gamma=row.gamma).fit(X, y)
        assert row.score == pytest.approx(expected.score(X_test, y_test), abs=0.02)
        assert row.support_vectors == pytest.approx(len(expected.support_), abs=3)


def test_the_default_search_copies_a_short_vector_and_learns(digits, monkeypatch):
    monkeypatch.setattr("kernsil.silicon.fixed.learning._MOST_STEPS", 1000)
    X, y, X_test, y_test = digits[0][:500, 18:46:2], digits[1][:500], digits[2][:, 18:46:2], digits[3]
    model = SVC(C=10).fit(X, y)
    found = search(model, X_test, y_test, calibrate=X, max_loss=0.04, dies=4, jobs=1)
    assert found.best["vectors"] == "learnt" and found.chip.array.copies == "auto"
    as_it_is = simulate(quantize(model, X, 4), X_test, y_test, dies=2)
    assert simulate(found.fixed, X_test, y_test, chip=found.chip, dies=4).mean > as_it_is.mean + 0.1


def test_latency_is_an_objective(model, digits):
    space = {"bits": [4, 6], "array.clock_mhz": [1, 10], "n_support": 200}
    found = search(
        model,
        *digits[2:],
        calibrate=digits[0],
        chip=IDEAL,
        space=space,
        objective="latency",
        max_loss=0.1,
        dies=1,
        jobs=1,
    )
    assert (found.best["bits"], found.best["array.clock_mhz"]) == (4, 10)
    assert found.front["latency_us"].iloc[0] == found.confirmation.cost.latency_us
