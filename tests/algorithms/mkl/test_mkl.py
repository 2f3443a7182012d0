from dataclasses import replace
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC as PeerSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernsil.algorithms import MKL, DeepMKL, Expansion
from kernsil.algorithms.kernels import (
    Gaussian,
    Laplacian,
    Layered,
    Linear,
    Normalized,
    Sigmoid,
    Triangular,
    definiteness,
)
from kernsil.algorithms.kernels.form import evaluate
from kernsil.algorithms.mkl.descent import Objective

KERNELS = [
    Gaussian(0.1).on([0, 1]),
    Laplacian(0.2).on([2, 3]),
    Normalized(Linear()).on([0, 1, 2, 3]),
    Gaussian(0.2).on([4, 5]),
]


def blobs(n_classes, n=60):
    """Four columns that tell the classes apart, and two of pure noise."""
    X, y = make_blobs(n, 4, centers=n_classes, cluster_std=1.5, center_box=(-3, 3), random_state=3)
    return np.hstack([X, np.random.default_rng(0).normal(size=(n, 2))]), y


def qcqp_optimum(grams, y, C):
    """max Σα − t, where t is at least ½ αᵀQα for every kernel."""
    total, halves, constraints = 0, [0] * len(grams), []
    for pair in combinations(np.unique(y), 2):
        rows = np.isin(y, pair)
        signs, alpha = np.where(y[rows] == pair[0], 1, -1), cp.Variable(rows.sum(), nonneg=True)
        constraints += [alpha <= C[rows], signs @ alpha == 0]
        total += cp.sum(alpha)
        for m, K in enumerate(grams):
            values, vectors = np.linalg.eigh(K[np.ix_(rows, rows)])
            halves[m] += cp.sum_squares((vectors * np.sqrt(values.clip(0))).T * signs @ alpha) / 2
    return cp.Problem(cp.Maximize(total - cp.maximum(*halves)), constraints).solve(cp.CLARABEL)


@pytest.mark.parametrize("C", [0.3, 30])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_objective_equals_the_qcqp(n_classes, C):
    X, y = blobs(n_classes)
    weights = np.arange(len(y)) % 3
    model = MKL(KERNELS, C=C).fit(X, y, weights)
    optimum = qcqp_optimum([kernel(X) for kernel in KERNELS], y, C * weights)
    assert model.objective_ == pytest.approx(optimum, rel=1e-3)
    assert model.objective_ * (1 - model.gap_) <= optimum * (1 + 1e-6)
    assert model.weights_.sum() == pytest.approx(1) and model.weights_.min() >= 0


@pytest.mark.parametrize("n_classes", [2, 10])
def test_noise_gets_almost_no_weight(digits, n_classes):
    X, y = (part[digits[1] < n_classes][:300] for part in digits[:2])
    X = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 32))])
    halves_and_noise = [Gaussian().on(range(start, start + 32)) for start in (0, 32, 64)]
    assert MKL(halves_and_noise).fit(X, y).weights_[-1] < 0.01


def test_noise_keeps_weight_only_where_the_optimum_needs_it():
    X, y = blobs(2, 200)  # the classes overlap, and noise lets the SVM memorise samples
    model = MKL(KERNELS).fit(X, y)
    assert model.weights_[-1] > 0.01
    assert model.objective_ < qcqp_optimum([kernel(X) for kernel in KERNELS[:-1]], y, np.ones(200))


def test_a_useless_kernel_is_left_out():
    model = MKL([0.5 * Gaussian(0.1), Gaussian(0.1)]).fit(*blobs(2))
    assert model.weights_.tolist() == [0, 1] and model.kernel_.kernels == (Gaussian(0.1),)


@pytest.mark.parametrize("activation", ["exp", "tanh"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_deep_gradient_equals_finite_differences(n_classes, activation):
    (X, y), rng = blobs(n_classes, 40), np.random.default_rng(0)
    kernel = Layered(
        KERNELS, [rng.uniform(0.1, 0.3, shape) for shape in [(4, 3), (3, 2), (2, 1)]], activation
    )
    objective = Objective(kernel, X, y, np.full(len(y), 2.0), tol=1e-11)
    point = objective.at(kernel)

    def moved(layer, index, by):
        weights = [w.copy() for w in kernel.weights]
        weights[layer][index] += by
        return objective.at(replace(kernel, weights=weights), point).objective

    for layer, gradient in enumerate(objective.gradient(point)):
        for index, slope in np.ndenumerate(gradient):
            assert slope == pytest.approx(
                (moved(layer, index, 1e-5) - moved(layer, index, -1e-5)) / 2e-5, rel=1e-5
            )


def test_layers_follow_the_formula():
    X, _ = blobs(2)
    a, b = (kernel(X) for kernel in KERNELS[:2])
    weights = [np.array([[0.2, 0.9], [0.8, 0.1]]), np.array([[0.3], [0.7]])]
    for name, sigma in {"exp": lambda t: np.exp(t - 1), "tanh": np.tanh}.items():
        expected = sigma(0.3 * sigma(0.2 * a + 0.8 * b) + 0.7 * sigma(0.9 * a + 0.1 * b))
        np.testing.assert_allclose(Layered(KERNELS[:2], weights, name)(X), expected)
    assert definiteness(Layered(KERNELS[:2], weights), X).positive


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model", [MKL(KERNELS), DeepMKL(KERNELS, hidden_layer_sizes=(3, 2))], ids=["MKL", "deep"]
)
def test_objective_falls_and_the_saved_model_is_an_svm_with_a_form(model, n_classes, tmp_path):
    X, y = blobs(n_classes, 120)
    y = np.array(list("abc"))[y]
    model.fit(X[:60], y[:60])
    assert model.n_iter_ > 2 and (np.diff(model.objective_curve_) < 0).all()
    assert model.objective_ == pytest.approx(model.objective_curve_[-1], rel=1e-3)

    Expansion.of(model).save(tmp_path / "model.npz")
    loaded = Expansion.load(tmp_path / "model.npz")
    K = evaluate(
        loaded.kernel.form(tuple(range(6))),
        lambda r: sum(r.g(X[:, None, c], X[:60, c], 0) for c in r.columns),
    )
    peer = PeerSVC(kernel="precomputed", tol=1e-6).fit(K[:60], y[:60])
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(K), atol=1e-3)
    np.testing.assert_array_equal(loaded.predict(X), peer.predict(K))


def test_kernels_that_are_not_positive_definite():
    X, y = blobs(2)
    assert MKL([Triangular(), Sigmoid(0.1), Gaussian()]).fit(X, y).score(X, y) > 0.9


def test_search_reaches_each_kernel():
    search = GridSearchCV(MKL([Gaussian(), Gaussian().on([4])]), {"k1__gamma": [1e3, 0.1]}, cv=2).fit(
        *blobs(2)
    )
    assert search.best_estimator_.kernel_.kernels[0] == Gaussian(0.1)


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="after 1 steps the gap is"):
        MKL(KERNELS, max_iter=1).fit(*blobs(2))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MKL([]), "made of kernels"),
        (MKL(Gaussian()), "made of kernels"),
        (MKL([Linear().on([9])]), "no column 9"),
        (MKL(C=0), "C must be"),
        (DeepMKL(hidden_layer_sizes=(0,)), "hidden_layer_sizes must be a whole number from 1"),
        (DeepMKL(activation="relu"), "activation must be"),
        (DeepMKL([Linear()]), "overflow"),
    ],
)
def test_bad_input_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*blobs(2))


INEXACT = {
    f"check_sample_weight_equivalence_on_{kind}_data": "gamma='scale' ignores weights, and tol is above 1e-7"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks([MKL(), DeepMKL()], expected_failed_checks=lambda _: INEXACT)
def test_estimator_conventions(estimator, check):
    check(estimator)
