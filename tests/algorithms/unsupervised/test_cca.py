import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from sklearn import cross_decomposition
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernsil.algorithms import CCA, Expansion, KernelCCA
from kernsil.algorithms.kernels import Gaussian, Linear, Precomputed, RandomWalk, Subsequence
from kernsil.silicon import quantize

RNG = np.random.default_rng(0)
HIDDEN = RNG.normal(size=(200, 3))
X, Y = (HIDDEN @ np.linalg.qr(RNG.normal(size=(d, 3)))[0].T + RNG.normal(5, 0.1, (200, d)) for d in (6, 4))


@parametrize_with_checks([CCA(1), KernelCCA(1)])
def test_estimator_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_cca_equals_the_closed_form(alpha):
    C = np.cov(X.T, Y.T, bias=True)
    C += alpha * np.diag(C.diagonal())
    values, vectors = eigh(C[:6, 6:] @ np.linalg.solve(C[6:, 6:], C[6:, :6]), C[:6, :6])
    model = CCA(4, alpha=alpha).fit(X, Y)
    wanted = vectors[:, :1:-1] / (X @ vectors[:, :1:-1]).std(axis=0)
    np.testing.assert_allclose(model.x_weights_ * np.sign(model.x_weights_[0] * wanted[0]), wanted, rtol=1e-6)
    np.testing.assert_allclose(model.transform(X, Y)[1], (Y - Y.mean(axis=0)) @ model.y_weights_, atol=1e-10)
    np.testing.assert_allclose(model.correlations(X, Y), model.correlations_)
    if not alpha:
        np.testing.assert_allclose(model.correlations_**2, values[:1:-1], atol=1e-10)
        peer = cross_decomposition.CCA(1, tol=1e-14, max_iter=10**5).fit_transform(X, Y)
        assert model.correlations_[0] == pytest.approx(np.corrcoef(*np.squeeze(peer))[0, 1])


def test_constant_dependent_and_tiny_columns_change_nothing():
    awkward = np.column_stack([X * np.logspace(-9, 9, 6), np.full(200, 0.1), X[:, 0] - X[:, 1]])
    np.testing.assert_allclose(
        CCA(3).fit(awkward, Y).transform(awkward), CCA(3).fit(X, Y).transform(X), atol=1e-7
    )


def test_kernel_cca_equals_the_generalised_eigenproblem():
    centring, zero = np.eye(60) - 1 / 60, np.zeros((60, 60))
    K, L = (centring @ Gaussian(gamma)(view[:60]) @ centring for gamma, view in ((0.05, X), (0.1, Y)))
    K2, L2 = (np.linalg.matrix_power(gram + 0.3 * np.eye(60), 2) for gram in (K, L))
    vectors = eigh(np.block([[zero, K @ L], [L @ K, zero]]), np.block([[K2, zero], [zero, L2]]))[1][:, :-4:-1]
    model = KernelCCA(3, kernel=Gaussian(0.05), kernel_y=Gaussian(0.1), kappa=0.3).fit(X[:60], Y[:60])
    ours, wanted = np.vstack(model.transform(X[:60], Y[:60])), (K @ vectors[:60], L @ vectors[60:])
    wanted = np.vstack([projection / projection.std(axis=0) for projection in wanted])
    np.testing.assert_allclose(ours * np.sign(ours[0] * wanted[0]), wanted, atol=1e-7)


def test_a_linear_kernel_tends_to_cca():
    ours = KernelCCA(3, kernel=Linear(), kappa=1e-8).fit(X[:150], Y[:150]).transform(X[150:], Y[150:])
    np.testing.assert_allclose(ours, CCA(3).fit(X[:150], Y[:150]).transform(X[150:], Y[150:]), atol=1e-5)


def test_only_the_kernel_finds_a_curved_relation():
    curved = HIDDEN[:, 0] ** 2
    search = GridSearchCV(KernelCCA(1), {"kernel__gamma": [1e-6, 0.2], "kappa": [0.1, 1]}, cv=2)
    assert search.fit(HIDDEN[:150], curved[:150]).score(HIDDEN[150:], curved[150:]) > 0.9
    assert abs(CCA(1).fit(HIDDEN[:150], curved[:150]).score(HIDDEN[150:], curved[150:])) < 0.4


@pytest.mark.parametrize("model", [CCA(3), KernelCCA(3, kernel=Gaussian(0.01))], ids=["linear", "kernel"])
def test_matching_change_scores_and_both_expansions(model, tmp_path):
    table = pd.DataFrame(Y, columns=list("abcd"))
    model.fit(X[:150], table[:150])
    order = np.roll(np.arange(50), 7)
    assert np.mean(order[model.match(X[150:], Y[150:][order])] == np.arange(50)) > 0.85
    assert np.mean(model.match(X[150:], Y[150:][order], view=1) == order) > 0.85
    changed = np.arange(50) < 15
    later = np.where(changed[:, None], Y[150:][order], Y[150:])
    assert roc_auc_score(changed, model.change_scores(X[150:], later)) > 0.98

    model.to_expansion(view=1).save(tmp_path / "y.npz")
    np.testing.assert_allclose(
        Expansion.load(tmp_path / "y.npz").predict(table[list("dcba")]), model.project(Y, 1)
    )
    np.testing.assert_allclose(quantize(model, X, bits=12).predict(X), model.transform(X), atol=0.02)


def test_strings_against_graphs_equal_their_precomputed_matrices():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), 8)) for _ in range(12)]
    graphs = [(A := np.triu(rng.random((n, n)) < 0.6, 1)) + A.T for n in rng.integers(3, 7, 12)]
    K, L = Subsequence(2)(words), RandomWalk(0.02)(graphs)
    direct = KernelCCA(kernel=Subsequence(2), kernel_y=RandomWalk(0.02)).fit(words[:9], graphs[:9])
    given = KernelCCA(kernel=Precomputed()).fit(K[:9, :9], L[:9, :9])
    np.testing.assert_allclose(
        direct.transform(words[9:], graphs[9:]), given.transform(K[9:, :9], L[9:, :9]), atol=1e-7
    )


@pytest.mark.parametrize("machine", [CCA, KernelCCA])
def test_views_of_unequal_length_are_refused(machine):
    for method in (machine().fit, machine().fit(X, Y).change_scores):
        with pytest.raises(ValueError, match="X has 200 samples and y has 199"):
            method(X, Y[1:])


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="poorer view has rank 4"):
        CCA(5).fit(X, Y)
    with pytest.raises(ValueError, match="kappa must"):
        KernelCCA(kappa=0).fit(X, Y)
    with pytest.raises(ValueError, match="view must"):
        CCA().fit(X, Y).to_expansion(view=2)
    with pytest.warns(UserWarning, match="set alpha"):
        CCA().fit(X[:9], Y[:9])


def test_a_column_that_is_constant_but_for_rounding_counts_for_nothing():
    padded = np.c_[X, np.where(Y[:, 0] > 5, 0.1 + 0.2, 0.3)]
    model = CCA().fit(padded, Y)
    np.testing.assert_allclose(model.transform(padded), CCA().fit(X, Y).transform(X), atol=1e-9)
    assert quantize(model, padded).report.relative_error < 0.02


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
def test_shares_that_sum_to_one_in_float32_are_dependent_too(table):
    views = [view / view.sum(axis=1, keepdims=True) for view in (X, Y)]
    single, double = CCA().fit(*(table(view.astype(np.float32)) for view in views)), CCA().fit(*views)
    np.testing.assert_allclose(single.x_weights_, double.x_weights_, atol=0.01)
    np.testing.assert_allclose(single.y_weights_, double.y_weights_, atol=0.01)
