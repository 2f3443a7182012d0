"""Each dual against cvxpy, and the solvers' own invariants."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from kernsil.algorithms.kernels import Gaussian, Linear, Polynomial, Triangular
from kernsil.algorithms.readouts import Gini
from kernsil.algorithms.solvers.cache import GramRows, KernelCache
from kernsil.algorithms.solvers.dual import solve
from kernsil.algorithms.solvers.gini import solve_gini
from kernsil.algorithms.solvers.potentials import entropy, gini, hinge, tube

KERNELS = [Gaussian(0.3), Linear(), Polynomial(2, 0.3, 1.0), Triangular()]
TIGHT = 1e-9


def problem(kernel, n=70, n_classes=2, seed=0):
    """Overlapping classes, with a duplicate row and uneven weights: X, K, labels, C and soft labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % n_classes
    X = rng.normal(size=(n, 4)) + 1.2 * np.eye(n_classes, 4)[labels]
    X[1] = X[0]
    soft = 0.6 * np.eye(n_classes)[labels] + 0.4 * rng.dirichlet(np.ones(n_classes), n)
    return X, kernel(X), labels, rng.uniform(0.5, 5, n), soft


def energy(K, beta):
    """½ βᵀKβ for Σβ = 0, through the centred matrix, which is definite for every kernel here."""
    H = np.eye(len(K)) - 1 / len(K)
    values, vectors = np.linalg.eigh(H @ K @ H)
    return cp.sum_squares((vectors * np.sqrt(values.clip(0))).T @ beta) / 2


def minimum(objective, constraints):
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")


def assert_optimal(solution, expected):
    assert solution.converged
    assert solution.objective == pytest.approx(expected, rel=1e-6)
    assert np.abs(solution.coef.sum(axis=0)).max() < 1e-7


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
class TestAgainstCvxpy:
    def test_soft_margin(self, kernel):
        _, K, labels, C, _ = problem(kernel)
        a, y = cp.Variable(len(C)), 2.0 * labels - 1
        expected = minimum(energy(K, cp.multiply(y, a)) - cp.sum(a), [a >= 0, a <= C, y @ a == 0])
        assert_optimal(solve(K, hinge(labels == 1, C), tol=TIGHT), expected)

    def test_hard_margin(self, kernel):
        X = problem(kernel)[0]
        y = np.sign(X[:, 0])
        X[:, 0] += 0.2 * y
        a, K = cp.Variable(len(y)), kernel(X)
        expected = minimum(energy(K, cp.multiply(y, a)) - cp.sum(a), [a >= 0, y @ a == 0])
        solution = solve(K, hinge(y > 0, np.full(len(y), np.inf)), tol=TIGHT)
        assert_optimal(solution, expected)
        assert (y * (K @ solution.coef + solution.bias)).min() == pytest.approx(1)

    @pytest.mark.parametrize("epsilon", [0, 0.3])
    def test_regression(self, kernel, epsilon):
        X, K, _, C, _ = problem(kernel)
        beta, y = cp.Variable(len(C)), np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
        objective = energy(K, beta) - y @ beta + epsilon * cp.norm1(beta)
        expected = minimum(objective, [cp.abs(beta) <= C, cp.sum(beta) == 0])
        assert_optimal(solve(K, tube(y, C, epsilon), tol=TIGHT), expected)

    @pytest.mark.parametrize("hard", [True, False])
    def test_logistic(self, kernel, hard):
        _, K, labels, C, soft = problem(kernel)
        p, target = cp.Variable(len(C)), 1.0 * labels if hard else soft[:, 1]
        beta = cp.multiply(C, target - p)
        expected = minimum(energy(K, beta) - C @ (cp.entr(p) + cp.entr(1 - p)), [cp.sum(beta) == 0])
        solution = solve(K, entropy(target, C), tol=1e-7)
        assert_optimal(solution, expected)
        np.testing.assert_allclose(expit(K @ solution.coef + solution.bias), p.value, atol=1e-3)

    def test_two_class_gini(self, kernel):
        _, K, labels, C, _ = problem(kernel)
        a, y, gamma = cp.Variable(len(C)), 2.0 * labels - 1, 0.4
        objective = energy(K, cp.multiply(y * C, a)) - 4 * gamma * C @ (a - a**2)
        expected = minimum(objective, [a >= 0, a <= 1, (y * C) @ a == 0])
        assert_optimal(solve(K, gini(1.0 * labels, C, 8 * gamma), tol=TIGHT), expected)

    @pytest.mark.parametrize("hard", [True, False])
    def test_multi_class_gini(self, kernel, hard):
        _, K, labels, C, soft = problem(kernel, n_classes=4)
        y, gamma = np.eye(4)[labels] if hard else soft, 0.7
        P = cp.Variable(y.shape, nonneg=True)
        lam = cp.multiply(C[:, None], y - P)
        objective = energy(K, lam) + gamma * cp.sum(C @ P**2)
        expected = minimum(objective, [cp.sum(lam, axis=0) == 0, cp.sum(lam, axis=1) == 0])
        solution = solve_gini(GramRows(K), y, C, 2 * gamma, tol=TIGHT)
        assert_optimal(solution, expected)
        fitted = Gini(2 * gamma).probabilities(K @ solution.coef + solution.bias)
        np.testing.assert_allclose(fitted, P.value, atol=1e-3)


def test_the_two_gini_solvers_agree_at_one_depth():
    _, K, _, C, soft = problem(Gaussian(0.3))
    two = solve(K, gini(soft[:, 1], C, 3.0), tol=TIGHT)
    many = solve_gini(GramRows(K), soft, C, 3.0, tol=TIGHT)
    np.testing.assert_allclose(many.coef, np.outer(two.coef, [-1, 1]), atol=1e-6)
    np.testing.assert_allclose(many.bias, [-two.bias, two.bias], atol=1e-6)


@settings(max_examples=60, phases=[Phase.generate])
@given(
    st.sampled_from(KERNELS), st.integers(5, 150), st.integers(2, 5), st.floats(-3, 1.3), st.integers(0, 9999)
)
def test_every_machine_fits_the_probabilities_that_its_coefficients_imply(kernel, n, n_classes, log_C, seed):
    _, K, labels, C, _ = problem(kernel, n, n_classes, seed)
    y, C = np.eye(n_classes)[labels], C * 10**log_C
    many = solve_gini(GramRows(K), y, C, 2.0, tol=1e-5)
    two = solve(K, gini(y[:, 0], C, 2.0), tol=1e-5)
    logistic = solve(K, entropy(y[:, 0], C), tol=1e-4)
    assert many.converged and two.converged and logistic.converged
    for solution, target, readout in [
        (many, y, Gini(2.0).probabilities),
        (two, y[:, 0], lambda f: np.clip(0.5 + f / 2, 0, 1)),
        (logistic, y[:, 0], expit),
    ]:
        implied = target - (solution.coef.T / C).T
        np.testing.assert_allclose(readout(K @ solution.coef + solution.bias), implied, atol=1e-4)


def test_the_smallest_cache_reaches_the_same_optimum():
    X, K, labels, C, soft = problem(Gaussian(0.3), n=200, n_classes=3)
    cache = KernelCache(Gaussian(0.3), X, megabytes=1e-6)
    assert cache.store.shape == (16, 200)
    for potential in hinge(labels == 0, C), tube(X[:, 0], C, 0.1), entropy(soft[:, 0], C):
        assert_optimal(solve(cache, potential, tol=1e-5), solve(K, potential, tol=1e-7).objective)
    small, whole = (solve_gini(gram, soft, C, 2.0, tol=1e-6) for gram in (cache, GramRows(K)))
    np.testing.assert_allclose(small.coef, whole.coef, atol=1e-4)


def test_the_cache_returns_the_right_rows_as_it_evicts():
    X, K, *_ = problem(Linear())
    cache, rng = KernelCache(Linear(), X, megabytes=1e-6), np.random.default_rng(0)
    for _ in range(200):
        rows = rng.choice(len(X), rng.integers(1, 17), replace=False)
        np.testing.assert_allclose(cache.store[cache.slots(rows)], K[rows], atol=1e-12)


def test_a_warm_start_at_the_optimum_takes_no_steps():
    _, K, labels, C, _ = problem(Gaussian(0.3))
    cold = solve(K, hinge(labels == 1, C), tol=TIGHT)
    warm = solve(K, hinge(labels == 1, C), start=cold.coef)
    assert (warm.n_iter, warm.bias) == (0, pytest.approx(cold.bias))
