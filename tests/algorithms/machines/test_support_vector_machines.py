"""SVC and SVR against scikit-learn, and the arguments that all estimators share."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kernsil.algorithms import SVC, SVR, Expansion
from kernsil.algorithms.kernels import Gaussian, Laplacian, Linear, Subsequence, Triangular

X, y = load_iris(return_X_y=True)
X = StandardScaler().fit_transform(X + np.random.default_rng(0).normal(0, 0.01, X.shape))
NAMED = [
    {},
    {"kernel": "rbf", "gamma": "auto"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": 0.5},
    {"kernel": "sigmoid", "gamma": 0.02},
]


def close(actual, expected):
    """To what LIBSVM's single-precision cache allows."""
    np.testing.assert_allclose(actual, expected, atol=2e-4 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("named", NAMED, ids=str)
@pytest.mark.parametrize("rows", [slice(None), slice(50, None)], ids=["three classes", "two classes"])
@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_svc_is_scikit_learns(named, rows, shape):
    labels = np.array(["c", "a", "b"])[y[rows]]
    weights = np.random.default_rng(1).uniform(0.5, 2, len(labels))
    ours, theirs = (
        cls(C=3, tol=1e-8, class_weight={"a": 2}, decision_function_shape=shape, **named).fit(
            X[rows], labels, weights
        )
        for cls in (SVC, svm.SVC)
    )
    close(ours.decision_function(X), theirs.decision_function(X))
    close(ours.intercept_, theirs.intercept_)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert ours.support_.tolist() == theirs.support_.tolist()
    assert ours.n_support_.tolist() == theirs.n_support_.tolist()
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=0.02)


@pytest.mark.parametrize("named", NAMED, ids=str)
def test_svr_is_scikit_learns(named):
    inputs, values = (
        StandardScaler().fit_transform(a.reshape(442, -1)) for a in load_diabetes(return_X_y=True)
    )
    weights = np.random.default_rng(1).uniform(0.5, 2, 200)
    ours, theirs = (
        cls(C=0.5, epsilon=0.2, tol=1e-7, **named).fit(inputs[:200], values[:200, 0], weights)
        for cls in (SVR, svm.SVR)
    )
    close(ours.predict(inputs), theirs.predict(inputs))
    assert ours.support_.tolist() == theirs.support_.tolist()


def test_one_vs_rest_is_one_machine_a_class():
    ours = SVC(multi_class="ovr", tol=1e-8).fit(X, y)
    close(ours.decision_function(X), OneVsRestClassifier(svm.SVC(tol=1e-8)).fit(X, y).decision_function(X))
    with pytest.raises(ValueError, match="decision_function_shape must be 'ovr'"):
        SVC(multi_class="ovr", decision_function_shape="ovo").fit(X, y)


def test_balanced_classes_and_linear_weights():
    ours, theirs = (
        cls(kernel="linear", class_weight="balanced", tol=1e-8).fit(X[30:], y[30:]) for cls in (SVC, svm.SVC)
    )
    close(ours.coef_, theirs.coef_)
    assert not hasattr(SVC().fit(X, y), "coef_")


def test_the_hard_margin_of_two_points_is_their_bisector():
    model = SVC(Linear(), C=np.inf).fit([[0, 0], [0.02, 0], [5, 5]], [0, 1, 1])
    close([*model.coef_[0], *model.intercept_], [100, 0, -1])


@pytest.mark.parametrize("inputs", [[[0], [1], [2]], [[0], [0], [2]]])
def test_a_hard_margin_that_does_not_exist_is_refused(inputs):
    with pytest.raises(ValueError, match="does not separate"):
        SVC(Linear(), C=np.inf).fit(inputs, [0, 1, 0])


def test_a_triangular_kernel_is_free_of_scale():
    small, large = (
        SVC(Triangular(), C=10, tol=1e-8).fit(X, y),
        SVC(Triangular(), C=0.1, tol=1e-8).fit(100 * X, y),
    )
    close(small.decision_function(X), large.decision_function(100 * X))


def test_a_precomputed_kernel_cross_validates_like_its_source():
    expected = cross_val_score(SVC(Gaussian(2)), X, y)
    assert cross_val_score(SVC("precomputed"), Gaussian(2)(X), y).tolist() == expected.tolist()


def test_strings():
    words, labels = ["cat", "cart", "scat", "dog", "dodge", "doing"], [0, 0, 0, 1, 1, 1]
    kernel, new = Subsequence(length=2), ["cats", "dogs"]
    peer = svm.SVC(kernel="precomputed", C=50, tol=1e-8).fit(kernel(words), labels)
    model = SVC(kernel, C=50, tol=1e-8).fit(words, labels)
    close(model.decision_function(new), peer.decision_function(kernel(new, words)))


def test_sparse_input_is_dense_input():
    model = SVC().fit(sparse.csr_array(X), y)
    assert (model.decision_function(sparse.coo_matrix(X)) == SVC().fit(X, y).decision_function(X)).all()


def test_column_names_reach_the_expansion():
    table = pd.DataFrame(X, columns=list("abcd"))
    model = SVC().fit(table, y)
    assert (Expansion.of(model).predict(table[list("dcba")]) == model.predict(table)).all()
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[list("dcba")])


@pytest.mark.parametrize("model", [SVC(), SVC("rbf", gamma=3), SVC(Gaussian())], ids=repr)
def test_a_search_reaches_kernel_gamma(model):
    grid = [100.0, 0.2, 1e-5]
    ours = GridSearchCV(make_pipeline(StandardScaler(), model), {"svc__kernel__gamma": grid}).fit(X, y)
    theirs = GridSearchCV(make_pipeline(StandardScaler(), svm.SVC()), {"svc__gamma": grid}).fit(X, y)
    assert ours.best_estimator_[-1].kernel_ == Gaussian(0.2)
    assert ours.best_score_ == theirs.best_score_


def test_a_named_kernel_takes_parameters_that_have_no_shorthand():
    assert SVC("laplacian", gamma=2).set_params(kernel__norm=1).fit(X, y).kernel_ == Laplacian(2, norm=1)
    assert SVC("anova").set_params(kernel__degree=3).fit(X, y).kernel_.degree == 3
    with pytest.raises(ValueError, match="Invalid parameter 'gamma'"):
        SVC("linear").set_params(kernel__gamma=1)


def test_a_fitted_model_does_not_follow_its_kernel_argument():
    model = SVC(Laplacian(1.0)).fit(X, y)
    before = model.decision_function(X)
    assert (model.set_params(kernel__gamma=9.0).decision_function(X) == before).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(C=0), "C must be"),
        (SVR(C=np.inf), "C must be"),
        (SVR(epsilon=-1), "epsilon must be"),
        (SVC(tol=0), "tol must be"),
        (SVC(max_iter=0), "max_iter must be"),
        (SVC("rfb"), "kernel must be a Kernel"),
        (SVC("cauchy", gamma=2), "no gamma; its parameters are sigma"),
        (SVC(Gaussian(), gamma=2), "set kernel__gamma"),
    ],
    ids=repr,
)
def test_bad_arguments_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_a_failed_fit_leaves_no_stale_model():
    model = SVC().fit(X, y)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, np.full(len(X), 7))
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_rows_of_no_weight_are_as_if_absent():
    weighted, absent = SVC(tol=1e-8).fit(X, y, y != 0), SVC(tol=1e-8).fit(X[50:], y[50:])
    assert weighted.classes_.tolist() == [1, 2]
    assert weighted.kernel_ == absent.kernel_
    close(weighted.decision_function(X), absent.decision_function(X))
