"""What every machine on the dual solvers promises: scikit-learn's conventions, and sense on awkward data."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from kernsil.algorithms import FDKM, SVC, SVR, Expansion, GiniSVM, KernelLogisticRegression
from kernsil.algorithms.kernels import HistogramIntersection, Sigmoid

MACHINES = [SVC(), SVC(multi_class="ovr"), SVR(), KernelLogisticRegression(), GiniSVM(), FDKM()]
X, y = make_blobs(90, centers=[[-2, 0], [2, 0], [0, 3]], cluster_std=0.7, random_state=0)

WEIGHTS = (
    'gamma="scale" ignores weights, as in scikit-learn, and the check is tighter than the default tol; '
    "it passes with a fixed gamma and a tight tol"
)
ORDER = "a frame's label depends on the frames before it"
WEIGHT_CHECKS = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
]
ORDER_CHECKS = ["check_methods_sample_order_invariance", "check_methods_subset_invariance"]


@pytest.fixture(params=MACHINES, ids=repr)
def machine(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(machine):
    stateful = isinstance(machine, FDKM)
    expected = dict.fromkeys(ORDER_CHECKS, ORDER) if stateful else dict.fromkeys(WEIGHT_CHECKS, WEIGHTS)
    results = check_estimator(machine, expected_failed_checks=expected, on_fail=None)
    assert not {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}


@pytest.mark.parametrize("machine", MACHINES[:-1], ids=repr)
def test_weights_are_repeats(machine):
    machine = clone(machine).set_params(gamma=0.3, tol=1e-10)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = Expansion.of(clone(machine).fit(X, y, counts))
    repeated = Expansion.of(machine.fit(X.repeat(counts, axis=0), y.repeat(counts)))
    np.testing.assert_allclose(weighted.scores(X), repeated.scores(X), atol=1e-7)


def test_the_saved_expansion_predicts_the_same(machine, tmp_path):
    Expansion.of(machine.fit(X, y)).save(tmp_path / "model.npz")
    assert (Expansion.load(tmp_path / "model.npz").predict(X) == machine.predict(X)).all()


def test_a_solver_that_is_cut_short_warns(machine):
    with pytest.warns(ConvergenceWarning, match="did not converge: after 2 steps"):
        machine.set_params(max_iter=2).fit(X, y)


def test_one_class(machine):
    if is_classifier(machine):
        with pytest.raises(ValueError, match="one class only: 4"):
            machine.fit(X, np.full(len(X), 4))
    else:
        np.testing.assert_allclose(machine.fit(X, np.full(len(X), 4)).predict(X), 4)


def test_a_constant_column_changes_nothing(machine):
    machine.set_params(gamma=0.3, tol=1e-7)
    padded = np.column_stack([X, np.full(len(X), 1e6)])
    expected = Expansion.of(clone(machine).fit(X, y)).scores(X)
    np.testing.assert_allclose(Expansion.of(machine.fit(padded, y)).scores(padded), expected, atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_constant_columns_alone_give_the_commonest_label(machine):
    predicted = machine.fit(np.ones((20, 2)), [0, 2, 1, 1] + [1] * 16).predict(np.ones((3, 2)))
    np.testing.assert_allclose(predicted, 1, atol=0.11)


@pytest.mark.filterwarnings("error")
def test_an_indefinite_kernel_reaches_a_useful_stationary_point(machine):
    kernel = Sigmoid(0.1, -1)
    centred = kernel(X) - kernel(X).mean(axis=0)
    assert np.linalg.eigvalsh(centred - centred.mean(axis=1, keepdims=True))[0] < -0.1
    peer = (svm.SVC if is_classifier(machine) else svm.SVR)(kernel="sigmoid", gamma=0.1, coef0=-1).fit(X, y)
    assert machine.set_params(kernel=kernel).fit(X, y).score(X, y) > peer.score(X, y) - 0.02


def test_a_histogram_kernel_refuses_negative_input(machine):
    machine.set_params(kernel=HistogramIntersection())
    with pytest.raises(ValueError, match="Negative values"):
        machine.fit(X, y)
    with pytest.raises(ValueError, match="Negative values"):
        machine.fit(np.abs(X), y).predict(X)


def test_bad_inputs_get_one_line(machine):
    holed = X.copy()
    holed[3, 1] = np.nan
    with pytest.raises(ValueError, match=r"^X contains NaN at row 3, column 1$"):
        machine.fit(holed, y)
    with pytest.raises(ValueError, match="90 samples, but y has 89"):
        machine.fit(X, y[1:])
    with pytest.raises(ValueError, match="X has 1 features"):
        machine.fit(X, y).predict(X[:, :1])
