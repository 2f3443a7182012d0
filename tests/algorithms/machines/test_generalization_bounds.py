import cvxpy as cp
import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import load_iris, make_moons

from kernsil.algorithms import SVC, IncrementalSVC, KernelRidge, generalization_bounds, sparsify
from kernsil.algorithms.kernels import Gaussian, Linear, Triangular
from kernsil.algorithms.machines.bounds import finite_class_bound, squared_radius, vc_bound

X, y = make_moons(400, noise=0.15, random_state=0)


def test_the_formulas():
    assert finite_class_bound(1000, 10) == pytest.approx(np.sqrt(0.002 * np.log(2 * 1024 / 0.05)))
    assert vc_bound(1000, 20, 0.01) == pytest.approx(np.sqrt((20 * (np.log(100) + 1) + np.log(400)) / 1000))
    assert vc_bound(100, 10**6) >= vc_bound(100, 150) > 1


@pytest.mark.parametrize("kernel", [Linear(), Gaussian(1.0), Triangular()], ids=repr)
def test_the_radius_is_the_smallest_enclosing_spheres(kernel):
    centring = np.eye(80) - 1 / 80
    gram, a = centring @ kernel(X[:80]) @ centring, cp.Variable(80, nonneg=True)
    spread = cp.Maximize(gram.diagonal() @ a - cp.quad_form(a, cp.psd_wrap(gram)))
    smallest = cp.Problem(spread, [cp.sum(a) == 1]).solve(cp.CLARABEL)
    assert smallest - 1e-7 <= squared_radius(kernel, X[:80]) <= smallest * 1.001


def test_a_problem_that_can_be_solved_by_hand():
    line, sides = np.array([[-5.0], [-2], [2], [4], [6]]), list("aabbb")
    bounds = generalization_bounds(SVC(Linear(), C=100).fit(line, sides), line, sides, bits=8)
    assert (bounds.margin, bounds.radius) == pytest.approx((2, 5.5))
    assert (bounds.vc_dimension, bounds.leave_one_out, bounds.margin_error) == (9, 0.4, 0)
    assert bounds.finite_class == finite_class_bound(5, 8 * 5)


def test_the_bounds_hold():
    model = IncrementalSVC(Gaussian(1.0), C=1).fit(X, y)
    bounds = generalization_bounds(model, X, y)
    assert model.leave_one_out().error <= bounds.leave_one_out == len(model.support_) / 400
    assert bounds.training_error == pytest.approx(1 - model.score(X, y))
    assert 1 - model.score(*make_moons(2000, noise=0.15, random_state=1)) < bounds.vc < 1


def test_counting_support_vectors_bounds_nothing_after_sparsifying():
    assert generalization_bounds(sparsify(SVC().fit(X, y), X, budget=10), X, y).leave_one_out is None


def test_one_pair_of_a_vote_is_the_two_class_machine():
    X, y = load_iris(return_X_y=True)
    peer = svm.SVC(gamma=0.3, tol=1e-8)
    pair = generalization_bounds(peer.fit(X, y), X, y, classes=(2, 1))
    with pytest.raises(ValueError, match="one pair at a time"):
        generalization_bounds(peer, X, y)
    alone = generalization_bounds(peer.fit(X[50:], y[50:]), X[50:], y[50:])
    assert vars(pair) == pytest.approx(vars(alone), rel=1e-5)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="classifier"):
        generalization_bounds(KernelRidge().fit(X, y), X, y)
    with pytest.raises(ValueError, match="model's labels"):
        generalization_bounds(SVC().fit(X, y), X, y + 1)
    with pytest.raises(ValueError, match="delta"):
        generalization_bounds(SVC().fit(X, y), X, y, delta=5)


def test_a_precomputed_matrix_gives_its_kernels_bounds():
    direct, given = (
        generalization_bounds(SVC(kernel, tol=1e-9).fit(samples, y), samples, y)
        for kernel, samples in [(Gaussian(1.0), X), ("precomputed", Gaussian(1.0)(X))]
    )
    assert vars(given) == pytest.approx(vars(direct) | {"finite_class": np.inf}, rel=1e-4)
