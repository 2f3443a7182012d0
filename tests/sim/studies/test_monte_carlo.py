import json

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import r2_score, roc_auc_score

from kernsil.algorithms import FDKM
from kernsil.silicon import Chip, quantize
from kernsil.sim import simulate
from kernsil.sim.studies.yields import Yield, score_at_yield

CALIBRATED = {"adc.range": "calibrated", "adc.bits": 4}


def test_each_die_is_the_one_that_a_user_would_fabricate(fixed, digits, noisy):
    X, _, X_test, y_test = digits
    chip = noisy.replace(CALIBRATED)
    result = simulate(fixed, X_test, y_test, chip=chip, calibrate=X, dies=3, seed=7)
    for index in range(3):
        deployment = chip.fabricate(7, index).deploy(fixed, X)
        labels, error = deployment.predict(X_test), deployment.decision_function(X_test)
        error -= fixed.decision_function(X_test)
        assert result.dies[index] == np.mean(labels == y_test)
        assert result.agreement[index] == np.mean(labels == fixed.source.predict(X_test))
        assert result.score_error[index] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert result.std > 0
    assert result.fixed == np.mean(fixed.predict(X_test) == y_test)
    assert result.float_score == np.mean(fixed.source.predict(X_test) == y_test)


def test_an_ideal_die_is_exact_and_prints(fixed, digits):
    result = simulate(fixed, *digits[2:], chip="ideal", dies=1)
    assert result.dies.tolist() == [result.fixed] and result.score_error.tolist() == [0]
    assert json.loads(json.dumps(result.as_dict(), allow_nan=False))["dies"] == [result.fixed]
    assert f"{result.fixed:.2%}" in repr(result) and "nan" not in repr(result)


def test_clipping_and_saturation_are_counted(fixed, digits):
    X = digits[2][:40] * 2
    chip = Chip.load("ideal").replace({"adc.range": (0, 15), "adc.bits": 4})
    result = simulate(fixed, X, chip=chip, dies=1)
    sums = chip.fabricate().deploy(fixed).arrays[0].partial_sums(fixed.encode(X))
    assert result.clipped_conversions == pytest.approx(np.mean(sums > 15)) and np.mean(sums > 15) > 0.01
    assert result.saturated_inputs == pytest.approx(np.mean(X > 1.02)) and result.float_score == 1


def test_auc_and_r2_are_scikit_learns(detector, regressor):
    for (fixed, _, X, y), metric, judge in (detector, "auc", roc_auc_score), (regressor, None, r2_score):
        result = simulate(fixed, X, y, dies=1, metric=metric)
        machines = fixed.source, fixed, Chip.load("typical").fabricate().deploy(fixed)
        expected = [judge(y, machine.decision_function(X)) for machine in machines]
        assert [result.float_score, result.fixed, result.dies[0]] == pytest.approx(expected)
    assert result.metric == "r2" and result.agreement is None


@pytest.mark.filterwarnings("ignore:the fixed-point")
def test_frame_accuracy_restarts_with_each_sequence():
    rng, lengths = np.random.default_rng(0), np.full(30, 8)
    y = np.tile(np.repeat([0, 1], 4), 30)
    X = y[:, None] + rng.normal(size=(240, 2))
    fixed = quantize(FDKM().fit(X, y, lengths=lengths), X)
    result = simulate(fixed, X, y, chip="ideal", dies=1, lengths=lengths)
    assert result.dies[0] == np.mean(fixed.predict(X, lengths=lengths) == y) != np.mean(fixed.predict(X) == y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chip": Chip.load("ideal").replace(CALIBRATED)}, "test data is never used"),
        ({"refit": True}, "test data is never used"),
        ({"dies": 0}, "dies must be"),
        ({"seed": -1}, "seed must be"),
        ({"threshold": 95}, "0.95 for 95 %"),
        ({"threshold": "0.9"}, "0.95 for 95 %"),
        ({"metric": "auc"}, "does not apply"),
        ({"metric": "f1"}, "is unknown"),
        ({"lengths": [5]}, "forward decoding only"),
        ({"y": [1, 2]}, "y has shape"),
        ({"y": list("01234")}, "label '0'"),
        ({"X": np.zeros((0, 64))}, "no rows"),
        ({"calibrate": np.zeros((3, 2))}, "calibration data: X has 2 features"),
    ],
)
def test_bad_arguments_are_named(fixed, digits, arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(fixed, **{"X": digits[2][:5], "y": digits[3][:5]} | arguments)


def test_a_float_model_is_refused(model, digits):
    with pytest.raises(ValueError, match="quantize the model first"):
        simulate(model, *digits[2:])


@pytest.mark.parametrize("passed", [0, 1, 13, 20])
def test_yield_interval_is_the_exact_binomial_one(passed):
    result = Yield.of(np.where(np.arange(20) < passed, 0.95, 0.94), 0.96 - 0.01, 0.9)
    assert result.passed == passed
    assert (result.low, result.high) == pytest.approx(tuple(binomtest(passed, 20).proportion_ci(0.9)))


@pytest.mark.parametrize("share", [0.05, 0.35, 0.9, 0.91, 1])
def test_score_at_yield_is_the_highest_that_enough_dies_reach(share):
    scores = np.random.default_rng(0).random(20)
    assert score_at_yield(scores, share) == max(s for s in scores if np.sum(scores >= s) / 20 >= share)


def test_a_short_test_set_sees_the_whole_refresh_period(fixed, digits):
    X = digits[2][:160]
    chip = Chip.load("ideal").replace({"retention.decay_per_ms": 0.03, "retention.refresh_us": 1e4})
    deployment, exact = chip.fabricate().deploy(fixed), fixed.decision_function(X)
    squares = [np.mean((deployment.decision_function(X, n) - exact) ** 2) for n in range(0, 20_000, 800)]
    measured = simulate(fixed, X, chip=chip, dies=1).score_error[0]
    assert measured == pytest.approx(np.sqrt(np.mean(squares)), rel=0.05)
    assert measured != pytest.approx(np.sqrt(squares[0]), rel=0.05)
