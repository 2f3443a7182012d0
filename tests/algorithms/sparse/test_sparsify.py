import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_diabetes, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kernsil.algorithms import SVC, Expansion, KernelPCA, KernelRidge, sparsify
from kernsil.algorithms.kernels import Gaussian, Precomputed, Subsequence, Triangular
from kernsil.algorithms.sparse import greedy, reduce
from kernsil.algorithms.sparse.equivalent import least_l1
from kernsil.silicon import quantize


@pytest.fixture(scope="module")
def model(digits):
    return Expansion.of(svm.SVC(C=10, gamma=0.1).fit(*digits[:2]))


@pytest.fixture(scope="module")
def wave():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (200, 1))
    return X, KernelRidge(kernel=Gaussian(1.0), alpha=0.1).fit(X, np.sinc(X[:, 0]) + rng.normal(0, 0.1, 200))


def test_usps_keeps_its_accuracy_on_a_quarter_of_its_support_vectors(usps, usps_model):
    X, _, X_test, y_test = usps
    full = Expansion.of(usps_model)
    sparse = sparsify(full, X, budget=0.25)
    assert sparse.n_support == full.n_support // 4
    assert sparse.groups.fan_out == 9
    assert np.mean(sparse.predict(X_test) == y_test) >= np.mean(full.predict(X_test) == y_test) - 0.01


def test_greedy_choice_equals_brute_force_forward_selection():
    rng = np.random.default_rng(0)
    pools = [np.arange(8), np.arange(4, 12)]
    designs, targets = rng.normal(size=(2, 40, 8)), rng.normal(size=(2, 40, 3))

    def solve(part, chosen):
        design, target = (a[part] - a[part].mean(axis=0) for a in (designs, targets))
        ridge = greedy.RIDGE * np.sum(design**2) / 8
        design = design[:, [list(pools[part]).index(c) for c in chosen if c in pools[part]]]
        coef = np.linalg.solve(design.T @ design + ridge * np.eye(design.shape[1]), design.T @ target)
        return np.sum((design @ coef - target) ** 2) + ridge * np.sum(coef**2), coef

    chosen = []
    for _ in range(6):
        rest = [c for c in range(12) if c not in chosen]
        chosen.append(min(rest, key=lambda c: solve(0, [*chosen, c])[0] + solve(1, [*chosen, c])[0]))
    regressions = [greedy.Regression(*part) for part in zip(pools, designs, targets, strict=True)]
    greedy.choose_centres(regressions, 12, 6)
    for part, regression in enumerate(regressions):
        assert list(regression.centres[regression.chosen]) == [c for c in chosen if c in pools[part]]
        np.testing.assert_allclose(regression.solution()[0], solve(part, chosen)[1], atol=1e-10)


@pytest.mark.parametrize(("dense", "fan_out"), [(False, 9), (True, 45)])
def test_a_budget_keeps_the_decisions_and_survives_saving_and_quantising(
    model, digits, dense, fan_out, tmp_path
):
    X, _, X_test, _ = digits
    sparsify(model, X, budget=120, dense=dense).save(tmp_path / "sparse.npz")
    sparse = Expansion.load(tmp_path / "sparse.npz")
    assert (sparse.n_support, sparse.groups.fan_out) == (120, fan_out)
    assert np.mean(sparse.predict(X_test) == model.predict(X_test)) > 0.98
    assert np.mean(quantize(sparse, X, bits=8).predict(X_test) == sparse.predict(X_test)) > 0.99


def test_rows_of_a_single_class_do_not_make_the_others_vanish(model, digits):
    X, y, X_test, _ = digits
    assert np.mean(sparsify(model, X[y == 0], budget=200).predict(X_test) == model.predict(X_test)) > 0.97


def test_a_shortlist_stands_in_when_memory_is_short(model, digits, monkeypatch):
    monkeypatch.setattr(reduce, "_MAX_NORMAL_VALUES", 45 * 40**2)
    sparse = sparsify(model, digits[0], budget=120)
    assert sparse.n_support == 120
    assert np.mean(sparse.predict(digits[2]) == model.predict(digits[2])) > 0.97


def test_the_smallest_and_the_largest_budget(model, digits):
    assert sparsify(model, digits[0], budget=1).n_support == 1
    assert sparsify(model, digits[0], budget=1.0) is sparsify(model, digits[0], budget=10**6) is model


def test_error_falls_as_the_budget_grows_behind_a_scaler():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    pipeline = make_pipeline(StandardScaler(), svm.SVR(C=100, gamma=0.05)).fit(X, y)
    shuffled = X[X.columns[::-1]]
    errors = [
        np.std(sparsify(pipeline, shuffled, budget=n).predict(X) - pipeline.predict(X)) for n in (5, 30, 150)
    ]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.02 * y.std()


@pytest.mark.parametrize(
    ("kernel", "dense", "rank"), [("linear", True, 4), ("poly", True, 10), ("linear", False, 12)]
)
def test_reprimal_finds_the_dimension_of_the_feature_space(kernel, dense, rank):
    X, y = load_iris(return_X_y=True)
    full = Expansion.of(svm.SVC(kernel=kernel, degree=2, C=0.1).fit(X, y))
    sparse = sparsify(full, X, spread=1e12, dense=dense)
    assert sparse.n_support == rank < full.n_support
    elsewhere = np.random.default_rng(0).uniform(0, 8, (50, 4))
    np.testing.assert_allclose(sparse.scores(elsewhere), full.scores(elsewhere), atol=1e-6)


def test_reprimal_keeps_one_centre_for_each_eigenvalue_within_the_spread(wave):
    X, full = wave
    values = np.linalg.eigvalsh(Gaussian(1.0)(X))
    sparse = sparsify(full, X, spread=1e8)
    assert sparse.n_support == np.sum(values >= values.max() / 1e8) < 25
    np.testing.assert_allclose(sparse.predict(X), full.predict(X), atol=1e-3)


@pytest.mark.parametrize("tolerance", [0.1, 0.01, 0.001])
def test_l1_stays_within_its_tolerance(wave, tolerance):
    X, full = wave
    sparse = sparsify(full, X, tolerance=tolerance)
    assert np.abs(sparse.predict(X) - full.predict(X)).max() <= tolerance + 1e-6
    assert sparse.n_support < 30


def test_l1_holds_every_score_of_a_vote():
    X, y = load_iris(return_X_y=True)
    full = Expansion.of(svm.SVC(gamma=0.2).fit(X, y))
    sparse = sparsify(full, X, tolerance=0.05)
    assert np.abs(sparse.scores(X) - full.scores(X)).max() <= 0.05 + 1e-6
    assert sparse.n_support < full.n_support


def test_l1_norm_equals_cvxpy():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 2))
    design = 30 * Gaussian(0.5)(X, X[:60])
    target = design @ rng.normal(size=60) + 7
    a, b = cp.Variable(60), cp.Variable()
    best = cp.Problem(cp.Minimize(cp.norm1(a)), [cp.abs(design @ a + b - target) <= 0.5]).solve(cp.CLARABEL)
    assert np.abs(least_l1(design, target, 0.5)[0]).sum() == pytest.approx(best, rel=1e-5)


def test_other_kernels_and_machines():
    X, y = load_iris(return_X_y=True)
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(("aab", "abb", "bcc")[label]), 12)) for label in y]
    for kernel, samples in [(Precomputed(), Gaussian(0.5)(X)), (Triangular(), X), (Subsequence(2), words)]:
        full = SVC(kernel=kernel).fit(samples, y)
        sparse = sparsify(full, samples, budget=20)
        assert sparse.n_support <= 20
        assert np.mean(sparse.predict(samples) == full.predict(samples)) > 0.94
    pca = KernelPCA(2, kernel=Gaussian(0.1)).fit(X)
    np.testing.assert_allclose(sparsify(pca, X, budget=20).predict(X), pca.transform(X), atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"budget": 5, "spread": 10}, "exactly one"),
        ({"budget": 0}, "budget must"),
        ({"budget": 2.5}, "budget must"),
        ({"budget": True}, "budget must"),
        ({"spread": 0.01}, "at least 1"),
        ({"tolerance": np.nan}, "tolerance must"),
    ],
)
def test_bad_arguments_are_named(model, digits, arguments, message):
    with pytest.raises(ValueError, match=message):
        sparsify(model, digits[0], **arguments)
