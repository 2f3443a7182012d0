"""The graphlet kernel: counts of small induced subgraphs."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import permutations
from math import comb
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from .. import checks
from ..jit import njit
from .coordinatewise import intersections
from .form import Form
from .graphs import GraphKernel, undirected

_MOST_SUBSETS = 10**10


@dataclass
class Graphlet(GraphKernel):
    """Σ_g min(H(g), H′(g)), where H(g) counts the sets of `size` nodes that induce the subgraph g.

    g runs over all shapes, or the `connected` ones. With `draws`, H is estimated from that many random sets,
    which `random_state` fixes for each graph. Graphs are undirected; weights and loops are ignored.
    """

    size: int = 4
    connected: bool = False
    draws: int | None = None
    random_state: int = 0

    def samples(self, X: Any) -> np.ndarray:
        checks.whole_number("size", self.size, 2, 5, owner=self)
        checks.whole_number("random_state", self.random_state, 0, np.inf, owner=self)
        if self.draws is not None:
            checks.whole_number("draws", self.draws, 1, owner=self)
        graphs = super().samples(X)
        for n, A in enumerate(graphs):
            if not undirected(A != 0):
                raise ValueError(f"Graphlet counts undirected subgraphs, but graph {n} is directed")
            if self.draws is None and (subsets := comb(len(A), self.size)) > _MOST_SUBSETS:
                raise ValueError(
                    f"graph {n} has {subsets:.1e} sets of {self.size} nodes: sample them with draws="
                )
        return graphs

    def gram(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return intersections(self.counts(X), self.counts(Y))

    def diag(self, X: np.ndarray) -> np.ndarray:
        return self.counts(X).sum(axis=1)

    def form(self, columns: tuple[int, ...]) -> Form:
        raise ValueError("Graphlet reads graphs: for hardware, make the model linear with maps.fold(model)")

    def counts(self, X: np.ndarray) -> np.ndarray:
        """H: a row for each graph, and a column for each of `shapes`."""
        rows = [
            _histogram(np.packbits(A != 0).tobytes(), len(A), self.size, self.draws, self.random_state)
            for A in X
        ]
        return np.ascontiguousarray(
            np.reshape(rows, (len(X), len(_shapes(self.size)[0])))[:, self._kept()], float
        )

    def shapes(self) -> np.ndarray:
        """The adjacency matrix of each subgraph that is counted."""
        return _shapes(self.size)[0][self._kept()]

    def _kept(self) -> list[bool]:
        return [not self.connected or connected_components(g)[0] == 1 for g in _shapes(self.size)[0]]


@cache
def _shapes(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each graph on `size` nodes up to isomorphism, and the shape of each code.

    A code has one bit for each pair of nodes, in the order (1, 0), (2, 0), (2, 1), (3, 0), …
    """
    later, earlier = np.tril_indices(size, -1)
    bits = 1 << np.arange(len(later))
    graphs = np.zeros((2 ** len(bits), size, size), np.int64)
    graphs[:, later, earlier] = graphs[:, earlier, later] = np.arange(len(graphs))[:, None] & bits > 0
    orders = np.array(list(permutations(range(size))))
    least, shape = np.unique(
        (graphs[:, orders[:, later], orders[:, earlier]] @ bits).min(axis=1), return_inverse=True
    )
    return graphs[least], shape


@lru_cache(maxsize=2**14)  # a solver asks for the same graphs with every block of rows
def _histogram(edges: bytes, n_nodes: int, size: int, draws: int | None, seed: int) -> np.ndarray:
    A = np.unpackbits(np.frombuffer(edges, np.uint8), count=n_nodes**2).reshape(n_nodes, n_nodes)
    shape, subsets = _shapes(size)[1], comb(n_nodes, size)
    if draws is None or draws >= subsets:
        return np.bincount(shape, _all_codes(A, size))
    rng, nodes = np.random.default_rng(seed), np.empty((draws, size), np.intp)
    for m, top in enumerate(range(n_nodes - size, n_nodes)):  # Floyd's uniform sample without repeats
        node = rng.integers(top + 1, size=draws)
        nodes[:, m] = np.where((nodes[:, :m] == node[:, None]).any(axis=1), top, node)
    later, earlier = np.tril_indices(size, -1)
    codes = A[nodes[:, later], nodes[:, earlier]] @ (1 << np.arange(len(later)))
    return np.bincount(shape[codes], minlength=shape.max() + 1) * (subsets / draws)


@njit(cache=True, nogil=True)
def _all_codes(A: np.ndarray, size: int) -> np.ndarray:
    """How many sets of nodes have each code, by a depth-first walk over rising node numbers."""
    counts = np.zeros(1 << size * (size - 1) // 2, np.int64)
    nodes, codes, depth = np.full(size, -1), np.zeros(size, np.int64), 0
    while depth >= 0:
        nodes[depth] += 1
        if nodes[depth] >= len(A):
            depth -= 1
            continue
        code = codes[depth]
        for m in range(depth):
            code |= np.int64(A[nodes[m], nodes[depth]]) << (depth * (depth - 1) // 2 + m)
        if depth == size - 1:
            counts[code] += 1
        else:
            depth += 1
            nodes[depth], codes[depth] = nodes[depth - 1], code
    return counts
