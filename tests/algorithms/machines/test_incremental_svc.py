import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.datasets import load_iris, load_svmlight_file, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernsil.algorithms import SVC, IncrementalSVC
from kernsil.algorithms.kernels import (
    Gaussian,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    Subsequence,
    Triangular,
)
from kernsil.algorithms.machines.adiabatic import AdiabaticSVM

KERNELS = [Gaussian(1.0), Gaussian(0.02), Linear(), Polynomial(2, 1.0, 1.0), Triangular()]
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def signed(model):
    coef = np.zeros(model.n_samples_seen_)
    coef[model.support_] = model.dual_coef_[0]
    return coef[model.ids_]


def assert_optimal(model, X, y):
    """The KKT conditions, from a Gram matrix of the test's own."""
    X, y, coef = X[model.ids_], y[model.ids_], signed(model)
    alpha, margins = y * coef, y * (model.kernel(X) @ coef + model.intercept_)
    assert abs(coef.sum()) < 1e-9 * model.C
    assert alpha.min() > -1e-9 * model.C and alpha.max() < model.C * (1 + 1e-9)
    assert (margins[alpha < model.C * (1 - 1e-8)] > 1 - 1e-7).all()
    assert (margins[alpha > model.C * 1e-8] < 1 + 1e-7).all()


def assert_equals_batch(model, X, y):
    X, y, coef = X[model.ids_], y[model.ids_], signed(model)
    batch = SVC(model.kernel, C=model.C, tol=1e-10).fit(X, y)
    gram, theirs = model.kernel(X), np.zeros(len(X))
    theirs[batch.support_] = batch.dual_coef_[0]
    objectives = [a @ gram @ a / 2 - a @ y for a in (coef, theirs)]
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-6)
    np.testing.assert_allclose(gram @ coef, gram @ theirs, atol=1e-6)


def exceptions(model):
    """As in scikit-learn's SVC, gamma="scale" counts repeated rows and not weights."""
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, exceptions.__doc__) if model.gamma == "scale" else {}


@parametrize_with_checks([IncrementalSVC(), IncrementalSVC(gamma=0.1)], expected_failed_checks=exceptions)
def test_estimator_conventions(estimator, check):
    check(estimator)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    kernel=st.sampled_from(KERNELS),
    C=st.sampled_from([0.01, 1.0, 100.0]),
    layout=st.sampled_from(["scattered", "grid", "duplicates"]),
)
def test_any_sequence_of_additions_and_removals_ends_at_the_optimum(seed, kernel, C, layout):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, 2))
    X = {"scattered": X, "grid": X.round(), "duplicates": X[rng.integers(12, size=50)]}[layout]
    y = np.where(X[:, 0] + rng.normal(0, 0.7, 50) > 0, 1, -1)
    model = IncrementalSVC(kernel, C=C)
    for rows in np.split(np.arange(50), np.unique(rng.integers(1, 50, 20))):
        assert_optimal(model.partial_fit(X[rows], y[rows], classes=[-1, 1]), X, y)
        gone = rng.permutation(model.ids_)[: min(rng.integers(3), len(model.ids_) - 1)]
        assert_optimal(model.unlearn(gone), X, y)
    if len(set(y[model.ids_])) == 2:
        assert_equals_batch(model, X, y)


@pytest.mark.parametrize("distance", [1e-3, 1e-6, 1e-9, 1e-13])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_near_duplicates(kernel, distance):
    X, y = make_moons(30, noise=0.3, random_state=0)
    X, y = np.tile(X, (3, 1)) + np.random.default_rng(0).normal(0, distance, (90, 2)), np.tile(2 * y - 1, 3)
    model = IncrementalSVC(kernel, C=10).fit(X, y)
    assert_optimal(model, X, y)
    assert_optimal(model.unlearn(range(0, 90, 2)), X, y)


def test_objective_equals_cvxpy():
    X, y = make_moons(80, noise=0.3, random_state=0)
    y, gram, a = 2 * y - 1, Gaussian(1.0)(X), cp.Variable(80)
    dual = cp.Minimize(cp.quad_form(a, cp.psd_wrap(gram)) / 2 - a @ y)
    best = cp.Problem(dual, [cp.sum(a) == 0, cp.multiply(y, a) >= 0, cp.multiply(y, a) <= 5]).solve(
        cp.CLARABEL
    )
    coef = signed(IncrementalSVC(Gaussian(1.0), C=5).fit(X, y))
    assert coef @ gram @ coef / 2 - coef @ y == pytest.approx(best, rel=1e-7)


def refits(X, y, **params):
    peer = svm.SVC(tol=1e-8, decision_function_shape="ovo", **params)
    scores, labels = [], []
    for i in range(len(X)):
        peer.fit(np.delete(X, i, axis=0), np.delete(y, i))
        scores.append(peer.decision_function(X[[i]])[0])
        labels.append(peer.predict(X[[i]])[0])
    return np.array(scores), np.array(labels)


def assert_leave_one_out_equals_refits(X, y, **params):
    model = IncrementalSVC(**params).fit(X, y)
    before, result = model.decision_function(X), model.leave_one_out()
    scores, labels = refits(X, y, **params)
    np.testing.assert_allclose(
        result.scores, scores, atol=1e-4
    )  # LIBSVM holds its kernel in single precision
    np.testing.assert_array_equal(result.predictions, labels)
    assert result.error == np.mean(labels != y) > 0
    np.testing.assert_array_equal(model.unlearn([]).decision_function(X), before)


def test_leave_one_out_equals_refits_on_heart_scale(data_dir):
    X, y = load_svmlight_file(data_dir / "heart_scale" / "heart_scale")
    assert_leave_one_out_equals_refits(X.toarray(), y, gamma=1 / 13)


@pytest.mark.parametrize("C", [0.01, 10], ids=["all at their bounds", "some on the margin"])
def test_leave_one_out_equals_refits_for_three_classes(C):
    X, y = load_iris(return_X_y=True)
    assert_leave_one_out_equals_refits(X[::2], y[::2], gamma=0.5, C=C)


def test_unlearning_everything_leaves_a_machine_that_learns_again():
    X, y = make_moons(40, noise=0.2, random_state=0)
    model = IncrementalSVC(Gaussian(1.0)).fit(X, y)
    before = model.decision_function(X)
    assert (model.unlearn(np.flatnonzero(y == 1)).predict(X) == 0).all()
    assert model.unlearn(model.ids_).to_expansion().n_support == 0
    np.testing.assert_allclose(model.partial_fit(X, y).decision_function(X), before, atol=1e-8)
    assert list(model.ids_) == list(range(40, 80))


def test_the_trajectory_is_feasible_and_ends_at_the_solution():
    X, y = make_moons(40, noise=0.3, random_state=0)
    model = IncrementalSVC(Gaussian(1.0), C=3, record=True).fit(X, y).unlearn(range(5))
    path = model.trajectory()
    assert not path[0].any() and path[:, :5].any() and path.max() <= 3 + 1e-12
    np.testing.assert_allclose(path @ (2 * y - 1), 0, atol=1e-10)
    np.testing.assert_allclose(path[-1], np.r_[np.zeros(5), np.abs(signed(model))], atol=1e-12)


def test_strings_and_precomputed_matrices_in_a_search():
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2
    words, kernel = ["".join(rng.choice(list(("aab", "abb")[label]), 9)) for label in y], Subsequence(2)
    model = IncrementalSVC(kernel).fit(words[:20], y[:20]).partial_fit(words[20:], y[20:])
    given = IncrementalSVC(Precomputed()).fit(kernel(words), y)
    np.testing.assert_allclose(model.leave_one_out().scores, given.leave_one_out().scores, atol=1e-7)
    search = GridSearchCV(IncrementalSVC(Gaussian(), C=10), {"kernel__gamma": [1e-4, 1.0]}, cv=2)
    assert search.fit(*make_moons(60, random_state=0)).best_params_ == {"kernel__gamma": 1.0}


def test_a_hard_margin_that_fails_changes_nothing():
    X, y = np.array([[0.0, 5], [1, 5], [3, 5]]), np.array([0, 0, 1])
    model = IncrementalSVC(Linear(), C=np.inf).fit(X, y)
    with pytest.raises(ValueError, match="not separable"):
        model.partial_fit([[2.5, 5], [4, 5]], [1, 0])
    np.testing.assert_allclose(model.partial_fit([[9, 5]], [1]).decision_function(X), [-2, -1, 1], atol=1e-9)


def test_mistakes_are_named():
    X, y = make_moons(60, noise=0.3, random_state=0)
    model = IncrementalSVC().fit(X, y).unlearn(3)
    for message, mistake in {
        "one class only": lambda: IncrementalSVC().fit(X, 0 * y),
        "classes=": lambda: IncrementalSVC().partial_fit(X[:1], y[:1]),
        "indefinite": lambda: IncrementalSVC(Sigmoid(3.0, 1.0), C=10).fit(X, y),
        "Negative values": lambda: IncrementalSVC("histogram_intersection").fit(X, y),
        "C must": lambda: IncrementalSVC(C=0).fit(X, y),
        "sample 3 is not held": lambda: model.unlearn([3]),
        "sample numbers": lambda: model.unlearn(y == 1),
        "label 7": lambda: model.partial_fit(X[:1], [7]),
        "record=True": model.trajectory,
        "has changed": lambda: model.set_params(C=2).partial_fit(X, y),
    }.items():
        with pytest.raises(ValueError, match=message):
            mistake()


def test_an_optimum_that_is_lost_in_rounding_warns():
    X, y = make_moons(40, noise=0.3, random_state=0)
    with pytest.warns(ConvergenceWarning, match="centre and scale"):
        IncrementalSVC(Linear()).fit(X + 3e6, y)


def test_a_path_that_stalls_warns(monkeypatch):
    monkeypatch.setattr(AdiabaticSVM, "_move", lambda *args, **kwargs: None)
    with pytest.warns(ConvergenceWarning, match="could not reach the optimum"):
        IncrementalSVC().fit([[0], [1]], [0, 1])
