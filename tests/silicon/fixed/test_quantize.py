import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from zoo import coarsely, random_model

from kernsil.algorithms import SVC, Expansion
from kernsil.algorithms import kernels as k
from kernsil.silicon import FixedMachine, QuantizationWarning, certify, narrowest, quantize
from kernsil.sim import read_data


@pytest.fixture(scope="module")
def model(digits):
    return svm.SVC(gamma=0.1, C=10).fit(*digits[:2])


def agreement(fixed, model, X):
    return np.mean(fixed.predict(X) == model.predict(X))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_wide_codes_give_scikit_learns_scores_on_raw_features(kernel):
    X, y = load_breast_cancer(return_X_y=True)  # features from 0.001 to 4000
    model = make_pipeline(StandardScaler(), svm.SVC(kernel=kernel)).fit(X, np.array(["bad", "good"])[y])
    fixed = quantize(model, X, bits=16, kernel_bits=24, coef_bits=24)
    assert fixed.decision_function(X) == pytest.approx(model.decision_function(X), abs=2e-3)
    assert np.array_equal(fixed.predict(X), model.predict(X))


def test_the_error_halves_with_each_bit():
    model, X = random_model("Gaussian", n_support=50, n_features=20, n_rows=300)
    errors = [coarsely(model, X, bits).report.rms_error for bits in (4, 6, 8, 10)]
    assert np.divide(errors[:-1], errors[1:]) == pytest.approx(4, rel=0.3)


def test_codes_are_unsigned_from_the_minimum_and_saturate(model, digits):
    X = digits[0]
    fixed = quantize(model, X, bits=4)
    assert np.array_equal(fixed.encode(X), np.floor(X * 15 + 0.5))
    beyond = np.vstack([np.full(64, -5.0), np.full(64, 5.0), X[:2]])
    assert fixed.encode(beyond)[:2].tolist() == [[0] * 64, [15] * 64]
    assert fixed.compare(beyond).saturated_inputs == 0.5


@pytest.mark.parametrize("kernel", [k.Gaussian(0.3), k.Polynomial(2, 1e-6, 1), k.Linear()])
def test_an_offset_far_larger_than_the_range_is_folded_in(kernel):
    rng = np.random.default_rng(0)
    X = rng.random((200, 5)) * 3 + [1000, -1000, 0, 500, 7]
    model = SVC(kernel=kernel).fit(X, X[:, 0] + X[:, 1] > 3)
    assert quantize(model, X, bits=10, kernel_bits=24).report.relative_error < 0.005


def test_features_of_unlike_ranges_all_count_in_a_linear_model():
    X = np.random.default_rng(0).random((300, 3)) * [1, 10, 100]
    model = svm.SVR(kernel="linear", C=10).fit(X, X @ [10, 1, 0.1])
    assert quantize(model, X).report.relative_error < 0.01


def test_a_linear_model_folds_into_one_row_a_score(digits):
    X, y, X_test, _ = digits
    model = svm.SVC(kernel="linear").fit(X, y)
    fixed = quantize(model, X)
    assert (fixed.n_support, fixed.groups.fan_out) == (45, 1)
    assert agreement(fixed, model, X_test) >= 0.995


def test_kernels_on_one_reduction_share_one_table(digits):
    kernel = k.Gaussian(0.1) + 2 * k.Cauchy() * k.Laplacian(0.2) + k.Gaussian(0.01) ** 2
    fixed = quantize(SVC(kernel=kernel).fit(digits[0][:200], digits[1][:200]), digits[0])
    assert (len(fixed.reductions), len(fixed.stages)) == (1, 1)


@pytest.mark.parametrize("end", [0, 1], ids=["low", "high"])
def test_a_reduction_that_an_adc_pushes_beyond_its_span_saturates(end):
    fixed = coarsely(*random_model("Linear"), 4)  # no table follows, which would saturate by itself
    at_the_end = np.full((1, fixed.n_support), fixed.reductions[0].span[end])
    beyond = at_the_end + (10**6 if end else -(10**6))
    assert np.array_equal(fixed.values_of([beyond]), fixed.values_of([at_the_end]))


def test_inputs_beyond_a_growing_table_are_reported():
    X = np.vstack([np.eye(40), np.zeros((40, 40))])
    model = svm.SVR(kernel="poly", gamma=1, coef0=1).fit(X + np.roll(X, 1, axis=1), np.arange(80) % 7)
    fixed = quantize(model, X)
    assert fixed.report.saturated_tables == 0
    model = svm.SVR(kernel="poly", degree=9, gamma=1).fit(X * 0.7 + 0.1, np.arange(80) % 7)
    assert coarsely(model, X * 0.7 + 0.1).compare(np.full((1, 40), 0.8)).saturated_tables > 0.4


@pytest.mark.parametrize("bits", [1, 8])
def test_inputs_in_other_units_warn(model, digits, bits, recwarn):
    fixed = coarsely(model, digits[0], bits)
    fixed.predict(digits[2] * 1.05)
    assert not recwarn
    with pytest.warns(QuantizationWarning, match="inputs saturate"):
        fixed.predict(digits[2] * 16)


def test_a_large_error_warns(model, digits):
    with pytest.warns(QuantizationWarning, match="far from float"):
        quantize(model, digits[0], bits=4, kernel_bits=4, coef_bits=4, refit=False)


def test_new_coefficients_keep_the_kernel_values(model, digits):
    fixed = quantize(model, digits[0], refit=False)
    flipped = fixed.with_coefficients(-3 * fixed.source.coef, -3 * fixed.source.bias)
    X = digits[2]
    assert flipped.decision_function(X) == pytest.approx(-3 * fixed.decision_function(X), abs=1e-3)


def test_bad_input_is_named(model, digits, tmp_path):
    X = digits[0]
    fixed = quantize(model, X)
    holed = X[:3].copy()
    holed[2, 5] = np.nan
    fixed.save(tmp_path / "m.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "m.npz").read_bytes()[:-500])
    for call, message in [
        (lambda: fixed.predict(holed), "NaN at row 2, column 5"),
        (lambda: fixed.predict(X[:, 1:]), "63 features.*64"),
        (lambda: fixed.predict_proba(X), "Vote read-out gives no probabilities"),
        (lambda: fixed.predict(X, lengths=[len(X)]), "forward decoding only"),
        (lambda: quantize(svm.SVC(), X), "fitted"),
        (lambda: quantize(model, X[:0]), "empty"),
        (lambda: quantize(model, X, bits=17), "bits must be a whole number from 1 to 16"),
        (lambda: quantize(model, X, coef_bits=1), "coef_bits must be"),
        (lambda: FixedMachine.load(tmp_path / "cut.npz"), "cut.npz: truncated"),
        (lambda: Expansion.load(tmp_path / "m.npz"), "holds a fixed-point model, not a float model"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_bound_holds_for_every_input_with_the_same_codes_and_is_nearly_reached():
    model, X = random_model("Gaussian", n_support=1, n_features=2)
    fixed = coarsely(model, X, 4)
    row = X[:1]
    steps = fixed.encoder.step / model.scaling.gain
    cloud = row + np.random.default_rng(0).uniform(-1, 1, (20_000, 2)) * steps
    cloud = cloud[(fixed.encode(cloud) == fixed.encode(row)).all(axis=1)]
    cloud = cloud[~fixed.encoder.saturated(model.inputs(cloud)).any(axis=1)]
    worst = np.abs(fixed.decision_function(cloud) - model.decision_function(cloud)).max(axis=0)
    bound = certify(fixed, row).bound[0]
    assert (0.9 * bound <= worst).all() and (worst <= bound).all()


def test_more_bits_certify_more_decisions(model, digits):
    shares = [certify(coarsely(model, digits[0], bits), digits[2]).share for bits in (4, 8, 12)]
    assert shares[0] < 0.5 < shares[1] < shares[2]
    assert shares[2] > 0.98


def test_narrowest_meets_its_goal_and_no_width_can_shrink():
    X, y = load_diabetes(return_X_y=True)
    model = svm.SVR(C=100).fit(X, y)
    fixed = narrowest(model, X, error=0.02)
    widths = {name: getattr(fixed, name) for name in ("bits", "support_bits", "kernel_bits", "coef_bits")}

    def error(machine):
        return np.sqrt(np.mean((machine.predict(X) - model.predict(X)) ** 2)) / model.predict(X).std()

    assert error(fixed) <= 0.02
    for name, width in widths.items():
        assert error(coarsely(model, X, **widths | {name: width - 1})) > 0.02
    with pytest.raises(ValueError, match="out of reach with bits=2"):
        narrowest(model, X, error=0.02, bits=2)
    with pytest.raises(ValueError, match="state error, not agreement"):
        narrowest(model, X, agreement=0.99)


def test_narrowest_by_agreement(model, digits):
    fixed = narrowest(model, digits[2], agreement=0.99)
    assert agreement(fixed, model, digits[2]) >= 0.99
    assert fixed.bits <= 5


def test_usps_at_8_bits(usps, usps_model):
    assert agreement(quantize(usps_model, usps[0], bits=8), usps_model, usps[2]) >= 0.998


@pytest.fixture(scope="module")
def pendigits(data_dir):
    data = read_data(data_dir / "pendigits" / "pendigits.arff.gz")
    return data.X[:7494] / 100, data.y[:7494], data.X[7494:] / 100, data.y[7494:]


SIX_KERNELS = [
    k.Gaussian(),
    k.Polynomial(coef0=1),
    k.Laplacian(),
    k.Triangular(),
    k.HistogramIntersection(),
    k.ChiSquare(),
]


@pytest.mark.parametrize("kernel", SIX_KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_automatic_widths_on_pendigits(pendigits, kernel):
    X, y, X_test, _ = pendigits
    model = SVC(kernel=kernel, C=10).fit(X, y)
    assert agreement(narrowest(model, X, bits=8, error=0.02), model, X_test) >= 0.995


def test_automatic_widths_on_abalone(data_dir):
    data = read_data(data_dir / "abalone" / "abalone.arff.gz", regression=True, one_hot=["0"])
    X, y = data.X, data.y
    model = make_pipeline(StandardScaler(), svm.SVR(C=10, gamma=0.1, epsilon=1)).fit(X[:3133], y[:3133])
    with pytest.warns(QuantizationWarning):
        quantize(model, X[:3133], bits=8, refit=False)
    fixed = narrowest(model, X[:3133], bits=8, error=0.08)
    r2 = 1 - np.mean((fixed.predict(X[3133:]) - y[3133:]) ** 2) / y[3133:].var()
    assert r2 == pytest.approx(model.score(X[3133:], y[3133:]), abs=0.005)
