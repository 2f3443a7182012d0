"""Every machine takes strings, graphs and Gram matrices, and treats them as it does their feature vectors."""

import networkx as nx
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.svm import SVC as PeerSVC

from kernsil import algorithms
from kernsil.algorithms import MKL, SVC, DeepMKL, Expansion, GaussianProcess, KernelCCA, KernelPCA
from kernsil.algorithms.kernels import (
    Bayesian,
    Gaussian,
    Graphlet,
    Linear,
    Normalized,
    Polynomial,
    Precomputed,
    RandomWalk,
    Sigmoid,
    Subsequence,
)
from kernsil.algorithms.maps import fold
from kernsil.silicon import quantize

rng = np.random.default_rng(0)
y = np.arange(42) % 3
STRINGS = [
    "".join(rng.choice(list("acgt"), rng.integers(8, 14), p=np.roll([0.55, 0.15, 0.15, 0.15], c))) for c in y
]
GRAPHS = [nx.gnp_random_graph(rng.integers(7, 10), 0.2 + 0.2 * c, seed=n) for n, c in enumerate(y)]
VECTORS = rng.normal(size=(42, 3)) + y[:, None]
K = Gaussian(0.3)(VECTORS)
STRUCTURED = {
    "strings": (Normalized(Subsequence(2)), STRINGS),
    "graphlets": (Normalized(Graphlet()), GRAPHS),
    "walks": (0.01 * RandomWalk(0.02), GRAPHS),
}
TIGHT = {"tol": 1e-9}
MACHINES = {
    "SVC": TIGHT, "SVR": TIGHT, "KernelLogisticRegression": TIGHT, "GiniSVM": TIGHT, "KernelRidge": {},
    "GaussianProcess": {"alpha": 0.1}, "IncrementalSVC": {}, "KernelPCA": {"n_components": 2},
}  # fmt: skip


def inputs(kind):
    """A kernel, its samples to train on and to test, and vectors whose products are its values."""
    if kind == "precomputed":
        kernel, train, test, gram = Precomputed(), K[:30, :30], K[30:, :30], K
    else:
        kernel, X = STRUCTURED[kind]
        train, test, gram = X[:30], X[30:], kernel(X)
    values, vectors = np.linalg.eigh(gram)
    return kernel, train, test, vectors * np.sqrt(values.clip(0))


@pytest.mark.parametrize("kind", [*STRUCTURED, "precomputed"])
@pytest.mark.parametrize("name", MACHINES)
def test_machine_equals_its_linear_twin_and_saves(name, kind, tmp_path):
    kernel, train, test, phi = inputs(kind)
    machine = getattr(algorithms, name)
    model = machine(kernel=kernel, **MACHINES[name]).fit(train, y[:30])
    twin = machine(kernel=Linear(), **MACHINES[name]).fit(phi[:30], y[:30])
    Expansion.of(model).save(tmp_path / "model.npz")
    scores = Expansion.load(tmp_path / "model.npz").scores(test)
    np.testing.assert_allclose(scores, Expansion.of(twin).scores(phi[30:]), atol=1e-5)
    method = "transform" if machine is KernelPCA else "predict"
    np.testing.assert_allclose(getattr(model, method)(test), getattr(twin, method)(phi[30:]), atol=1e-5)


@pytest.mark.parametrize("kind", STRUCTURED)
def test_kernel_learning_decoding_and_two_views(kind):
    kernel, train, test, phi = inputs(kind)
    for build in (
        lambda k: MKL([k, k**2]),
        lambda k: DeepMKL([k, k**2], activation="tanh"),
        lambda k: algorithms.FDKM(k, tol=1e-9),
    ):
        model, twin = build(kernel).fit(train, y[:30]), build(Linear()).fit(phi[:30], y[:30])
        np.testing.assert_allclose(
            Expansion.of(model).scores(test), Expansion.of(twin).scores(phi[30:]), atol=1e-2
        )
    model = KernelCCA(kernel=kernel).fit(train, train[::-1])
    twin = KernelCCA(kernel=Linear()).fit(phi[:30], phi[:30][::-1])
    np.testing.assert_allclose(np.abs(model.transform(test)), np.abs(twin.transform(phi[30:])), atol=1e-5)


def test_precomputed_cross_validates_as_scikit_learn_does():
    np.testing.assert_allclose(
        cross_val_predict(SVC(Precomputed(), tol=1e-8), K, y, method="decision_function"),
        cross_val_predict(PeerSVC(kernel="precomputed", tol=1e-8), K, y, method="decision_function"),
        atol=1e-5,
    )


def test_precomputed_refuses_what_it_cannot_know():
    for wrong in K[:, :30], np.triu(K):
        with pytest.raises(ValueError, match="square, symmetric"):
            SVC(Precomputed()).fit(wrong, y)
    process = GaussianProcess(kernel=Precomputed(), alpha=0.1).fit(K[:30, :30], y[:30])
    with pytest.raises(ValueError, match="one for each of 30 training samples"):
        process.to_expansion().predict(K[30:])
    with pytest.raises(ValueError, match="between new samples"):
        process.predict(K[30:, :30], return_std=True)
    with pytest.raises(ValueError, match="Precomputed is no reduction"):
        Precomputed().form((0,))


def test_search_reaches_nested_parameters():
    search = GridSearchCV(
        SVC(Gaussian().on([0, 1]) + 0 * Linear()), {"kernel__k1__kernel__gamma": [1e4, 0.3]}
    )
    assert search.fit(VECTORS, y).best_estimator_.kernel_.kernels[0].kernel.gamma == 0.3
    search = GridSearchCV(SVC(Normalized(Subsequence())), {"kernel__kernel__length": [20, 2]}, cv=3)
    assert search.fit(STRINGS, y).best_params_ == {"kernel__kernel__length": 2}


@pytest.mark.parametrize("kernel", [Gaussian(), Sigmoid(), Polynomial(), Bayesian()], ids=repr)
def test_constant_columns_change_no_decision(kernel):
    X = np.column_stack([y, y**2]).astype(float) - 1
    model = SVC(kernel, C=100).fit(padded := np.column_stack([X, np.zeros(len(X))]), y)
    np.testing.assert_array_equal(model.predict(padded), y)


@pytest.mark.parametrize("kind", ["strings", "graphlets"])
def test_folded_models_reach_fixed_point(kind):
    kernel, X = STRUCTURED[kind]
    model = SVC(kernel, C=10, decision_function_shape="ovo").fit(X[:30], y[:30])
    folded = fold(model)
    features = folded.transform(X)
    fixed = quantize(folded.expansion, features, bits=14)
    np.testing.assert_allclose(fixed.decision_function(features), model.decision_function(X), atol=0.01)
    with pytest.raises(ValueError, match=r"maps\.fold"):
        quantize(model, X)
