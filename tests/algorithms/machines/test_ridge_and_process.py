import numpy as np
import pytest
from sklearn import kernel_ridge
from sklearn.datasets import load_diabetes
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernsil.algorithms import Expansion, GaussianProcess, KernelRidge
from kernsil.algorithms.kernels import Gaussian, Precomputed, RandomWalk, Subsequence, Triangular

X, y = load_diabetes(return_X_y=True)
X, y, NEW = 10 * X[:120], y[:120], 10 * X[120:150]
Y = np.column_stack([y, np.log(y)])
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(y))


@parametrize_with_checks(
    [KernelRidge(), KernelRidge("rbf", gamma=0.1, fit_intercept=True), GaussianProcess()]
)
def test_estimator_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("target", [y, y[:, None], Y], ids=["flat", "column", "two"])
def test_ridge_equals_scikit_learn(kernel, target):
    params = {"kernel": kernel, "alpha": 0.3} | ({} if kernel == "linear" else {"gamma": 0.2})
    params |= {"coef0": 1} if kernel == "poly" else {}
    ours, peer = (cls(**params).fit(X, target, WEIGHTS) for cls in (KernelRidge, kernel_ridge.KernelRidge))
    np.testing.assert_allclose(ours.predict(NEW), peer.predict(NEW), atol=1e-8)
    np.testing.assert_allclose(ours.dual_coef_, peer.dual_coef_, atol=1e-7)


def test_ridge_intercept_is_not_penalised_and_a_constant_column_is_harmless():
    padded, new = (np.pad(A, ((0, 0), (0, 1)), constant_values=7) for A in (X, NEW))
    ours = KernelRidge(alpha=2, fit_intercept=True).fit(padded, Y, WEIGHTS)
    np.testing.assert_allclose(ours.predict(new), Ridge(alpha=2).fit(X, Y, WEIGHTS).predict(NEW), atol=1e-8)


def test_a_conditionally_definite_ridge_solves_the_bordered_system_or_warns():
    bordered = np.pad(Triangular()(X) + np.eye(len(X)), (1, 0), constant_values=1)
    bordered[0, 0] = 0
    model = KernelRidge(Triangular(), fit_intercept=True).fit(X, y)
    np.testing.assert_allclose(
        np.r_[model.intercept_, model.dual_coef_], np.linalg.solve(bordered, np.r_[0, y])
    )
    with pytest.warns(UserWarning, match="fit_intercept=True"):
        KernelRidge(Triangular()).fit(X, y)


def test_a_singular_ridge_warns_and_gives_least_squares():
    with pytest.warns(UserWarning, match="raise alpha"):
        model = KernelRidge(alpha=0, fit_intercept=True).fit(X, y)
    np.testing.assert_allclose(model.predict(NEW), LinearRegression().fit(X, y).predict(NEW), rtol=1e-7)


@pytest.mark.parametrize("normalize_y", [False, True])
@pytest.mark.parametrize("alpha", [0.1, 0.1 + WEIGHTS], ids=["one noise", "each its own"])
@pytest.mark.parametrize("target", [y, Y], ids=["flat", "two"])
def test_process_equals_scikit_learn(normalize_y, alpha, target):
    ours = GaussianProcess(3 * Gaussian(1 / 8), alpha=alpha, normalize_y=normalize_y).fit(X, target)
    peer = GaussianProcessRegressor(3 * RBF(2), alpha=alpha, normalize_y=normalize_y, optimizer=None).fit(
        X, target
    )
    for extra in ("return_std", "return_cov"):
        for got, wanted in zip(*(model.predict(NEW, **{extra: True}) for model in (ours, peer)), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-8)
    assert ours.log_marginal_likelihood() == pytest.approx(peer.log_marginal_likelihood(), rel=1e-10)


def test_process_updates_equal_the_batch():
    online, batch = (GaussianProcess(Gaussian(0.1), alpha=0.1, normalize_y=True) for _ in range(2))
    for rows in np.split(np.arange(len(X)), [1, 2, 3, 40, 41]):
        online.partial_fit(X[rows], Y[rows])
    online.partial_fit(X[:2], Y[:2], alpha=2)
    batch.set_params(alpha=np.r_[np.full(len(X), 0.1), 2, 2]).fit(np.r_[X, X[:2]], np.r_[Y, Y[:2]])
    np.testing.assert_allclose(online.predict(NEW, return_std=True), batch.predict(NEW, return_std=True))
    assert online.log_marginal_likelihood() == pytest.approx(batch.log_marginal_likelihood())


def test_process_finds_scikit_learns_hyperparameters():
    ours = GaussianProcess(alpha=1, normalize_y=True, optimize=("alpha", "kernel__gamma")).fit(X, y)
    peer = GaussianProcessRegressor(RBF() + WhiteKernel(), normalize_y=True).fit(X, y)
    assert ours.log_marginal_likelihood() == pytest.approx(peer.log_marginal_likelihood(), abs=1e-3)
    assert ours.alpha_ == pytest.approx(peer.kernel_.k2.noise_level, rel=0.01)
    assert ours.kernel_.gamma == pytest.approx(0.5 / peer.kernel_.k1.length_scale**2, rel=0.01)


@pytest.mark.parametrize("machine", [KernelRidge, GaussianProcess])
def test_strings_graphs_and_precomputed_matrices(machine, tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), 8)) for _ in range(12)]
    graphs = [(A := np.triu(rng.random((n, n)) < 0.6, 1)) + A.T for n in rng.integers(3, 7, 12)]
    for kernel, samples in [(Subsequence(2), words), (RandomWalk(0.01), graphs)]:
        gram = kernel(samples)
        wanted = gram[9:, :9] @ np.linalg.solve(gram[:9, :9] + np.eye(9), y[:9])
        machine(kernel, alpha=1).fit(samples[:9], y[:9]).to_expansion().save(tmp_path / "m.npz")
        np.testing.assert_allclose(Expansion.load(tmp_path / "m.npz").predict(samples[9:]), wanted)
        given = machine(Precomputed(), alpha=1)
        np.testing.assert_allclose(given.fit(gram[:9, :9], y[:9]).predict(gram[9:, :9]), wanted)
        np.testing.assert_allclose(
            cross_val_score(given, gram, y[:12], cv=2),
            cross_val_score(machine(kernel, alpha=1), samples, y[:12], cv=2),
        )


def test_mistakes_are_named():
    model = GaussianProcess(alpha=0.1 + WEIGHTS).fit(X, y)
    for message, mistake in {
        "alpha must be a finite": lambda: KernelRidge(alpha=-1).fit(X, y),
        "Negative values": lambda: KernelRidge("histogram_intersection").fit(X, y),
        "one for each of 120": lambda: GaussianProcess(alpha=[1, 2]).fit(X, y),
        "positive semi-definite": lambda: GaussianProcess(Triangular()).fit(X, y),
        "variance is negative": lambda: GaussianProcess(Triangular(), alpha=1e4).fit(X, y).predict(NEW, True),
        "alpha, kernel__gamma": lambda: GaussianProcess(optimize=["sigma"]).fit(X, y),
        "pass alpha=": lambda: model.partial_fit(X[:1], y[:1]),
        "y has shape": lambda: model.partial_fit(X[:1], Y[:1], alpha=1),
    }.items():
        with pytest.raises(ValueError, match=message):
            mistake()
