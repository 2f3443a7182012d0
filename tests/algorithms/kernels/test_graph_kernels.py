from itertools import combinations
from math import comb

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernsil.algorithms.kernels import Graphlet, RandomWalk, definiteness

GRAPHS = [nx.gnp_random_graph(n, 0.5, seed=n) for n in (0, 1, 3, 6, 7, 8)]


def kronecker(A, B, decay):
    n = len(A) * len(B)
    return np.linalg.solve(np.eye(n) - decay * np.kron(A, B), np.ones(n)).sum()


@settings(max_examples=40)
@given(
    st.integers(0, 1000),
    st.sampled_from(["undirected", "directed", "acyclic"]),
    st.sampled_from([0.1, 0.999]),
)
def test_random_walk_equals_dense_solves(seed, kind, share):
    rng = np.random.default_rng(seed)
    graphs = [rng.integers(0, 3, (n, n)) * 1.5 for n in rng.integers(1, 7, 4)]
    graphs[1:] = [{"undirected": A + A.T, "directed": A, "acyclic": np.triu(A, 1)}[kind] for A in graphs[1:]]
    graphs[0] += graphs[0].T + 1
    decay = share / max(np.abs(np.linalg.eigvals(A)).max() for A in graphs) ** 2
    expected = np.array([[kronecker(A, B, decay) for B in graphs] for A in graphs])
    kernel = RandomWalk(decay)
    np.testing.assert_allclose(kernel(graphs, graphs[:3]), expected[:, :3], rtol=1e-9)
    np.testing.assert_allclose(kernel.diag(kernel.samples(graphs)), expected.diagonal(), rtol=1e-9)


def test_divergent_decay_names_the_limit():
    with pytest.raises(ValueError, match=r"diverges with decay λ = 0\.25.* below 0\.25"):
        RandomWalk(0.25)([nx.cycle_graph(5)])
    with pytest.raises(ValueError, match="diverges"):
        RandomWalk(1)([nx.cycle_graph(5, nx.DiGraph)])
    assert RandomWalk().fitted([nx.cycle_graph(5)]).decay == pytest.approx(0.125)


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_graphlet_equals_networkx(size, connected):
    atlas = [g for g in nx.graph_atlas_g()[:53] if len(g) == size and (nx.is_connected(g) or not connected)]
    subgraphs = [[nx.Graph(G.subgraph(nodes)) for nodes in combinations(G, size)] for G in GRAPHS]
    H = np.array([[sum(nx.is_isomorphic(s, g) for s in found) for g in atlas] for found in subgraphs])
    assert len(Graphlet(size, connected).shapes()) == len(atlas)
    np.testing.assert_array_equal(Graphlet(size, connected)(GRAPHS), np.minimum(H[:, None], H).sum(2))


def test_sampled_graphlets_estimate_the_counts_and_repeat():
    exact, sampled = Graphlet(), Graphlet(draws=20_000)
    X = exact.samples([nx.barabasi_albert_graph(60, 15, seed=seed) for seed in range(3)])
    share = exact.counts(X) / comb(60, 4)
    errors = (sampled.counts(X) / comb(60, 4) - share) / np.sqrt(share * (1 - share) / 20_000)
    assert 0.5 < errors.std() < 1.5 and np.abs(errors).max() < 4
    np.testing.assert_array_equal(sampled(X[::-1], X), sampled(X)[::-1])
    assert not np.array_equal(Graphlet(draws=20_000, random_state=1)(X), sampled(X))


@pytest.mark.parametrize("kernel", [RandomWalk(0.02), Graphlet(3)], ids=repr)
def test_containers_and_node_order_do_not_matter(kernel):
    graphs = GRAPHS[2:]
    reversed_ = [nx.to_numpy_array(G)[::-1, ::-1].astype(int).tolist() for G in graphs]
    np.testing.assert_allclose(
        kernel(reversed_, [nx.to_scipy_sparse_array(G) for G in graphs]), kernel(graphs)
    )
    assert kernel(np.ones((2, 4, 4)), []).shape == (2, 0)
    assert definiteness(kernel, GRAPHS).positive


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (RandomWalk(0.1), nx.path_graph(3), "list of graphs"),
        (RandomWalk(0.1), np.eye(3), "graph 0 is neither"),
        (RandomWalk(0.1), [np.eye(2), np.ones((2, 3))], "graph 1 is neither"),
        (RandomWalk(0.1), [[[np.nan]]], "NaN"),
        (RandomWalk(-1), [np.eye(2)], "decay must be"),
        (RandomWalk(), [np.eye(2)], "depends on the data"),
        (Graphlet(), [nx.path_graph(4, nx.DiGraph)], "graph 0 is directed"),
        (Graphlet(6), [np.eye(2)], "size must be"),
        (Graphlet(5), [np.eye(400)], "draws="),
    ],
)
def test_bad_input_is_named(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)
