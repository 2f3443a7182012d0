"""Graphs as samples: each is held as its dense adjacency matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from .algebra import Composable


class GraphKernel(Composable):
    """A kernel on a list of adjacency matrices, dense or sparse, or networkx graphs. Labels are ignored."""

    def samples(self, X: Any) -> np.ndarray:
        if hasattr(X, "adjacency"):
            raise ValueError(f"{type(self).__name__} takes a list of graphs: put a single graph in a list")
        return np.fromiter((adjacency(graph, f"graph {n}") for n, graph in enumerate(X)), object)


def adjacency(graph: Any, name: str) -> np.ndarray:
    """The matrix of a graph's edge weights. In a networkx graph, an edge without a "weight" counts 1."""
    if hasattr(graph, "adjacency"):
        import networkx  # whoever passes one of its graphs has it

        graph = networkx.to_numpy_array(graph)
    A = np.asarray(graph.toarray() if sparse.issparse(graph) else graph)
    if A.ndim != 2 or A.shape[0] != A.shape[1] or A.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} is neither a square adjacency matrix nor a networkx graph: its shape is {A.shape}"
        )
    if not np.isfinite(A).all():
        raise ValueError(f"{name} has an edge weight that is NaN or infinite")
    return A.astype(float, copy=False)


def undirected(A: np.ndarray) -> bool:
    """Whether every edge has its equal in the other direction."""
    return np.array_equal(A, A.T)
