import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from kernsil.algorithms.kernels import ContextDependent, Precomputed, definiteness

POINTS = np.random.default_rng(0).normal(size=(40, 3))
D = cdist(POINTS, POINTS, "sqeuclidean")
GRAPH = nx.gnp_random_graph(40, 0.04, seed=0, directed=True)


def step(K, P, normalize, alpha=0.6, beta=3):
    K = np.exp(-D / beta + 2 * alpha / beta * P @ K @ P.T)
    return K / (K.sum() if normalize == "total" else np.sqrt(np.outer(K.diagonal(), K.diagonal())))


@pytest.mark.parametrize("graph", [GRAPH, nx.gnp_random_graph(40, 0.2, seed=0)], ids=["sparse", "dense"])
@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("normalize", ["diagonal", "total"])
def test_steps_follow_the_formula(graph, average, normalize):
    P = nx.to_numpy_array(graph)
    P /= np.maximum(P.sum(axis=1, keepdims=True), 1) if average else 1
    expected = np.zeros_like(D)
    for steps in range(3):
        expected = step(expected, P, normalize)
        found = ContextDependent(alpha=0.6, beta=3, normalize=normalize, average=average, steps=steps)(
            D, graph
        )
        np.testing.assert_allclose(found.matrix, expected, rtol=1e-10)
        assert len(found.changes) == steps


def test_converges_to_a_definite_fixed_point():
    found = ContextDependent(alpha=0.6, beta=3, average=False, tol=1e-11)(D, GRAPH)
    assert found.converged and found.changes[-1] < 1e-11 <= found.changes[-2]
    np.testing.assert_allclose(
        step(found.matrix, nx.to_numpy_array(GRAPH), "diagonal"), found.matrix, atol=1e-10
    )
    assert definiteness(Precomputed(), found.matrix).positive


def test_an_oscillation_is_reported():
    # The mass hops from each node of a ring to the one before it, for ever.
    ring, distances = nx.cycle_graph(3, nx.DiGraph), 1 - np.diag([1, 0.5, 0.5])
    with pytest.warns(ConvergenceWarning, match="did not converge in 100 steps"):
        assert not ContextDependent(alpha=20, normalize="total")(distances, ring).converged


def test_a_divergence_is_refused():
    with pytest.raises(ValueError, match="diverges"):
        ContextDependent()(9 * np.eye(2), np.eye(2))


@pytest.mark.parametrize(
    ("settings", "distances", "message"),
    [
        ({}, D[1:, 1:], "do not fit a graph of 40 nodes"),
        ({}, np.triu(D), "symmetric"),
        ({}, -D, "negative"),
        ({"beta": 0}, D, "beta must be"),
        ({"normalize": "rows"}, D, "'diagonal' or 'total'"),
    ],
)
def test_bad_input_is_named(settings, distances, message):
    with pytest.raises(ValueError, match=message):
        ContextDependent(**settings)(distances, GRAPH)
