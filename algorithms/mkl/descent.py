"""Minimising the SVM's optimal value J over the weights of a kernel, each column of them on the simplex."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..batching import blocks
from ..kernels import Layered
from ..progress import track
from ..readouts import pairs
from ..solvers.dual import solve
from ..solvers.potentials import hinge

_LEAST_WEIGHT = 1e-9  # a weight of exactly 0 could never grow again
_LEAST_EXPONENT = 1e-4


@dataclass(frozen=True, eq=False)
class Point:
    """A kernel, its SVMs' coefficients with one column each, and the sum J of their optimal values."""

    kernel: Layered
    coef: np.ndarray
    objective: float


class Objective:
    """J for one SVM, or summed over all pairs of classes. It holds the Gram matrix of every member kernel."""

    def __init__(
        self, kernel: Layered, samples: np.ndarray, labels: np.ndarray, C: np.ndarray, tol: float
    ) -> None:
        self.grams = np.empty((len(kernel.kernels), len(samples), len(samples)))
        for gram, member in zip(self.grams, kernel.kernels, strict=True):
            gram[:] = member.gram(samples, samples)
        self.tol = tol
        self.problems = []
        for pair in pairs(labels.max() + 1):
            rows = np.flatnonzero(np.isin(labels, pair) & (C > 0))
            self.problems.append((rows, hinge(labels[rows] == pair[0], C[rows])))

    def at(self, kernel: Layered, start: Point | None = None) -> Point:
        """Train the SVMs with this kernel."""
        K = np.vstack([kernel.layers(self.grams[:, rows])[-1][0] for rows in self._blocks()])
        coef, objective = np.zeros((len(K), len(self.problems))), 0.0
        for p, (rows, potential) in enumerate(self.problems):
            warm = None if start is None else start.coef[rows, p]
            solution = solve(K[np.ix_(rows, rows)], potential, tol=self.tol, start=warm)
            coef[rows, p] = solution.coef
            objective -= solution.objective
        return Point(kernel, coef, objective)

    def gradient(self, point: Point) -> list[np.ndarray]:
        """∂J/∂w, from ∂J/∂K = −½ (α∘y)(α∘y)ᵀ. The α are optimal, so their own change does not count."""
        support = np.flatnonzero(point.coef.any(axis=1))
        total = [np.zeros_like(w) for w in point.kernel.weights]
        for rows in np.array_split(support, len(self._blocks())):
            upstream = -0.5 * point.coef[rows] @ point.coef[support].T
            parts = point.kernel.gradient(self.grams[:, rows[:, None], support], upstream)
            total = list(map(np.add, total, parts))
        return total

    def _blocks(self) -> list[slice]:
        n = self.grams.shape[1]
        return blocks(n, n * len(self.grams) * 8)


@dataclass(frozen=True, eq=False)
class Descent:
    """Where the descent ended, J after each step, and the last gap as a share of J."""

    end: Point
    curve: np.ndarray
    gap: float


def descend(objective: Objective, kernel: Layered, *, tol: float, max_iter: int) -> Descent:
    """Alternate the SVMs with w ← w · pull ** η, renormalised, where pull = −∂J/∂w.

    For a weighted sum, η = ½ is the classic step β ← β √(αᵀQα). Here η grows while J falls, and shrinks
    when it would not. The gap is the most that J could still fall if it were linear in w.
    For a weighted sum J is convex, so this is the duality gap, and bounds the distance to the optimum.
    """
    point, exponent = objective.at(kernel), 0.5
    curve, gap = [point.objective], np.inf
    for step in track(range(max_iter + 1), "Learning the kernel"):
        weights, pulls = point.kernel.weights, [-g for g in objective.gradient(point)]
        excess = [pull - (w * pull).sum(axis=0) for w, pull in zip(weights, pulls, strict=True)]
        gap = sum(e.max(axis=0).sum() for e in excess) / point.objective
        if gap <= tol or step == max_iter:
            break
        while exponent >= _LEAST_EXPONENT:
            moved = tuple(_moved(*layer, exponent) for layer in zip(weights, pulls, excess, strict=True))
            trial = objective.at(replace(kernel, weights=moved), point)
            if trial.objective < point.objective:
                point, exponent = trial, exponent * 1.5
                curve.append(point.objective)
                break
            exponent /= 3
        else:
            break
    return Descent(point, np.array(curve), float(gap))


def _moved(w: np.ndarray, pull: np.ndarray, excess: np.ndarray, exponent: float) -> np.ndarray:
    # pull / mean pull, written so that it also leads downhill where an indefinite kernel's is negative
    ratio = 1 + excess / np.maximum((w * np.abs(pull)).sum(axis=0), np.finfo(float).tiny)
    moved = np.maximum(
        softmax(np.log(w) + exponent * np.log(np.maximum(ratio, _LEAST_WEIGHT)), axis=0), _LEAST_WEIGHT
    )
    return moved / moved.sum(axis=0)
