import numpy as np
import pytest
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernsil.algorithms import SVC, Expansion, KernelPCA
from kernsil.algorithms.kernels import Gaussian, Precomputed, RandomWalk, Sigmoid, Subsequence, Triangular
from kernsil.silicon import quantize

TURN = np.linspace(0.5, 3 * np.pi, 60)
ARM = TURN[:, None] * np.column_stack([np.cos(TURN), np.sin(TURN)])
SPIRALS, SIDES = np.vstack([ARM, -ARM]), np.repeat([0, 1], 60)
PROBES = np.random.default_rng(0).uniform(-9, 9, (200, 2))


def moved(points, scale):
    return scale * points @ [[0.6, 0.8], [-0.8, 0.6]] + [30, -7]


def assert_equal_up_to_sign(ours, theirs):
    np.testing.assert_allclose(ours * np.sign(np.sum(ours * theirs, axis=0)), theirs, atol=1e-8)


@parametrize_with_checks([KernelPCA(), KernelPCA(2, kernel=Triangular(), scale_invariant=True)])
def test_estimator_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_components", "n"), [(5, 1100), (30, 300)], ids=["iterative", "direct"])
@pytest.mark.parametrize(
    "params", [{"kernel": "rbf", "gamma": 0.1}, {"kernel": "poly", "gamma": 0.1, "coef0": 1}]
)
def test_equals_scikit_learn(digits, n_components, n, params):
    X, new = digits[0][:n], digits[2]
    ours = KernelPCA(n_components, **params).fit(X)
    peer = decomposition.KernelPCA(n_components, eigen_solver="dense", **params).fit(X)
    assert_equal_up_to_sign(ours.transform(new), peer.transform(new))
    np.testing.assert_allclose(ours.eigenvalues_, peer.eigenvalues_)


def test_the_linear_kernel_is_plain_pca_with_constant_columns_left_out(digits):
    X, new = digits[0][:300], digits[2]
    rank = np.linalg.matrix_rank(X - X.mean(axis=0))
    ours, peer = KernelPCA().fit(X), decomposition.PCA(rank, svd_solver="full").fit(X)
    assert rank < 64
    assert_equal_up_to_sign(ours.transform(new), peer.transform(new))
    np.testing.assert_allclose(ours.explained_variance_ratio_, peer.explained_variance_ratio_, atol=1e-12)
    assert not KernelPCA(3).fit_transform(SPIRALS)[:, 2].any()


@pytest.mark.parametrize("power", [0.5, 1, 1.5])
@pytest.mark.parametrize("scale", [0.1, 10])
def test_triangular_machines_ignore_scale_rotation_and_shift(scale, power):
    pca = KernelPCA(6, kernel=Triangular(power), scale_invariant=True)
    before = pca.fit(SPIRALS).transform(PROBES)
    np.testing.assert_allclose(
        pca.fit(moved(SPIRALS, scale)).transform(moved(PROBES, scale)), before, atol=1e-9
    )

    plain = SVC(Triangular(power), C=1, tol=1e-9).fit(SPIRALS, SIDES)
    scaled = SVC(Triangular(power), C=1 / scale**power, tol=1e-9).fit(moved(SPIRALS, scale), SIDES)
    assert plain.score(SPIRALS, SIDES) > 0.95
    np.testing.assert_allclose(
        scaled.decision_function(moved(PROBES, scale)), plain.decision_function(PROBES), atol=1e-6
    )


@pytest.mark.parametrize("scale", [0.1, 10])
def test_gaussian_machines_change_with_scale(scale):
    pca, svc = KernelPCA(6, kernel=Gaussian(0.5), scale_invariant=True), SVC(Gaussian(0.5))
    before, after = (np.abs(pca.fit(s * SPIRALS).transform(s * PROBES)) for s in (1, scale))
    assert np.linalg.norm(after - before) > 0.5 * np.linalg.norm(before)
    before, after = (svc.fit(s * SPIRALS, SIDES).decision_function(s * PROBES) for s in (1, scale))
    assert np.linalg.norm(after - before) > 0.5 * np.linalg.norm(before)


def test_the_expansion_holds_the_centring_and_runs_in_integers():
    pipeline = make_pipeline(StandardScaler(), KernelPCA(3, kernel="rbf")).fit(SPIRALS)
    wanted = pipeline.transform(SPIRALS)
    np.testing.assert_allclose(wanted.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(Expansion.of(pipeline).predict(SPIRALS), wanted, atol=1e-12)
    np.testing.assert_allclose(quantize(pipeline, SPIRALS, bits=10).predict(SPIRALS), wanted, atol=0.01)


def test_strings_graphs_and_precomputed_matrices():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abc"), 8)) for _ in range(12)]
    graphs = [(A := np.triu(rng.random((n, n)) < 0.6, 1)) + A.T for n in rng.integers(3, 7, 12)]
    for kernel, samples in [(Subsequence(2), words), (RandomWalk(0.02), graphs)]:
        gram = kernel(samples)
        wanted = decomposition.KernelPCA(2, kernel="precomputed").fit(gram[:9, :9]).transform(gram[9:, :9])
        assert_equal_up_to_sign(KernelPCA(2, kernel=kernel).fit(samples[:9]).transform(samples[9:]), wanted)
        assert_equal_up_to_sign(
            KernelPCA(2, kernel=Precomputed()).fit(gram[:9, :9]).transform(gram[9:, :9]), wanted
        )


def test_mistakes_are_named():
    with pytest.warns(UserWarning, match="indefinite"):
        KernelPCA(kernel=Sigmoid(1.0)).fit(SPIRALS)
    with pytest.raises(ValueError, match="no variance"):
        KernelPCA(2).fit(np.full((300, 3), 0.1))
    with pytest.raises(ValueError, match="n_components must"):
        KernelPCA(0).fit(SPIRALS)
