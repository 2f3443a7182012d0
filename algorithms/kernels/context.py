"""The context-dependent kernel (Sahbi): samples are alike if they look alike and their neighbours do too."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from .. import checks
from ..inputs import feature_matrix
from ..progress import track
from .graphs import adjacency


@dataclass(frozen=True, eq=False)
class ContextGram:
    """A Gram `matrix` for `Precomputed`, of shape (n, n), and whether its iteration `converged`.

    `changes` holds each step's largest change, as a share of the largest entry.
    """

    matrix: np.ndarray = field(repr=False)
    changes: tuple[float, ...]
    converged: bool


@dataclass(kw_only=True)
class ContextDependent:
    """K ← normalise(exp(−D/β + (2α/β) P K Pᵀ)) entry by entry, from exp(−D/β). α is `alpha`, and β `beta`.

    It runs exactly `steps` steps if they are given. Otherwise it stops at a change below `tol`, or
    warns after `max_iter`. `normalize` makes the "diagonal" 1, or the "total"; entries of about 1/n² all but
    remove the context term, unless α grows to match. With `average`, each row of P is scaled to sum to 1.
    """

    alpha: float = 1.0
    beta: float = 2.0
    normalize: str = "diagonal"
    average: bool = True
    steps: int | None = None
    tol: float = 1e-6
    max_iter: int = 100

    def __call__(self, distances: Any, neighbors: Any) -> ContextGram:
        """The kernel between all samples, training and test alike, from D and the graph P that links them.

        It is positive semi-definite if D holds Euclidean distances or their squares.
        """
        self._check()
        D, P = self._matrices(distances, neighbors)
        appearance = D / -self.beta
        K, changes = self._normalized(appearance.copy()), []
        for _ in track(range(self.max_iter if self.steps is None else self.steps), "Adding context"):
            previous, K = K, self._normalized(appearance + P @ (2 * self.alpha / self.beta * (P @ K)).T)
            changes.append(float(np.abs(K - previous).max() / K.max()))
            if self.steps is None and changes[-1] < self.tol:
                break
        converged = bool(changes) and changes[-1] < self.tol
        if self.steps is None and not converged:
            warnings.warn(
                f"the context iteration did not converge in {self.max_iter} steps: the last change was "
                f"{changes[-1]:.2g}, and tol is {self.tol:g}. Lower alpha, or raise max_iter",
                ConvergenceWarning,
                stacklevel=2,
            )
        return ContextGram((K + K.T) / 2, tuple(changes), converged)

    def _normalized(self, logs: np.ndarray) -> np.ndarray:
        if self.normalize == "total":
            return softmax(logs)
        half = logs.diagonal() / 2
        logs -= half[:, None]
        logs -= half
        if not logs.max() < 700:
            raise ValueError("the context iteration diverges: lower alpha, or use Euclidean distances")
        return np.exp(logs, out=logs)

    def _matrices(self, distances: Any, neighbors: Any) -> tuple[np.ndarray, Any]:
        D, P = feature_matrix(distances), adjacency(neighbors, "neighbors")
        if D.shape != P.shape or not D.size:
            raise ValueError(f"distances of shape {D.shape} do not fit a graph of {len(P)} nodes")
        if not np.allclose(D, D.T) or (D < 0).any() or (P < 0).any():
            raise ValueError("distances must be symmetric, and neither they nor the graph's weights negative")
        if self.average:
            totals = P.sum(axis=1, keepdims=True)
            P = P / np.where(totals > 0, totals, 1)
        return D, sparse.csr_array(P) if np.count_nonzero(P) < P.size / 20 else P

    def _check(self) -> None:
        checks.number("alpha", self.alpha, least=0, owner=self)
        checks.number("beta", self.beta, above=0, owner=self)
        checks.number("tol", self.tol, above=0, owner=self)
        checks.one_of("normalize", self.normalize, "diagonal", "total", owner=self)
        checks.whole_number("max_iter", self.max_iter, 1, owner=self)
        if self.steps is not None:
            checks.whole_number("steps", self.steps, owner=self)
