import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from kernsil.silicon import Chip, quantize
from kernsil.silicon.fixed import least_squares
from kernsil.sim import noise_aware, refit, simulate


def error(machine, model, X):
    return np.sqrt(np.mean((machine.decision_function(X) - model.decision_function(X)) ** 2))


def test_refitting_restores_its_own_die_only(fixed, digits, noisy):
    X, _, X_test, y_test = digits
    plain = noisy.fabricate().deploy(fixed)
    better = refit(plain, X)
    assert np.array_equal(better.kernel_values(X_test), plain.kernel_values(X_test))
    assert error(better, fixed.source, X_test) < error(plain, fixed.source, X_test) / 2
    assert error(better.on(noisy.fabricate(0, 1)), fixed.source, X_test) > 2 * error(
        better, fixed.source, X_test
    )
    result = simulate(fixed, X_test, y_test, chip=noisy, calibrate=X, dies=1, refit=True)
    assert result.dies[0] == np.mean(better.predict(X_test) == y_test) > result.float_score - 0.01


def test_noise_aware_coefficients_help_dies_that_were_never_drawn(fixed, digits, noisy):
    X, _, X_test, y_test = digits
    plain, aware = (
        simulate(machine, X_test, y_test, chip=noisy, dies=8, seed=5)
        for machine in (fixed, noise_aware(fixed, X, chip=noisy))
    )
    assert aware.mean > plain.mean + 0.02 and aware.dies.min() > plain.dies.min()


def test_the_fit_is_ridge_regression_on_the_noise(regressor, monkeypatch):
    """An error of variance v in every kernel value is a ridge penalty of v a row."""
    fixed, X, X_test, _ = regressor
    monkeypatch.setattr(least_squares, "RIDGES", [1e-12])
    K = fixed.kernel_values(X)
    fitted = least_squares.fit_coefficients(fixed, fixed.source.scores(X), K, np.full(K.shape, 1e7))
    peer = Ridge(alpha=1e7 * len(X)).fit(K, fixed.source.predict(X))
    assert fitted.predict(X_test) == pytest.approx(peer.predict(fixed.kernel_values(X_test)), abs=0.05)


@pytest.mark.filterwarnings("ignore:the fixed-point")
def test_a_folded_linear_model_gets_a_gain_and_offset_for_each_score(digits):
    X, y, X_test, _ = digits
    fixed = quantize(SVC(kernel="linear").fit(X, y), X, bits=6)
    plain = Chip.load("ideal").replace({"mismatch.row_offset_sigma": 1}).fabricate().deploy(fixed)
    assert error(refit(plain, X), fixed.source, X_test) < error(plain, fixed.source, X_test) / 3


def test_few_rows_do_no_harm_and_too_few_are_refused(fixed, digits):
    X, _, X_test, y_test = digits
    ideal = Chip.load("ideal").fabricate().deploy(fixed)
    assert (
        np.mean(refit(ideal, X[:20]).predict(X_test) == y_test)
        > np.mean(ideal.predict(X_test) == y_test) - 0.01
    )
    with pytest.raises(ValueError, match="at least 8 training rows"):
        refit(ideal, X[:3])
